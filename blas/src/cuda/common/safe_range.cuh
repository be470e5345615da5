// Arithmetic that neither overflows nor underflows on the way, and exact scaling by powers of two.
//
// Parameters: the limit and the scale of the SAFE_RANGE and of the DIVISOR_RANGE, which
// plan/safe_range.rs describes.

// factor value. A real factor is applied as one, so that an infinite part does not make the other
// NaN.
INLINE Scalar times(Scalar factor, Scalar value) {
    return imaginary_part(factor) == 0 ? value * real_part(factor) : value * factor;
}

INLINE Scalar not_a_number() {
    return scalar(bit_cast<f32>(0x7fc00000), bit_cast<f32>(0x7fc00000));
}

constexpr Real SAFE_LIMIT = SAFE_RANGE[0], SAFE_SCALE = SAFE_RANGE[1];

// The power of two that brings a magnitude into the safe range.
INLINE Real safe_scale(Real magnitude) {
    return magnitude > SAFE_LIMIT ? 1 / SAFE_SCALE : magnitude < 1 / SAFE_LIMIT ? SAFE_SCALE : 1;
}

// The reciprocal of a value that is in the safe range.
INLINE Scalar safe_reciprocal(Scalar value) {
    return IS_COMPLEX ? conjugate(value) * (1 / norm_sqr(value)) : scalar(1 / real_part(value));
}

INLINE Scalar reciprocal(Scalar value) {
    const Real scale = IS_COMPLEX ? safe_scale(l1_norm(value)) : 1;
    return safe_reciprocal(value * scale) * scale;
}

// The power of two that gives a value a reciprocal which is a normal number.
INLINE Real divisor_scale(Scalar value) {
    constexpr Real LIMIT = DIVISOR_RANGE[0], SCALE = DIVISOR_RANGE[1];
    return l1_norm(value) > LIMIT ? 1 / SCALE : l1_norm(value) < 1 / LIMIT ? SCALE : 1;
}

// Divides by a value that is at least as large, however tiny or huge. Dividing by zero gives zero.
struct Divisor {
    Real scale;
    Scalar inverse;

    static INLINE Divisor of(Scalar value) {
        const Real scale = divisor_scale(value);
        return {scale, l1_norm(value) == 0 ? scalar(0) : reciprocal(value * scale)};
    }

    INLINE Scalar operator()(Scalar value) const { return value * scale * inverse; }
};

// 2^exponent, for the exponent of a normal f64.
INLINE f64 power_of_two(i64 exponent) {
    return bit_cast<f64>((exponent + 1023) << 52);
}

// value 2^exponent, for any exponent.
template <typename T>
INLINE Scalar times_power_of_two(T value, i64 exponent) {
    const i32 bounded = larger<i64>(-3000, smaller<i64>(exponent, 3000));
    const i32 third = bounded < -1000 || bounded > 1000 ? bounded / 3 : 0;
    const f64 rest = power_of_two(bounded - 3 * third), factor = power_of_two(third);
    const auto scaled = [&](f64 part) { return part * rest * factor * factor * factor; };
    return scalar(scaled(real_part(value)), scaled(imaginary_part(value)));
}
