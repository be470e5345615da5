// Converts one value, step for step as cpu/rounding.rs does.
//
// Parameters: the real types From and To, and how many PARTS make an element; whether it HAS_RULE,
// and whether that is DIRECTED or STOCHASTIC; SPLIT_MIX and SHIFTS, the constants of the random
// numbers; the values PER_THREAD; DEPTH of the nest; Index.

constexpr int PER_BLOCK = THREADS * PER_THREAD;

template <typename T>
INLINE T nearest(f32 value) {
    T narrow;
    store_rounded(&narrow, value);
    return narrow;
}
template <>
INLINE f64 nearest(f32 value) {
    return value;
}

template <typename T>
INLINE T nearest(f64 value) {
    return T(value);
}
template <>
INLINE f16 nearest(f64 value) {
    return narrow_to_f16(value);
}
// Rounds to odd at 13 bits, which an f32 holds, so that the second rounding acts as the only one.
template <>
INLINE bf16 nearest(f64 value) {
    constexpr u64 LATER = (1ull << 40) - 1;
    const u64 bits = bit_cast<u64>(value);
    return nearest<bf16>(f32(bit_cast<f64>((bits | (bits & LATER) + LATER) & ~LATER)));
}

struct Rule {
    f64 limits[2], thresholds[2], smallest_normal, epsilon;
    u64 key;

    INLINE f64 fraction(u64 position) const {
        u64 bits = key + position * SPLIT_MIX[0];
        bits = (bits ^ bits >> SHIFTS[0]) * SPLIT_MIX[1];
        bits = (bits ^ bits >> SHIFTS[1]) * SPLIT_MIX[2];
        return bit_cast<f64>((bits ^ bits >> SHIFTS[2]) >> 12 | bit_cast<u64>(1.0)) - 1;
    }

    INLINE f64 rounded(f64 size, f64 threshold) const {
        const f64 binade = bit_cast<f64>(bit_cast<u64>(size) >> 52 << 52);
        const f64 ulp = larger(binade, smallest_normal) * epsilon;
        const f64 ulps = size * bit_cast<f64>(2 * bit_cast<u64>(1.0) - bit_cast<u64>(ulp));
        const f64 whole = floor(ulps);
        return (ulps - whole > threshold ? whole + 1 : whole) * ulp;
    }

    INLINE To convert(From value, u64 position) const {
        if (!HAS_RULE) return nearest<To>(widened(value));
        const f64 x = widened(value);
        f64 size = smaller(fabs(x), x < 0 ? limits[1] : limits[0]);
        if (DIRECTED) size = rounded(size, x < 0 ? thresholds[1] : thresholds[0]);
        if (STOCHASTIC) size = rounded(size, fraction(position));
        const bool stays = x == 0 || x - x != 0;
        return nearest<To>(stays ? x : x < 0 ? -size : size);
    }
};

// Where a real value goes, where it comes from, and its position.
struct Place {
    i64 to, from, position;
};

struct Arguments {
    void* to;
    const From* from;
    u64 count, rounds;
    Rule rule;
    LoopNest<3> nest;

    INLINE Place place(Index index) const {
        const auto [to, from, position] = nest.offsets<DEPTH>(index / PARTS).of;
        const int part = index % PARTS;
        return {to * PARTS + part, from * PARTS + part, position * PARTS + part};
    }
};
