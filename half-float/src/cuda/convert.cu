// Converts between floating-point formats.
//
// Parameters: From, To; VECTORS, whether both sides are contiguous and aligned; the WIDTH of a
// vector; DEPTH of the nest; Index.

constexpr int PER_BLOCK = THREADS * WIDTH;

struct Arguments {
    To* to;
    const From* from;
    u64 count;
    Nest<2> nest;
};

INLINE f16 converted(f32 value) {
    return narrow_to_f16(value);
}
INLINE f32 converted(f16 value) {
    return widen(value);
}

INLINE void convert_vectors(const From* from, To* to) {
    const auto input = reinterpret_cast<const Vector<From, WIDTH>*>(from)[threadIdx.x];
    Vector<To, WIDTH> output;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) output.at[i] = converted(input.at[i]);
    reinterpret_cast<Vector<To, WIDTH>*>(to)[threadIdx.x] = output;
}

KERNEL(const Arguments args) {
    const Index first = Index(blockIdx.x) * PER_BLOCK;
    if (VECTORS && first + PER_BLOCK <= args.count)
        return convert_vectors(args.from + first, args.to + first);

    const From* __restrict__ source = args.from;
    To* __restrict__ target = args.to;
#pragma unroll
    for (int step = 0; step < PER_BLOCK; step += THREADS) {
        if (const Index index = first + step + threadIdx.x; index < args.count) {
            const auto [to, from] = args.nest.offsets<DEPTH>(index).of;
            target[to] = converted(source[from]);
        }
    }
}
