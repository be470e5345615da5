// Exchanges the rows of large matrices, as LAPACK's laswp does, with a thread for each column.
//
// Parameters: whether it goes BACKWARDS.

struct Arguments {
    Task task;
    // The number that the pivots give to the first row of b.
    u64 first_row;
};

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const u64 rows = task.rows(B), columns = task.columns(B), count = task.rows(PIVOTS);
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (thread >= task.count * columns) return;
    Scalar* const top = task.entry<Scalar, B>(thread / columns, 0, thread % columns);
    const u32* const pivots = task.entry<u32, PIVOTS>(thread / columns);
    const auto entry = [&](u64 row) -> Scalar& { return top[i64(row) * task.strides(B).row]; };

    for (u64 turn = 0; turn < count; ++turn) {
        const u64 row = BACKWARDS ? count - 1 - turn : turn;
        const u64 other =
            load_constant(pivots + i64(row) * task.strides(PIVOTS).row) - args.first_row;
        if (other >= rows) {
            for (u64 i = 0; i < rows; ++i) entry(i) = not_a_number();
            return;
        }
        if (other == row) continue;
        const Scalar old = entry(row);
        entry(row) = entry(other);
        entry(other) = old;
    }
}
