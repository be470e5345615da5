// Elementary functions, step for step as in simt's math module, which explains them. They have its
// bits in a kernel that does not contract.
//
// Parameters: the constants that Parameters::vector_math declares.

template <typename T>
struct Format {
    static constexpr bool IS_SINGLE = sizeof(T) == 4;
    static constexpr int BITS = 8 * sizeof(T), FRACTION_BITS = IS_SINGLE ? 23 : 52;
    static constexpr int BIAS = IS_SINGLE ? 127 : 1023;
    static constexpr T WHOLE = T(1ull << FRACTION_BITS), ROUNDER = T(1.5) * WHOLE;
};

INLINE u32 to_bits(f32 x) {
    return bit_cast<u32>(x);
}
INLINE u64 to_bits(f64 x) {
    return bit_cast<u64>(x);
}
INLINE f32 from_bits(u32 bits) {
    return bit_cast<f32>(bits);
}
INLINE f64 from_bits(u64 bits) {
    return bit_cast<f64>(bits);
}

// `x`, negated if the top bit of `bits` is set.
template <typename T, typename Word>
INLINE T negated_by(T x, Word bits) {
    return from_bits(to_bits(x) ^ (bits & ~(~Word(0) >> 1)));
}

template <typename T, int COUNT>
INLINE T polynomial(const f64 (&terms)[COUNT], T x) {
    constexpr int LAST = COUNT - 1;
    const T square = x * x;
    T sums[2] = {T(terms[LAST]), T(terms[LAST - 1])};
#pragma unroll
    for (int from_last = 2; from_last < LAST; ++from_last)
        sums[from_last % 2] = fma(sums[from_last % 2], square, T(terms[LAST - from_last]));
    return fma(fma(sums[LAST % 2], x, sums[1 - LAST % 2]), x, T(terms[0]));
}

template <typename T, int COUNT>
INLINE T horner(const f64 (&terms)[COUNT], T x) {
    T sum = T(terms[COUNT - 1]);
#pragma unroll
    for (int term = COUNT - 2; term >= 0; --term) sum = fma(sum, x, T(terms[term]));
    return sum;
}

