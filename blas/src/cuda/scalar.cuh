// Real or complex arithmetic from one source.
//
// Parameters: Scalar, its Real, whether it IS_COMPLEX, and the limit and scale of its SAFE_RANGE
// and its DIVISOR_RANGE.

// A real Scalar drops the imaginary part.
template <typename Result = Scalar>
INLINE Result scalar(Real re, Real im = 0) {
    if constexpr (IS_COMPLEX)
        return Result{re, im};
    else
        return Result{re};
}

template <bool CONJUGATE>
INLINE Scalar conjugate_if(Scalar value) {
    return CONJUGATE ? conjugate(value) : value;
}

// A real factor keeps an infinite part from spoiling the other.
INLINE Scalar times(Scalar factor, Scalar value) {
    return imaginary_part(factor) == 0 ? value * real_part(factor) : value * factor;
}

// |re| + |im|
INLINE Real magnitude(Scalar value) {
    return IS_COMPLEX ? fabs(real_part(value)) + fabs(imaginary_part(value))
                      : fabs(real_part(value));
}

// re^2 + im^2
INLINE Real square(Scalar value) {
    return real_part(value * conjugate(value));
}

INLINE Scalar not_a_number() {
    return scalar(bit_cast<f32>(0x7fc00000), bit_cast<f32>(0x7fc00000));
}

constexpr Real SAFE_LIMIT = SAFE_RANGE[0], SAFE_SCALE = SAFE_RANGE[1];

// The power of two that brings a magnitude into the safe range.
INLINE Real safe_scale(Real magnitude) {
    return magnitude > SAFE_LIMIT ? 1 / SAFE_SCALE : magnitude < 1 / SAFE_LIMIT ? SAFE_SCALE : 1;
}

// For a value in the safe range.
INLINE Scalar safe_reciprocal(Scalar value) {
    return IS_COMPLEX ? conjugate(value) * (1 / square(value)) : scalar(1 / real_part(value));
}

INLINE Scalar reciprocal(Scalar value) {
    const Real scale = IS_COMPLEX ? safe_scale(magnitude(value)) : 1;
    return safe_reciprocal(value * scale) * scale;
}

// The power of two that gives a value a reciprocal which is a normal number.
INLINE Real divisor_scale(Scalar value) {
    constexpr Real LIMIT = DIVISOR_RANGE[0], SCALE = DIVISOR_RANGE[1];
    return magnitude(value) > LIMIT ? 1 / SCALE : magnitude(value) < 1 / LIMIT ? SCALE : 1;
}

// `exponent` is that of a normal f64.
INLINE f64 power_of_two(i64 exponent) {
    return bit_cast<f64>((exponent + 1023) << 52);
}

// For any exponent.
template <typename T>
INLINE Scalar times_power_of_two(T value, i64 exponent) {
    const i32 bounded = larger<i64>(-3000, smaller<i64>(exponent, 3000));
    const i32 third = bounded < -1000 || bounded > 1000 ? bounded / 3 : 0;
    const f64 rest = power_of_two(bounded - 3 * third), factor = power_of_two(third);
    const auto scaled = [&](f64 part) { return part * rest * factor * factor * factor; };
    return scalar(scaled(real_part(value)), scaled(imaginary_part(value)));
}

template <int I>
struct Constant {
    static constexpr int VALUE = I;
};

// A loop whose body gets each index as a Constant.
template <int END, int FIRST = 0, typename Body>
INLINE void unrolled(const Body& body) {
    if constexpr (FIRST < END) {
        body(Constant<FIRST>{});
        unrolled<END, FIRST + 1>(body);
    }
}
