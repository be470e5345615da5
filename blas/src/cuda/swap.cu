// Exchanges the rows of large matrices, with a thread for each column.
//
// The operands are [b, pivots]. There are `part` pivots, and the rows start at number `offset`.
//
// Parameters: whether it goes BACKWARDS.

constexpr int B = 0, PIVOTS = 1;

KERNEL(const Arguments args) {
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (thread >= args.count * args.n) return;
    Scalar* const top = args.entry<Scalar, B>(thread / args.n, 0, thread % args.n);
    const u32* const pivots = args.entry<u32, PIVOTS>(thread / args.n);
    const auto entry = [&](u64 row) -> Scalar& { return top[i64(row) * args.strides[B].row]; };

    for (u64 turn = 0; turn < args.part; ++turn) {
        const u64 row = BACKWARDS ? args.part - 1 - turn : turn;
        const u64 other = load_constant(pivots + i64(row) * args.strides[PIVOTS].row) - args.offset;
        if (other >= args.m) {
            for (u64 i = 0; i < args.m; ++i) entry(i) = not_a_number();
            return;
        }
        if (other == row) continue;
        const Scalar old = entry(row);
        entry(row) = entry(other);
        entry(other) = old;
    }
}
