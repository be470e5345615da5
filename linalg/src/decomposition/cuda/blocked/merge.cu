// The stages of divide and conquer, of which the last multiplies each half's vectors by their
// weights. The halves have uneven sizes, which a batched gemm could not take in one launch.

// A thread computes one entry of the new vectors of small merges.
INLINE void combine_entry(const Arguments& args, int side) {
    const u64 index = team_number(args);
    const Merge merge = Merge::around(args, index);
    const int row = team_rank(args), j = index % args.size - merge.start;
    if (index >= args.count * args.size || row >= merge.size) return;
    const Real* const weights = merge.column(args.weights, side, j);
    const int first = row < merge.half ? 0 : merge.half,
              end = row < merge.half ? merge.half : merge.size;
    Real sum = 0;
    for (int k = first; k < end; ++k)
        sum += merge.column(args.old_vectors, side, k)[row] * weights[k];
    merge.column(args.new_vectors, side, j)[row] = sum;
}

// A block computes one tile of the rows of one half. Each thread has every 16th row and column.
INLINE void combine_tile(const Arguments& args, int side) {
    constexpr int SPREAD = 16, OWN = TILE / SPREAD, PITCH = TILE + 1;
    static_assert(THREADS == SPREAD * SPREAD, "the threads make a square");
    const u32 down = ceil_div(ceil_div(args.largest, 2), TILE),
              across = ceil_div(args.largest, TILE);
    const u32 tile = blockIdx.x % (down * across), halves = blockIdx.x / (down * across);
    const Merge merge(args, halves / 2 >> args.level, halves / 2 % (1u << args.level));
    const int first = halves % 2 ? merge.half : 0, end = halves % 2 ? merge.size : merge.half;
    const int top = first + tile % down * TILE, left = tile / down * TILE;
    const int x = threadIdx.x % SPREAD, y = threadIdx.x / SPREAD;
    Real *const vectors = shared_memory<Real>(), *const weights = vectors + SPREAD * PITCH;
    Real sums[OWN][OWN] = {}, next[2][OWN];
    const auto fetch = [&](int step) {
#pragma unroll
        for (int i = 0; i < OWN; ++i) {
            const int row = top + x + i * SPREAD, j = left + y + i * SPREAD;
            next[0][i] = row < end && step + y < end
                             ? merge.column(args.old_vectors, side, step + y)[row]
                             : 0;
            next[1][i] = j < merge.size && step + x < end
                             ? merge.column(args.weights, side, j)[step + x]
                             : 0;
        }
    };
    fetch(first);
    for (int step = first; step < end; step += SPREAD) {
#pragma unroll
        for (int i = 0; i < OWN; ++i) {
            vectors[y * PITCH + x + i * SPREAD] = next[0][i];
            weights[x * PITCH + y + i * SPREAD] = next[1][i];
        }
        __syncthreads();
        fetch(step + SPREAD);
#pragma unroll 4
        for (int k = 0; k < SPREAD; ++k) {
#pragma unroll
            for (int i = 0; i < OWN * OWN; ++i)
                sums[i / OWN][i % OWN] += vectors[k * PITCH + x + i % OWN * SPREAD] *
                                          weights[k * PITCH + y + i / OWN * SPREAD];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < OWN * OWN; ++i) {
        const int row = top + x + i % OWN * SPREAD, j = left + y + i / OWN * SPREAD;
        if (row < end && j < merge.size)
            merge.column(args.new_vectors, side, j)[row] = sums[i / OWN][i % OWN];
    }
}

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    if constexpr (IS_TILED) {
        for (u32 side = 0; side < args.sides; ++side) combine_tile(args, side);
    } else if (args.stage == START) {
        start(args);
    } else if (args.stage == DEFLATE) {
        deflate(args);
    } else if (args.stage == COMBINE) {
        for (u32 side = 0; side < args.sides; ++side) combine_entry(args, side);
    } else {
        const Secular secular(args);
        if (args.stage == ROOTS) secular.find_root();
        if (args.stage == EXACT) secular.find_exact_z();
        if (args.stage == WEIGH) secular.find_weights();
    }
}
