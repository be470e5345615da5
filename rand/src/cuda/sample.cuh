// The distributions. Each makes one value from the words at the start of `words`.

struct Interval {
    f64 low, width, largest;

    template <typename T>
    INLINE T stretch(T unit) const {
        return smaller(T(low) + rounded_product(T(width), unit), T(largest));
    }
};

INLINE void sample(u32& value, const u32* words, const Interval&) {
    value = words[0];
}

INLINE void sample(u64& value, const u32* words, const Interval&) {
    value = u64(words[1]) << 32 | words[0];
}

INLINE void sample(f32& value, const u32* words, const Interval& interval) {
    value = interval.stretch(f32(words[0] >> 8) * 0x1p-24f);
}

INLINE void sample(f64& value, const u32* words, const Interval& interval) {
    value = interval.stretch(f64((u64(words[1]) << 32 | words[0]) >> 11) * 0x1p-53);
}