// These need the type T in scope.
#define EVALUATE(RULE, NAME, x) \
    (Format<T>::IS_SINGLE ? RULE<T>(SINGLE_##NAME, x) : RULE<T>(DOUBLE_##NAME, x))
#define POLYNOMIAL(NAME, x) EVALUATE(polynomial, NAME, x)
#define HORNER(NAME, x) EVALUATE(horner, NAME, x)
#define CONSTANT(NAME, index) T(Format<T>::IS_SINGLE ? SINGLE_##NAME[index] : DOUBLE_##NAME[index])

// The natural logarithm of x / 2^scale.
template <typename T>
INLINE T ln_of_normal(T x, int scale = 0) {
    using F = Format<T>;
    const auto root_half = to_bits(T(0.70710678118654752));
    const auto moved = to_bits(x) + (to_bits(T(1)) - root_half);
    const T exponent =
        from_bits(moved >> F::FRACTION_BITS | to_bits(F::WHOLE)) - (F::WHOLE + T(F::BIAS + scale));
    const T f = from_bits((moved & (decltype(moved)(1) << F::FRACTION_BITS) - 1) + root_half) - 1;
    return fma(exponent, CONSTANT(LN_2, 0), fma(f * f, POLYNOMIAL(LN, f), f));
}

template <typename T>
INLINE T natural_log(T x) {
    using F = Format<T>;
    using Word = decltype(to_bits(x));
    const T infinity = from_bits(Word(2 * F::BIAS + 1) << F::FRACTION_BITS);
    const bool is_tiny = x < from_bits(Word(1) << F::FRACTION_BITS);
    const T finite = ln_of_normal(is_tiny ? x * F::WHOLE : x, is_tiny ? F::FRACTION_BITS : 0);
    return x > 0 ? (x == infinity ? x : finite) : x == 0 ? -infinity : from_bits(~Word(0));
}

template <typename T>
INLINE T exponential(T x) {
    using F = Format<T>;
    constexpr T LIMIT = F::BIAS, BIASED = F::ROUNDER + LIMIT;
    x = x > LIMIT ? LIMIT : x < -LIMIT ? -LIMIT : x;
    const T power = fma(x, T(1.4426950408889634), F::ROUNDER) - F::ROUNDER;
    const T r = fma(power, -CONSTANT(LN_2, 1), fma(power, -CONSTANT(LN_2, 0), x));
    const T near_one = fma(r * r, POLYNOMIAL(EXP, r), r) + 1;
    const T half = fma(power, T(0.5), F::ROUNDER) - F::ROUNDER;
    return near_one * from_bits(to_bits(half + BIASED) << F::FRACTION_BITS) *
           from_bits(to_bits(power - half + BIASED) << F::FRACTION_BITS);
}

// Takes several values at once, which share each constant and the branch to the rare tail.
template <typename T, int N>
INLINE Vector<T, N> inverse_normal(Vector<T, N> p) {
    constexpr T CENTRAL_SLOPE = T(2.5066282746310007), TAIL_END = 1.0 / 1024;
    Vector<T, N> t, x;
    bool has_tail = false;
#pragma unroll
    for (int i = 0; i < N; ++i) {
        t.at[i] = fma(-p.at[i], p.at[i], p.at[i]);
        const T above = (T(0.25) - t.at[i]) * HORNER(BODY_NUMERATOR, t.at[i]);
        const T slope = quotient(above, HORNER(BODY_DENOMINATOR, t.at[i])) + CENTRAL_SLOPE;
        x.at[i] = (p.at[i] - T(0.5)) * slope;
        has_tail |= t.at[i] < TAIL_END;
    }
    if (has_tail) {
#pragma unroll
        for (int i = 0; i < N; ++i) {
            if (t.at[i] >= TAIL_END) continue;
            const bool is_low = p.at[i] < T(0.5);
            const T root = sqrt(-ln_of_normal(is_low ? p.at[i] : 1 - p.at[i])), past = root - 2;
            const T rest = quotient(HORNER(TAIL_NUMERATOR, past), HORNER(TAIL_DENOMINATOR, past));
            const T size = fma(root, T(1.4142135623730951), rest);
            x.at[i] = is_low ? -size : size;
        }
    }
    return x;
}

struct Reduced {
    u32 quadrant;
    f64 rest, tail;
};

INLINE Reduced reduce_huge(f64 size) {
    constexpr f64 ULP = 0x1p-64, HALF_PI = DOUBLE_HALF_PI[0], HALF_PI_LOW = DOUBLE_HALF_PI[1];
    const u64 digits = to_bits(size) << 12 >> 12 | 1ull << 52;
    const int first_bit = int(to_bits(size) >> 52) - 1075 + 62;
    const auto word = [&](int index) {
        const int at = first_bit / 64 + index, shift = first_bit % 64;
        return TWO_OVER_PI[at] << shift | TWO_OVER_PI[at + 1] >> 1 >> (63 - shift);
    };
    const u64 middle = digits * word(1), low = middle + __umul64hi(digits, word(2));
    const u64 high = digits * word(0) + __umul64hi(digits, word(1)) + (low < middle);
    const u64 negative = high >> 61 & 1;
    const u64 upper = (high << 2 | low >> 62) ^ -negative, lower = low << 2 ^ -negative;

    const f64 sign = negative ? -ULP : ULP, head = f64(upper >> 11 << 11) * sign;
    const f64 tail = fma(f64(lower), ULP, f64(upper & 0x7ff)) * sign, rough = head * HALF_PI;
    const f64 error = fma(head, HALF_PI, -rough) + fma(head, HALF_PI_LOW, tail * HALF_PI);
    const f64 rest = rough + error;
    return {u32((high >> 62) + negative), rest, rough - rest + error};
}

template <typename T>
INLINE Vector<T, 2> sin_cos(T x) {
    using F = Format<T>;
    const T size = fabs(x), rounded = fma(size, T(0.63661977236758134), F::ROUNDER);
    const T count = rounded - F::ROUNDER;
    const T rough = fma(count, -CONSTANT(HALF_PI, 0), size), excess = count * CONSTANT(HALF_PI, 1);
    auto quadrant = to_bits(rounded);
    T r = rough - excess;
    T low = fma(count, -CONSTANT(HALF_PI, 2),
                rough - r - excess - fma(count, CONSTANT(HALF_PI, 1), -excess));
    if (size > T(1 << (F::IS_SINGLE ? 15 : 30)) && size - size == 0) {
        const Reduced reduced = reduce_huge(size);
        quadrant = reduced.quadrant;
        r = T(reduced.rest);
        low = T(reduced.rest - r + reduced.tail);
    }
    const T square = r * r;
    const T sine = r + fma(r * square, POLYNOMIAL(SIN, square), fma(low, square * T(-0.5), low));
    const T cosine = fma(square, POLYNOMIAL(COS, square), -(r * low)) + 1;
    return {{negated_by(quadrant & 1 ? cosine : sine, quadrant << (F::BITS - 2) ^ to_bits(x)),
             negated_by(quadrant & 1 ? sine : cosine, (quadrant + 1) << (F::BITS - 2))}};
}
