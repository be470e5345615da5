// Converts between floating-point formats.
//
// Parameters: VECTORS, whether both sides are contiguous and aligned; the WIDTH of a vector.

INLINE void convert_vectors(const Arguments& args, Index first) {
    constexpr int COUNT = PER_THREAD / WIDTH;
    const auto from = reinterpret_cast<const Vector<From, WIDTH>*>(args.from + first);
    const auto to = reinterpret_cast<Vector<To, WIDTH>*>(static_cast<To*>(args.to) + first);
    Vector<From, WIDTH> inputs[COUNT];
#pragma unroll
    for (int step = 0; step < COUNT; ++step) inputs[step] = from[step * THREADS + threadIdx.x];
#pragma unroll
    for (int step = 0; step < COUNT; ++step) {
        const int vector = step * THREADS + threadIdx.x;
        Vector<To, WIDTH> output;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i)
            output.at[i] = args.rule.convert(inputs[step].at[i], first + vector * WIDTH + i);
        to[vector] = output;
    }
}

KERNEL(const Arguments args) {
    const Index first = Index(blockIdx.x) * PER_BLOCK;
    if (VECTORS && first + PER_BLOCK <= args.count) return convert_vectors(args, first);

    const From* __restrict__ source = args.from;
    To* __restrict__ target = static_cast<To*>(args.to);
#pragma unroll
    for (int step = 0; step < PER_BLOCK; step += THREADS) {
        if (const Index index = first + step + threadIdx.x; index < args.count) {
            const auto [to, from, position] = args.place(index);
            target[to] = args.rule.convert(source[from], position);
        }
    }
}
