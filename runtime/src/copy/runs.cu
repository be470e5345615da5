// Copies elements of SIZE bytes in the order of the target's memory.
//
// Parameters: SIZE, DEPTH of the nest, elements PER_THREAD, Index.

using Element = Bytes<SIZE>;

struct Arguments {
    Element* to;
    const Element* from;
    u64 count;
    LoopNest<2> nest;
};

KERNEL(const Arguments args) {
    const Index first = Index(blockIdx.x) * (THREADS * PER_THREAD) + threadIdx.x;
    Element held[PER_THREAD];
    i64 targets[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        if (const Index index = first + i * THREADS; index < args.count) {
            const auto [to, from] = args.nest.offsets<DEPTH>(index).of;
            held[i] = args.from[from];
            targets[i] = to;
        }
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        if (first + i * THREADS < args.count) args.to[targets[i]] = held[i];
    }
}
