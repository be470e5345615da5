// Level-scheduled substitution: a grid for one wide level, or one block for a run of narrow ones.
//
// A few neighbouring threads share a row. In a narrow level they are as many as the block can
// spare.
//
// Parameters: the TERMS_PER_RUN that a thread adds in their own type.

struct Arguments {
    const u32* level_starts;
    const u32* order;
    const u64* starts;
    const Scalar* reciprocals;
    // Null if all are 1.
    const Scalar* scales;
    const u32* columns;
    const Scalar* values;
    // The right-hand side, which may be the same array as x.
    const Scalar* b;
    Scalar* x;
    u32 levels;
    // The most threads for a row, and the threads of the whole grid.
    u32 lanes;
    u64 threads;
};

// The sum of every `stride`-th term from `first` up to `end`.
INLINE Scalar sum_terms(const Arguments& args, u64 first, u64 end, u32 stride) {
    Scalar sum = {};
#pragma unroll 4
    for (u64 entry = first; entry < end; entry += stride)
        sum = multiply_add(args.values[entry], args.x[args.columns[entry]], sum);
    return sum;
}

INLINE Scalar sum_in_runs(const Arguments& args, u64 first, u64 end, u32 stride) {
    const u32 span = TERMS_PER_RUN * stride;
    if (first + span >= end) return sum_terms(args, first, end, stride);
    Wide sum = {0, 0};
    for (; first < end; first += span)
        add_wide(sum, sum_terms(args, first, smaller(end, first + span), stride));
    return nearest(sum);
}

KERNEL(const Arguments args) {
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x;
    for (u32 level = 0, first = args.level_starts[0]; level < args.levels; ++level) {
        const u32 end = args.level_starts[level + 1];
        u32 lanes = args.lanes;
        while (u64(lanes) * (end - first) > args.threads) lanes /= 2;
        const u32 at = first + u32(thread >> (__ffs(lanes) - 1)), lane = threadIdx.x & (lanes - 1);

        Scalar known = {};
        if (at < end) known = sum_in_runs(args, args.starts[at] + lane, args.starts[at + 1], lanes);
        known = warp_sum_descending(known, 1, lanes);
        if (at < end && lane == 0) {
            const u32 row = args.order[at];
            const Scalar own = args.scales ? args.b[row] * args.scales[at] : args.b[row];
            args.x[row] = (own - known) * args.reciprocals[at];
        }
        first = end;
        __syncthreads();
    }
}
