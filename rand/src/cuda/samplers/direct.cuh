// The samplers that compute a value from its own words alone, as in cpu/samplers/direct.rs.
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

// Standard normal values by inversion. The top bit is the sign, and the others count from the
// nearer end of [0, 1).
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

// Standard normal values by inversion of the middle of the cell that the top 52 bits name.
template <int N>
INLINE Vector<f64, N> standard_normal(Vector<u64, N> bits) {
    Vector<f64, N> p;
#pragma unroll
    for (int i = 0; i < N; ++i)
        p.at[i] = from_bits(bits.at[i] >> 12 | to_bits(1.0)) - (1 - 0x1p-53);
    return inverse_normal(p);
}

// What a distribution makes its values from: their bits, unless an overload below says otherwise.
template <typename AnyDistribution, int N>
INLINE Vector<Word, N> prepared(const AnyDistribution&, Vector<Word, N> bits) {
    return bits;
}

// Names the auxiliary Philox stream from which a rejection sampler draws its attempts.
struct RetryStream {
    u64 key, position;
};

struct Bits {
    INLINE Word operator()(Word bits, RetryStream) const { return bits; }
};

struct Uniform {
    f64 low, width, largest;

    INLINE Real operator()(Word bits, RetryStream) const {
        return smaller(unit(bits) * Real(width) + Real(low), Real(largest));
    }
};

struct Affine {
    f64 offset, scale;

    INLINE Real of(Real x) const { return fma(x, Real(scale), Real(offset)); }
};

struct Normal : Affine {
    INLINE Real operator()(Real standard, RetryStream) const { return of(standard); }
};

template <int N>
INLINE Vector<Real, N> prepared(const Normal&, Vector<Word, N> bits) {
    return standard_normal(bits);
}

struct LogNormal : Affine {
    INLINE Real operator()(Real standard, RetryStream) const { return exponential(of(standard)); }
};

template <int N>
INLINE Vector<Real, N> prepared(const LogNormal&, Vector<Word, N> bits) {
    return standard_normal(bits);
}

struct Exponential : Affine {
    INLINE Real operator()(Word bits, RetryStream) const {
        return of(ln_of_normal(positive_unit(~bits)));
    }
};

struct SurvivalTable {
    f64 affine[2], survival[64];

    // Inversion by sequential search. The lanes of a warp read each entry together.
    INLINE f64 operator()(u64 bits, RetryStream) const {
        const f64 tail = positive_unit(~bits);
        int count = 0;
        while (tail <= survival[count]) ++count;
        return fma(f64(count), affine[1], affine[0]);
    }
};
