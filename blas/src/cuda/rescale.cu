// Scales results back after an equilibration, with a thread for each entry.
//
// The rows have exponents if `offset` is not 0.
//
// Parameters: the KIND.

constexpr int X = 0, ROW_EXPONENTS = 1, COLUMN_EXPONENTS = 2;

enum Rescaling { SOLUTION, INVERSE, TRIANGLE };

KERNEL(const Arguments args) {
    const Index entry = Index(blockIdx.x) * THREADS + threadIdx.x, line = entry / Index(args.n);
    const Index matrix = line / Index(args.m), i = line % Index(args.m), j = entry % Index(args.n);
    if (matrix >= args.count || (KIND == TRIANGLE && j < i)) return;
    const i32 row = args.offset != 0 ? args.entry<i32, ROW_EXPONENTS>(matrix)[i] : 0;
    const i32 column = args.entry<i32, COLUMN_EXPONENTS>(matrix)[j];
    const i32 exponent = (KIND == INVERSE ? -column : column) - row;
    if (exponent == 0) return;
    Scalar& x = *args.entry<Scalar, X>(matrix, i, j);
    x = times_power_of_two(x, exponent);
}
