// Sliced diagonals: a warp is one slice, and a thread one row. Every load is coalesced.
//
// Parameters: the diagonals in a ROUND, whose loads are in flight together.

struct alignas(8) Diagonal {
    i32 offset;
    u32 rows;
};

struct Arguments {
    Vectors vectors;
    const u64* starts;
    const Diagonal* diagonals;
    const Real* values;
};

KERNEL(const Arguments args) {
    const u32 row = blockIdx.x * THREADS + threadIdx.x, lane = threadIdx.x % WARP;
    if (row >= args.vectors.rows) return;
    const u64 first = args.starts[row / WARP];
    const Diagonal* diagonals = args.diagonals + first;
    const Real* values = args.values + first * WARP + lane;
    const Real* const x = args.vectors.x + row;

    Real sum = 0;
    for (i64 left = args.starts[row / WARP + 1] - first; left > 0; left -= ROUND) {
        const int count = int(smaller<i64>(left, ROUND));
        Real entries[ROUND], factors[ROUND];
#pragma unroll
        for (int i = 0; i < ROUND; ++i) entries[i] = i < count ? load_once(values + i * WARP) : 0;
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            const Diagonal diagonal = i < count ? diagonals[i] : Diagonal{};
            factors[i] = diagonal.rows >> lane & 1 ? x[diagonal.offset] : 0;
        }
#pragma unroll
        for (int i = 0; i < ROUND; ++i) sum += entries[i] * factors[i];
        diagonals += ROUND;
        values += ROUND * WARP;
    }
    args.vectors.finish(row, sum);
}
