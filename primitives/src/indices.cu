// Finds the least and the greatest index. Both are maxima of words that start as zeros: the
// complement of the one, and the other, with their sign bits flipped.
//
// Parameters: the type in which the indices are Stored; DEPTH; Index.

struct Arguments {
    const Stored* indices;
    u64* ends;
    u64 count, blocks;
    LoopNest<1> nest;
};

KERNEL(const Arguments args) {
    u64 ends[2] = {};
#pragma unroll 4
    for (Index i = Index(blockIdx.x) * THREADS + threadIdx.x; i < args.count;
         i += args.blocks * THREADS) {
        const u64 word = as_index(args.indices[args.nest.offsets<DEPTH>(i).of[0]]) ^ 1ull << 63;
        ends[0] = larger(ends[0], ~word), ends[1] = larger(ends[1], word);
    }
#pragma unroll
    for (int end = 0; end < 2; ++end) {
        const u64 word = warp_all_reduce(ends[end], [](u64 a, u64 b) { return larger(a, b); });
        if (threadIdx.x % WARP == 0) atomicMax(args.ends + end, word);
    }
}
