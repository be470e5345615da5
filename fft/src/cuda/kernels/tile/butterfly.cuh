// Butterflies: forward transforms of a few values in one thread's registers.
//
// Parameters: Real; ROOTS, the real and imaginary parts of every root of each radix in turn.

using Value = Complex<Real>;

INLINE Value times_minus_i(Value value) {
    return {value.im, -value.re};
}

INLINE constexpr int smallest_factor(int n) {
    int factor = 2;
    while (n % factor != 0) ++factor;
    return factor;
}

// The roots of one order. Once loops are unrolled, every use is of a constant.
template <int ORDER>
struct UnitRoots {
    Real re[ORDER], im[ORDER];

    static INLINE constexpr UnitRoots at(int start) {
        UnitRoots roots{};
        for (int k = 0; k < ORDER; ++k) {
            roots.re[k] = Real(ROOTS[2 * (start + k)]);
            roots.im[k] = Real(ROOTS[2 * (start + k) + 1]);
        }
        return roots;
    }

    INLINE Value times(Value value, int k) const {
        if (k == 0) return value;
        if (4 * k == ORDER) return times_minus_i(value);
        if (8 * k == ORDER) return (value + times_minus_i(value)) * re[k];
        if (8 * k == 3 * ORDER) return (value - times_minus_i(value)) * re[k];
        return value * Value{re[k], im[k]};
    }
};

// The butterfly of an odd prime. The sum of inputs j and RADIX - j is multiplied by cosines and
// their difference by sines, which halves the products.
template <int RADIX, int ORDER, typename Emit>
INLINE void prime_butterfly(Value (&values)[RADIX], const UnitRoots<ORDER>& roots, Emit emit) {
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
        Value even = values[0], odd = values[RADIX - 1] * roots.im[k * (ORDER / RADIX)];
#pragma unroll
        for (int j = 1; j <= RADIX / 2; ++j) {
            const int root = j * k % RADIX * (ORDER / RADIX);
            even = even + values[j] * roots.re[root];
            if (j > 1) odd = odd + values[RADIX - j] * roots.im[root];
        }
        emit(k, even - times_minus_i(odd));
        emit(RADIX - k, even + times_minus_i(odd));
    }
}

// Passes output k of the transform of `values` to `emit(k, _)`, and overwrites `values`. A
// composite radix is split by Cooley-Tukey.
template <int RADIX, int ORDER, typename Emit>
INLINE void butterfly(Value (&values)[RADIX], const UnitRoots<ORDER>& roots, Emit emit) {
    if constexpr (RADIX == 1) {
        emit(0, values[0]);
    } else if constexpr (RADIX == 2) {
        emit(0, values[0] + values[1]);
        emit(1, values[0] - values[1]);
    } else if constexpr (smallest_factor(RADIX) == RADIX) {
        prime_butterfly(values, roots, emit);
    } else {
        constexpr int A = RADIX % 4 == 0 && RADIX > 4 ? 4 : smallest_factor(RADIX), B = RADIX / A;
        // Coprime factors need no twiddles (the Good-Thomas prime-factor algorithm).
        constexpr bool COPRIME = B % smallest_factor(A) != 0;
        Value rows[A][B];
#pragma unroll
        for (int b = 0; b < B; ++b) {
            Value column[A];
#pragma unroll
            for (int a = 0; a < A; ++a) column[a] = values[(a * B + b * (COPRIME ? A : 1)) % RADIX];
            butterfly(column, roots, [&](int a, Value value) {
                rows[a][b] = COPRIME ? value : roots.times(value, a * b * (ORDER / RADIX));
            });
        }
#pragma unroll
        for (int a = 0; a < A; ++a) {
            Value row[B];
            butterfly(rows[a], roots, [&](int b, Value value) { row[b] = value; });
#pragma unroll
            for (int k = a; k < RADIX; k += A) emit(k, row[COPRIME ? k % B : k / A]);
        }
    }
}
