// What a part of a row comes to in each reduction, how parts join, and what is written.
//
// Parameters: the REDUCTION.

enum Reduction {
    DOT,
    SUM,
    HERMITIAN_SUM,
    NORM,
    MAGNITUDES,
    LARGEST,
    FIRST_ZERO,
    DETERMINANT,
    SIGN,
    LOGARITHM
};

constexpr u64 NOWHERE = ~0ull;

struct Sum {
    Scalar sum{};

    INLINE void add(Scalar a, Scalar x, u64, u64) {
        sum = REDUCTION == DOT ? multiply_add(a, x, sum) : sum + a;
    }
    INLINE void join(Sum other) { sum = sum + other.sum; }

    template <typename T>
    INLINE void write(const Arguments& args, T* out, i64 depth) const {
        if (REDUCTION != DOT && depth < 0) return;
        const Scalar value = args.blend(sum, args.reads_output() ? widened(*out) : Scalar{});
        store_rounded(out,
                      REDUCTION == HERMITIAN_SUM && depth == 0 ? scalar(real_part(value)) : value);
    }
};

struct Magnitudes {
    Real sum = 0;

    INLINE void add(Scalar a, Scalar, u64, u64) { sum += magnitude(a); }
    INLINE void join(Magnitudes other) { sum += other.sum; }
    INLINE void write(const Arguments&, Real* out, i64) const { *out = sum; }
};

// The squares of what lies below, in and above the safe range, each with its own scale.
struct Norm {
    Real tiny = 0, safe = 0, huge = 0;

    INLINE void add(Scalar a, Scalar, u64, u64) {
        const Real scale = safe_scale(magnitude(a)), term = square(a * scale);
        if (scale > 1)
            tiny += term;
        else if (scale < 1)
            huge += term;
        else
            safe += term;
    }
    INLINE void join(Norm other) { tiny += other.tiny, safe += other.safe, huge += other.huge; }

    INLINE void write(const Arguments&, Real* out, i64) const {
        constexpr Real DOWN = 1 / SAFE_SCALE;
        *out = huge != 0   ? sqrt(huge + safe * DOWN * DOWN) * SAFE_SCALE
               : safe != 0 ? sqrt(safe + tiny * DOWN * DOWN)
                           : sqrt(tiny) * DOWN;
    }
};

// The first entry of the highest rank.
struct First {
    u64 rank = 0, index = NOWHERE;

    INLINE void add(Scalar a, Scalar, u64 column, u64) {
        const f64 size = magnitude(a);
        // As integers, magnitudes keep their order. Every NaN comes after them.
        if (REDUCTION == LARGEST) join({size == size ? bit_cast<u64>(size) : NOWHERE, column});
        if (REDUCTION == FIRST_ZERO && size == 0) join({1, column});
    }
    INLINE void join(First other) {
        if (other.rank > rank || (other.rank == rank && other.index < index)) *this = other;
    }

    INLINE void write(const Arguments&, u64* out, i64) const { *out = index; }
    INLINE void write(const Arguments&, u32* out, i64) const { *out = index + 1; }
};

// mantissa 2^exponent
struct Determinant {
    Complex<f64> mantissa{1, 0};
    i64 exponent = 0;

    // With a mantissa that can be multiplied by another.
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
    INLINE void write(const Arguments&, T* out, i64) const {
        const f64 size = sqrt(mantissa.re * mantissa.re + mantissa.im * mantissa.im);
        if constexpr (REDUCTION == LOGARITHM) {
            *out = log(size) + exponent * 0.6931471805599453;
        } else if (REDUCTION == SIGN) {
            *out = size == 0 ? scalar(0) : scalar(mantissa.re / size, mantissa.im / size);
        } else {
            *out = times_power_of_two(mantissa, exponent);
        }
    }
};

INLINE auto nothing() {
    if constexpr (REDUCTION <= HERMITIAN_SUM)
        return Sum{};
    else if constexpr (REDUCTION == NORM)
        return Norm{};
    else if constexpr (REDUCTION == MAGNITUDES)
        return Magnitudes{};
    else if constexpr (REDUCTION <= FIRST_ZERO)
        return First{};
    else
        return Determinant{};
}

using Partial = decltype(nothing());
