// Complex arithmetic, and the way between a stored type and that of its arithmetic.

template <typename T>
INLINE Complex<T> operator+(Complex<T> a, Complex<T> b) {
    return {a.re + b.re, a.im + b.im};
}

template <typename T>
INLINE Complex<T> operator-(Complex<T> a, Complex<T> b) {
    return {a.re - b.re, a.im - b.im};
}

template <typename T>
INLINE Complex<T> operator-(Complex<T> a) {
    return {-a.re, -a.im};
}

template <typename T>
INLINE Complex<T> operator*(Complex<T> a, Complex<T> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <typename T>
INLINE Complex<T> operator*(Complex<T> a, T scale) {
    return {a.re * scale, a.im * scale};
}

template <typename T>
INLINE T conjugate(T real) {
    return real;
}
template <typename T>
INLINE Complex<T> conjugate(Complex<T> value) {
    return {value.re, -value.im};
}

template <typename T>
INLINE T real_part(T real) {
    return real;
}
template <typename T>
INLINE T real_part(Complex<T> value) {
    return value.re;
}

template <typename T>
INLINE T imaginary_part(T) {
    return 0;
}
template <typename T>
INLINE T imaginary_part(Complex<T> value) {
    return value.im;
}

// a b + c
template <typename T>
INLINE T multiply_add(T a, T b, T c) {
    return a * b + c;
}
template <typename T>
INLINE Complex<T> multiply_add(Complex<T> a, Complex<T> b, Complex<T> c) {
    return {a.re * b.re + c.re - a.im * b.im, a.re * b.im + c.im + a.im * b.re};
}

template <typename T>
INLINE T widened(T value) {
    return value;
}
INLINE f32 widened(f16 value) {
    return widen(value);
}
INLINE f32 widened(bf16 value) {
    return bit_cast<f32>(u32(value.bits) << 16);
}
INLINE Complex<f32> widened(Complex<f16> value) {
    return {widen(value.re), widen(value.im)};
}

// Rounds to nearest, ties to even.
template <typename T>
INLINE void store_rounded(T* to, T value) {
    *to = value;
}
INLINE void store_rounded(f16* to, f32 value) {
    *to = narrow_to_f16(value);
}
INLINE void store_rounded(bf16* to, f32 value) {
    const u32 bits = bit_cast<u32>(value);
    // A NaN must not round up to infinity, or beyond.
    *to = {u16((value != value ? bits | 1 << 22 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}
INLINE void store_rounded(Complex<f16>* to, Complex<f32> value) {
    *to = {narrow_to_f16(value.re), narrow_to_f16(value.im)};
}
