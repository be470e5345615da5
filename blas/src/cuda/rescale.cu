// Scales results back after an equilibration. A thread takes EACH entries of a column.
//
// The rows have exponents if `offset` is not 0.
//
// Parameters: the KIND; EACH.

constexpr int X = 0, ROW_EXPONENTS = 1, COLUMN_EXPONENTS = 2;

enum Rescaling { SOLUTION, INVERSE, TRIANGLE };

KERNEL(const Arguments args) {
    const Index thread = Index(blockIdx.x) * THREADS + threadIdx.x, band = thread / Index(args.n);
    const Index bands = ceil_div(args.m, EACH), matrix = band / bands, j = thread % Index(args.n);
    if (matrix >= args.count) return;
    const i32* const rows = args.entry<i32, ROW_EXPONENTS>(matrix);
    const i32 column = args.entry<i32, COLUMN_EXPONENTS>(matrix)[j];
    const u64 first = u64(band % bands) * EACH, end = KIND == TRIANGLE ? j + 1 : args.m;
    i32 exponents[EACH], any = 0;
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        const i32 row = args.offset != 0 && first + i < end ? rows[first + i] : 0;
        any |= exponents[i] = (KIND == INVERSE ? -column : column) - row;
    }
    if (any == 0) return;
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        if (first + i >= end) break;
        Scalar& x = *args.entry<Scalar, X>(matrix, first + i, j);
        x = times_power_of_two(x, exponents[i]);
    }
}
