// The rejection samplers, step for step as in cpu/samplers/rejection.rs, which explains them.
//
// Parameters: MAX_ATTEMPTS.

constexpr f64 REJECTED = -1;

// The 128 random bits of one attempt at the value whose own words are `bits`.
INLINE Vector<u64, 2> retry_bits(u64 bits, RetryStream retry_stream, u32 attempt) {
    return bit_cast<Vector<u64, 2>>(
        philox(bits, u64(attempt) << 32 | u32(retry_stream.position), retry_stream.key));
}

template <typename Rejection>
INLINE f64 first_accepted(const Rejection& distribution, u64 bits, RetryStream retry_stream,
                          f64 otherwise) {
#pragma unroll 1
    for (u32 attempt = 0; attempt < MAX_ATTEMPTS; ++attempt) {
        const auto words = retry_bits(bits, retry_stream, attempt);
        if (const f64 value = distribution.attempt(words.at[0], words.at[1]); value >= 0)
            return value;
    }
    return otherwise;
}

// Marsaglia and Tsang's method.
struct Gamma {
    f64 centre, spread, power, scale;

    INLINE f64 attempt(u64 first, u64 second) const {
        const f64 normal = standard_normal(Vector<u64, 1>{{first}}).at[0],
                  root = fma(normal, spread, 1.0), cube = root * root * root;
        const f64 bound = fma(1 - cube + ln_of_normal(cube), centre, normal * normal * 0.5);
        return root > 0 && ln_of_normal(positive_unit(second)) < bound ? cube : REJECTED;
    }

    INLINE f64 operator()(u64 bits, RetryStream retry_stream) const {
        const f64 value = first_accepted(*this, bits, retry_stream, 1) * centre * scale;
        return power == 0 ? value : value * exponential(ln_of_normal(positive_unit(bits)) * power);
    }
};

// The scaled logarithm of a Poisson probability, which plan/counts.rs explains.
INLINE f64 log_weight(f64 count, f64 mean) {
    const f64 x = count + 9, ratio = mean / x, inverse = 1 / x;
    const f64 deviance = fma(x, ln_of_normal(ratio), x - mean) + fma(-ratio, x, mean) / ratio;
    f64 skipped = sqrt(x), series = 1.0 / 1188;
#pragma unroll
    for (int step = 1; step < 9; ++step) skipped *= count + step;
    constexpr f64 TERMS[] = {-1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12};
#pragma unroll
    for (const f64 term : TERMS) series = fma(series, inverse * inverse, term);
    return fma(-series, inverse, deviance + ln_of_normal(skipped));
}

// Hörmann's transformed rejection: PTRS, or BTRS if there are `trials`.
struct Hat {
    f64 affine[2], a, b, centre, shift, last, trials, means[2];

    INLINE f64 attempt(u64 first, u64 second) const {
        const f64 offset = unit(first) - (0.5 - 0x1p-54), margin = 0.5 - fabs(offset),
                  steepness = a / margin;
        const f64 count = floor(fma(fma(steepness, 2.0, b), offset, centre));
        if (count < 0 || count > last) return REJECTED;
        f64 bound = log_weight(count, means[0]);
        if (trials > 0) bound += log_weight(trials - count, means[1]);
        const f64 height = ln_of_normal(positive_unit(second) / (steepness / margin + b)) + shift;
        return height < bound ? count : REJECTED;
    }

    INLINE f64 operator()(u64 bits, RetryStream retry_stream) const {
        return fma(first_accepted(*this, bits, retry_stream, floor(centre)), affine[1], affine[0]);
    }
};

// Lemire's method.
struct IntegerRange {
    u64 low, span, threshold;

    INLINE u64 operator()(u64 bits, RetryStream retry_stream) const {
        u64 word = bits;
#pragma unroll 1
        for (u32 attempt = 0; word * (span + 1) < threshold && attempt < MAX_ATTEMPTS; ++attempt)
            word = retry_bits(bits, retry_stream, attempt).at[0];
        return low + (span + 1 == 0 ? word : __umul64hi(word, span + 1));
    }
};
