// Stores a value in a type that may be narrower.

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

// A value that goes to a narrower type is first divided by the power of two `scale`.
template <typename Narrow, typename T>
INLINE void store_narrowed(Narrow* to, T value, f64 scale) {
    store_rounded(to, sizeof(Narrow) < sizeof(T) ? divided(value, scale) : value);
}
