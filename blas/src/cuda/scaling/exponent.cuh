// The binary exponents of entries, from which an equilibration chooses its powers of two.
//
// Parameters: the HIGHEST_EXPONENT that is left to a right-hand side.

// The exponent of an entry that is zero or not finite, and so has no say. Subtracting any real
// exponent leaves it below NONE / 2.
constexpr i32 NONE = -(1 << 30);

INLINE Real larger_part(Scalar value) {
    return larger(fabs(real_part(value)), fabs(imaginary_part(value)));
}

INLINE i32 exponent_of(Scalar value) {
    const f64 size = larger_part(value);
    const bool is_tiny = size < power_of_two(-900);
    const i32 biased = bit_cast<u64>(is_tiny ? size * power_of_two(100) : size) >> 52;
    return biased == 0 || biased >= 2047 ? NONE : biased - 1023 - (is_tiny ? 100 : 0);
}

// The exponent to take from a right-hand side, given that of its largest entry.
INLINE i32 right_side_shift(i32 largest) {
    return largest < NONE / 2 ? 0 : largest - larger(0, smaller(largest, HIGHEST_EXPONENT));
}
