// The order of a real type, as a map of its Bits to an unsigned Key. order.rs has the same.
//
// Parameters: those types, and the MASKS.

constexpr Key SIGN = MASKS[0], MAGNITUDE = MASKS[1], INFINITE = MASKS[2], LAST_KEY = Bits(~0ull);

// It has -0 before 0, and NaN last.
INLINE Key key_of(Bits bits) {
    return Bits((bits ^ SIGN ^ (bits & SIGN ? MAGNITUDE : 0)) - (MAGNITUDE - INFINITE));
}

INLINE Bits bits_of(Key key) {
    const Bits bits = (key + (MAGNITUDE - INFINITE)) ^ SIGN;
    return bits ^ (bits & SIGN ? MAGNITUDE : 0);
}

INLINE bool is_zero(Bits bits) {
    return (bits & (MAGNITUDE > 0 ? MAGNITUDE : LAST_KEY)) == 0;
}

// In it -0 ties with 0, and every NaN with every other.
INLINE Key tying_key_of(Bits bits) {
    return (bits & MAGNITUDE) > INFINITE ? LAST_KEY : key_of(is_zero(bits) ? 0 : bits);
}
