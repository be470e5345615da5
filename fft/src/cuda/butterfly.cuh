// Forward transforms of a few values in registers.
//
// Parameters: Real; ROOTS, the real and imaginary parts of every root of each radix in turn.

using Value = Complex<Real>;

// Times -i.
INLINE Value turned(Value value) {
    return {value.im, -value.re};
}

INLINE constexpr int smallest_factor(int n) {
    int factor = 2;
    while (n % factor != 0) ++factor;
    return factor;
}

// The roots of one order. Once loops are unrolled, every use is of a constant.
template <int ORDER>
struct Circle {
    Real re[ORDER], im[ORDER];

    static INLINE constexpr Circle at(int start) {
        Circle circle{};
        for (int k = 0; k < ORDER; ++k) {
            circle.re[k] = Real(ROOTS[2 * (start + k)]);
            circle.im[k] = Real(ROOTS[2 * (start + k) + 1]);
        }
        return circle;
    }

    INLINE Value times(Value value, int k) const {
        if (k == 0) return value;
        if (4 * k == ORDER) return turned(value);
        if (8 * k == ORDER) return (value + turned(value)) * re[k];
        if (8 * k == 3 * ORDER) return (value - turned(value)) * re[k];
        return value * Value{re[k], im[k]};
    }
};

// Inputs j and -j meet cosines through their sum, and sines through their difference.
template <int RADIX, int ORDER, typename Emit>
INLINE void prime_butterfly(Value (&values)[RADIX], const Circle<ORDER>& circle, Emit emit) {
    Value total = values[0];
#pragma unroll
    for (int j = 1; j <= RADIX / 2; ++j) {
        const Value sum = values[j] + values[RADIX - j];
        values[RADIX - j] = values[j] - values[RADIX - j];
        values[j] = sum;
        total = total + sum;
    }
    emit(0, total);
#pragma unroll
    for (int k = 1; k <= RADIX / 2; ++k) {
        Value even = values[0], odd = values[RADIX - 1] * circle.im[k * (ORDER / RADIX)];
#pragma unroll
        for (int j = 1; j <= RADIX / 2; ++j) {
            const int root = j * k % RADIX * (ORDER / RADIX);
            even = even + values[j] * circle.re[root];
            if (j > 1) odd = odd + values[RADIX - j] * circle.im[root];
        }
        emit(k, even - turned(odd));
        emit(RADIX - k, even + turned(odd));
    }
}

// Passes output k of the transform of `values`, which it spoils, to `emit(k, _)`.
template <int RADIX, int ORDER, typename Emit>
INLINE void butterfly(Value (&values)[RADIX], const Circle<ORDER>& circle, Emit emit) {
    if constexpr (RADIX == 1) {
        emit(0, values[0]);
    } else if constexpr (RADIX == 2) {
        emit(0, values[0] + values[1]);
        emit(1, values[0] - values[1]);
    } else if constexpr (smallest_factor(RADIX) == RADIX) {
        prime_butterfly(values, circle, emit);
    } else {
        constexpr int A = RADIX % 4 == 0 && RADIX > 4 ? 4 : smallest_factor(RADIX), B = RADIX / A;
        // Factors that share no prime need no twiddles, with the points in Good's order.
        constexpr bool COPRIME = B % smallest_factor(A) != 0;
        Value rows[A][B];
#pragma unroll
        for (int b = 0; b < B; ++b) {
            Value column[A];
#pragma unroll
            for (int a = 0; a < A; ++a) column[a] = values[(a * B + b * (COPRIME ? A : 1)) % RADIX];
            butterfly(column, circle, [&](int a, Value value) {
                rows[a][b] = COPRIME ? value : circle.times(value, a * b * (ORDER / RADIX));
            });
        }
#pragma unroll
        for (int a = 0; a < A; ++a) {
            Value row[B];
            butterfly(rows[a], circle, [&](int b, Value value) { row[b] = value; });
#pragma unroll
            for (int k = a; k < RADIX; k += A) emit(k, row[COPRIME ? k % B : k / A]);
        }
    }
}
