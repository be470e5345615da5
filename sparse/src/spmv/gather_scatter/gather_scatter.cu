// A gather or a scatter. Each thread moves one value, and rounds it once.
//
// Parameters: the types From, To and IndexType, and whether it GATHERS or scatters.

struct Arguments {
    const IndexType* indices;
    const From* from;
    To* to;
    u64 count, width;
    // Values that go to a narrower type are first divided by this power of two.
    f64 scale;
};

template <typename T>
INLINE T divided(T value, f64 scale) {
    return value / T(scale);
}

template <typename T>
INLINE Complex<T> divided(Complex<T> value, f64 scale) {
    return {divided(value.re, scale), divided(value.im, scale)};
}

INLINE void store_rounded(f32* to, f64 value) {
    *to = f32(value);
}

INLINE void store_rounded(f16* to, f64 value) {
    *to = narrow_to_f16(value);
}

template <typename Narrow>
INLINE void store_rounded(Complex<Narrow>* to, Complex<f64> value) {
    store_rounded(&to->re, value.re);
    store_rounded(&to->im, value.im);
}

INLINE void store_rounded(Complex<f64>* to, Complex<f64> value) {
    *to = value;
}

KERNEL(const Arguments args) {
    const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= args.count) return;
    const u64 index = args.width == 1
                          ? args.indices[at]
                          : args.indices[at / args.width] * args.width + at % args.width;
    const From value = args.from[GATHERS ? index : at];
    store_rounded(args.to + (GATHERS ? at : index),
                  sizeof(To) < sizeof(From) ? divided(value, args.scale) : value);
}
