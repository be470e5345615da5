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

// A block computes one tile of the rows of one half.
INLINE void combine_tile(const Arguments& args, int side) {
    const u32 down = ceil_div(ceil_div(args.largest, 2), TILE),
              across = ceil_div(args.largest, TILE);
    const u32 tile = blockIdx.x % (down * across), halves = blockIdx.x / (down * across);
    const Merge merge(args, halves / 2 >> args.level, halves / 2 % (1u << args.level));
    const int first = halves % 2 ? merge.half : 0, end = halves % 2 ? merge.size : merge.half;
    const int top = first + tile % down * TILE, left = tile / down * TILE;
    multiply_tile(
        shared_memory<Real>(), end - top, merge.size - left, end - first,
        [&](int i, int k) { return merge.column(args.old_vectors, side, first + k)[top + i]; },
        [&](int k, int j) { return merge.column(args.weights, side, left + j)[first + k]; },
        [&](int i, int j, Real sum) {
            merge.column(args.new_vectors, side, left + j)[top + i] = sum;
        });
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
