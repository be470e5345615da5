// Reads and writes the points of a line in an array, and makes roots of unity of any order.
//
// Parameters: Point, a signed type that can count to eight times the points of a line.

// A strided line. If PAIRED, it is real, and points 2j and 2j + 1 can move as one complex number.
// If STREAMED, it is the first to leave L2.
template <typename Stored, bool PAIRED = false, bool STREAMED = false>
struct Line {
    Stored* start;
    i64 stride;
    // Lines past the end of the batch repeat the last one, and write nothing.
    bool writes = true;

    INLINE auto get(Point j) const {
        if constexpr (STREAMED)
            return widened(load_streaming(start + j * stride));
        else
            return widened(Stored(start[j * stride]));
    }

    template <typename Wide>
    INLINE void put(Point k, Wide value) const {
        if constexpr (STREAMED) {
            Stored rounded;
            store_rounded(&rounded, value);
            if (writes) store_streaming(start + k * stride, rounded);
        } else if (writes) {
            store_rounded(start + k * stride, value);
        }
    }

    INLINE Value get_pair(Point j) const {
        if constexpr (PAIRED)
            return pairs().get(j);
        else
            return {get(2 * j), get(2 * j + 1)};
    }

    INLINE void put_pair(Point k, Value value) const {
        if constexpr (PAIRED) {
            pairs().put(k, value);
        } else {
            put(2 * k, value.re);
            put(2 * k + 1, value.im);
        }
    }

    INLINE auto pairs() const {
        return Line<Complex<Stored>, false, STREAMED>{reinterpret_cast<Complex<Stored>*>(start), 1,
                                                      writes};
    }
};

// A complex line times a convolution's weights, which are conjugated if `sign` is -1.
template <typename Inner>
struct Weighted {
    Inner inner;
    Line<Value> weights;
    Real sign;

    INLINE Value get(Point j) const {
        const Value weight = weights.get(j);
        return inner.get(j) * Value{weight.re, weight.im * sign};
    }
};

INLINE constexpr int fine_bits(u64 order) {
    return order < 4 ? 0 : 1 + fine_bits(order / 4);
}

// exp(-2 pi i k / ORDER), from the table of `Roots::factors`.
template <u64 ORDER>
INLINE Value root(const Value* factors, u64 k) {
    constexpr int BITS = fine_bits(ORDER);
    const Value coarse = load_constant(factors + (1 << BITS) + u32(k >> BITS));
    return coarse + coarse * load_constant(factors + u32(k) % (1 << BITS));
}
