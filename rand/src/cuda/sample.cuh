// The distributions that are a function of a value's own words, as in cpu/sample.rs.
//
// Parameters: the Word of a value's bits, and the Real of its size.

// The top 24 or 53 bits, as a fraction in [0, 1).
INLINE f32 unit(u32 bits) {
    return f32(bits >> 8) * 0x1p-24f;
}
INLINE f64 unit(u64 bits) {
    return f64(bits >> 11) * 0x1p-53;
}

// All bits with the lowest one set, as a fraction that is rounded into (0, 1].
INLINE f32 positive_unit(u32 bits) {
    return f32(bits | 1) * 0x1p-32f;
}
INLINE f64 positive_unit(u64 bits) {
    return f64(bits | 1) * 0x1p-64;
}

// A single counts from the nearer end, and its top bit is the side.
template <int N>
INLINE Vector<f32, N> standard_normal(Vector<u32, N> bits) {
    Vector<f32, N> values;
#pragma unroll
    for (int i = 0; i < N; ++i) values.at[i] = fabs(f32(i32(bits.at[i] | 1))) * 0x1p-32f;
    values = inverse_normal(values);
#pragma unroll
    for (int i = 0; i < N; ++i) values.at[i] = negated_by(values.at[i], bits.at[i]);
    return values;
}

// A double takes the middle of the cell that its top 52 bits name.
template <int N>
INLINE Vector<f64, N> standard_normal(Vector<u64, N> bits) {
    Vector<f64, N> p;
#pragma unroll
    for (int i = 0; i < N; ++i)
        p.at[i] = from_bits(bits.at[i] >> 12 | to_bits(1.0)) - (1 - 0x1p-53);
    return inverse_normal(p);
}

// What a law makes its values from: their bits, unless it says otherwise.
template <typename AnyLaw, int N>
INLINE Vector<Word, N> prepared(const AnyLaw&, Vector<Word, N> bits) {
    return bits;
}

// What keeps the side streams of values apart.
struct Retries {
    u64 key, position;
};

struct Bits {
    INLINE Word operator()(Word bits, Retries) const { return bits; }
};

struct Uniform {
    f64 low, width, largest;

    INLINE Real operator()(Word bits, Retries) const {
        return smaller(unit(bits) * Real(width) + Real(low), Real(largest));
    }
};

struct Affine {
    f64 offset, scale;

    INLINE Real of(Real x) const { return fma(x, Real(scale), Real(offset)); }
};

struct Normal : Affine {
    INLINE Real operator()(Real standard, Retries) const { return of(standard); }
};

template <int N>
INLINE Vector<Real, N> prepared(const Normal&, Vector<Word, N> bits) {
    return standard_normal(bits);
}

struct LogNormal : Affine {
    INLINE Real operator()(Real standard, Retries) const { return exponential(of(standard)); }
};

template <int N>
INLINE Vector<Real, N> prepared(const LogNormal&, Vector<Word, N> bits) {
    return standard_normal(bits);
}

struct Exponential : Affine {
    INLINE Real operator()(Word bits, Retries) const {
        return of(ln_of_normal(positive_unit(~bits)));
    }
};

struct Table {
    f64 line[2], beyond[64];

    // The lanes stay at one entry, which they read together.
    INLINE f64 operator()(u64 bits, Retries) const {
        const f64 tail = positive_unit(~bits);
        int count = 0;
        while (tail <= beyond[count]) ++count;
        return fma(f64(count), line[1], line[0]);
    }
};
