// Arithmetic on one Scalar that neither overflows nor underflows on the way, as in scalar.rs.

INLINE Scalar not_a_number() {
    return scalar(bit_cast<f32>(0x7fc00000), bit_cast<f32>(0x7fc00000));
}

// The larger of |re| and |im|, or NaN if either is NaN.
INLINE Real size_of(Scalar value) {
    const Real re = fabs(real_part(value)), im = fabs(imaginary_part(value));
    return IS_COMPLEX && (im > re || im != im) ? im : re;
}

// 1 / value. The square of a complex value must be in range.
INLINE Scalar reciprocal(Scalar value) {
    return IS_COMPLEX ? conjugate(value) * (1 / norm_sqr(value)) : scalar(1 / real_part(value));
}

// a / b, even if the square of a complex b is out of range.
INLINE Scalar divide(Scalar a, Scalar b) {
    if (!IS_COMPLEX) return scalar(real_part(a) / real_part(b));
    const auto shrunk = [size = size_of(b)](Scalar value) {
        return scalar(real_part(value) / size, imaginary_part(value) / size);
    };
    return shrunk(a) * reciprocal(shrunk(b));
}

// The exponent of a finite `size`, or 0 for zero.
INLINE int exponent_of(Real size) {
    return size > 0 ? ilogb(f64(size)) : 0;
}

// Multiplies by a power of two, which may be too large or too small to be a number itself.
struct Scale {
    Real halves[2];

    // An exponent is cut where it would take any number of moderate size out of range.
    static INLINE Scale of_exponent(int exponent) {
        constexpr int LIMIT = sizeof(Real) == 8 ? 2044 : 252;
        exponent = larger(-LIMIT, smaller(exponent, LIMIT));
        const auto power_of_two = [](i64 half) { return Real(bit_cast<f64>((half + 1023) << 52)); };
        return {{power_of_two(exponent / 2), power_of_two(exponent - exponent / 2)}};
    }

    // The scale that brings a finite `size` to between 1 and 2. It is 1 for zero.
    static INLINE Scale normalizing(Real size) { return of_exponent(-exponent_of(size)); }

    INLINE Scalar times(Scalar value) const { return value * halves[0] * halves[1]; }
};

// Rounds a size down to a power of two, or up to the least normal number.
INLINE Real power_of_two(Real size) {
    return Real(bit_cast<f64>(
        bit_cast<u64>(f64(larger(size, Real(sizeof(Real) == 8 ? 0x1p-1022 : 0x1p-126)))) &
        0x7ffull << 52));
}
