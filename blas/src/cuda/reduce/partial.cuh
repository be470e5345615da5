// The partial result of each reduction. Each type can `add` an entry, `join` another partial
// result, and `write` the final one.
//
// Parameters: the REDUCTION, and whether it IS_DETERMINANT.

constexpr u64 NOWHERE = ~0ull;

struct Sum {
    Scalar sum{};

    INLINE void add(Scalar a, Scalar x, u64, u64) {
        sum = REDUCTION == DOT ? multiply_add(a, x, sum) : sum + a;
    }
    INLINE void join(Sum other) { sum = sum + other.sum; }

    // `diagonal` is negative outside the triangle that a sum writes, and 0 on its main diagonal.
    template <typename T>
    INLINE void write(const Blend& blend, T* out, i64 diagonal) const {
        if (REDUCTION != DOT && diagonal < 0) return;
        const Scalar value = blend(sum, blend.reads_output() ? widened(*out) : Scalar{});
        store_rounded(
            out, REDUCTION == HERMITIAN_SUM && diagonal == 0 ? scalar(real_part(value)) : value);
    }
};

struct Asum {
    Real sum = 0;

    INLINE void add(Scalar a, Scalar, u64, u64) { sum += l1_norm(a); }
    INLINE void join(Asum other) { sum += other.sum; }
    INLINE void write(const Blend&, Real* out, i64) const { *out = sum; }
};

// Blue's algorithm: the squares of what lies below, in and above the safe range are summed apart,
// each with its own scale.
struct Nrm2 {
    Real tiny = 0, safe = 0, huge = 0;

    INLINE void add(Scalar a, Scalar, u64, u64) {
        const Real scale = safe_scale(l1_norm(a)), term = norm_sqr(a * scale);
        if (scale > 1)
            tiny += term;
        else if (scale < 1)
            huge += term;
        else
            safe += term;
    }
    INLINE void join(Nrm2 other) { tiny += other.tiny, safe += other.safe, huge += other.huge; }

    INLINE void write(const Blend&, Real* out, i64) const {
        constexpr Real DOWN = 1 / SAFE_SCALE;
        *out = huge != 0   ? sqrt(huge + safe * DOWN * DOWN) * SAFE_SCALE
               : safe != 0 ? sqrt(safe + tiny * DOWN * DOWN)
                           : sqrt(tiny) * DOWN;
    }
};

// Finds the first entry of the highest rank: the largest one, or a zero.
struct First {
    u64 rank = 0, index = NOWHERE;

    INLINE void add(Scalar a, Scalar, u64 column, u64) {
        const f64 size = l1_norm(a);
        // As integers, magnitudes keep their order. Every NaN comes after them.
        if (REDUCTION == IAMAX) join({size == size ? bit_cast<u64>(size) : NOWHERE, column});
        if (REDUCTION == FIRST_ZERO && size == 0) join({1, column});
    }
    INLINE void join(First other) {
        if (other.rank > rank || (other.rank == rank && other.index < index)) *this = other;
    }

    INLINE void write(const Blend&, u64* out, i64) const { *out = index; }
    INLINE void write(const Blend&, u32* out, i64) const { *out = index + 1; }
};

// mantissa 2^exponent
struct Determinant {
    Complex<f64> mantissa{1, 0};
    i64 exponent = 0;

    // value 2^exponent, with a mantissa that can be multiplied by another.
    static INLINE Determinant of(Complex<f64> value, i64 exponent) {
        const i64 bits = bit_cast<u64>(larger(fabs(value.re), fabs(value.im))) >> 52;
        const i64 own = larger<i64>(-1000, smaller<i64>(bits - 1023, 1000));
        return {value * power_of_two(-own), exponent + own};
    }

    INLINE void add(Scalar a, u32 pivot, u64 column, u64 len) {
        a = pivot >= len ? not_a_number() : pivot == column ? a : -a;
        join(of({real_part(a), imaginary_part(a)}, 0));
    }
    INLINE void join(Determinant other) {
        const Complex<f64> real{mantissa.re * other.mantissa.re, 0};
        *this = of(IS_COMPLEX ? mantissa * other.mantissa : real, exponent + other.exponent);
    }

    template <typename T>
    INLINE void write(const Blend&, T* out, i64) const {
        const f64 size = sqrt(mantissa.re * mantissa.re + mantissa.im * mantissa.im);
        if constexpr (REDUCTION == DETERMINANT_LOG) {
            *out = log(size) + exponent * 0.6931471805599453;
        } else if (REDUCTION == DETERMINANT_SIGN) {
            *out = size == 0 ? scalar(0) : scalar(mantissa.re / size, mantissa.im / size);
        } else {
            *out = times_power_of_two(mantissa, exponent);
        }
    }
};

INLINE auto identity() {
    if constexpr (REDUCTION == DOT || REDUCTION == SUM || REDUCTION == HERMITIAN_SUM)
        return Sum{};
    else if constexpr (REDUCTION == NRM2)
        return Nrm2{};
    else if constexpr (REDUCTION == ASUM)
        return Asum{};
    else if constexpr (REDUCTION == IAMAX || REDUCTION == FIRST_ZERO)
        return First{};
    else
        return Determinant{};
}

using Partial = decltype(identity());
