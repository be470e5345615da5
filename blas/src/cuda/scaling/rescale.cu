// Scales results back after an equilibration. A thread takes EACH entries of a column.
//
// Parameters: the KIND; EACH.

struct Arguments {
    Task task;
};

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const Index thread = Index(blockIdx.x) * THREADS + threadIdx.x,
                band = thread / Index(task.columns(X));
    const Index bands = ceil_div(task.rows(X), EACH), matrix = band / bands,
                j = thread % Index(task.columns(X));
    if (matrix >= task.count) return;
    const i32* const rows = task.entry<i32, ROW_EXPONENTS>(matrix);
    const i32 column = task.entry<i32, COLUMN_EXPONENTS>(matrix)[j];
    const u64 first = u64(band % bands) * EACH, end = KIND == TRIANGLE ? j + 1 : task.rows(X);
    i32 exponents[EACH], any = 0;
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        const i32 row = task.has(ROW_EXPONENTS) && first + i < end ? rows[first + i] : 0;
        any |= exponents[i] = (KIND == INVERSE ? -column : column) - row;
    }
    if (any == 0) return;
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        if (first + i >= end) break;
        Scalar& x = *task.entry<Scalar, X>(matrix, first + i, j);
        x = times_power_of_two(x, exponents[i]);
    }
}
