// The step of LU and of QR that looks at one column.

// The operands are [a, pivots or tau, status]. The matrices start at row and column `offset` of
// larger ones.
constexpr int A = 0, EXTRA = 1, STATUS = 2;

enum Factorisation { LU, CHOLESKY, QR };

// As integers, magnitudes keep their order, and NaN is the largest.
struct Candidate {
    Vector<u32, 1> words[sizeof(Real) / 4];
    u32 row;

    static INLINE Candidate none() { return {{}, ~0u}; }
    static INLINE Candidate of(Scalar value, u32 row) {
        const Real size = magnitude(value);
        Candidate candidate{{}, row};
        memcpy(candidate.words, &size, sizeof size);
        return candidate;
    }

    INLINE u64 key() const { return u64(words[sizeof(Real) / 4 - 1].at[0]) << 32 | words[0].at[0]; }
};

struct Better {
    INLINE Candidate operator()(Candidate a, Candidate b) const {
        return b.key() > a.key() || (b.key() == a.key() && b.row < a.row) ? b : a;
    }
};

// Divides by a value that is at least as large, however tiny or huge. Dividing by zero gives zero.
struct Divisor {
    Real scale;
    Scalar inverse;

    static INLINE Divisor of(Scalar value) {
        const Real scale = safe_scale(magnitude(value));
        return {scale, magnitude(value) == 0 ? scalar(0) : safe_reciprocal(value * scale)};
    }

    INLINE Scalar operator()(Scalar value) const { return value * scale * inverse; }
};

// The reflection that clears a column below its head.
struct Reflection {
    Scalar tau, head;
    // Makes v of the entries below the head.
    Divisor to_vector;

    // `each` visits this member's entries of the column, and says whether each is the head.
    template <typename Team, typename Each>
    INLINE Reflection(Team& team, const Each& each) {
        Real largest = 0;
        each([&](Scalar value, bool) { largest = larger(largest, magnitude(value)); });
        const Real scale =
            safe_scale(team.all(largest, [](Real a, Real b) { return larger(a, b); }));

        struct Sums {
            Scalar head;
            Real tail;
        } sums{};
        each([&](Scalar value, bool is_head) {
            if (is_head)
                sums.head = value;
            else
                sums.tail += square(value * scale);
        });
        sums =
            team.all(sums, [](Sums a, Sums b) { return Sums{a.head + b.head, a.tail + b.tail}; });

        const Scalar scaled = sums.head * scale;
        const Real norm = sqrt(square(scaled) + sums.tail),
                   beta = real_part(scaled) < 0 ? norm : -norm;
        const bool is_done = sums.tail == 0 && imaginary_part(scaled) == 0;
        tau = is_done ? scalar(0) : (scalar(beta) - scaled) * (1 / beta);
        head = is_done ? sums.head : scalar(beta / scale);
        to_vector = {scale, is_done ? scalar(0) : safe_reciprocal(scaled - scalar(beta))};
    }
};

// `failure` is 0, or one more than the first step that failed.
INLINE void report(const Arguments& args, Index matrix, u32 failure) {
    u32& status = *args.entry<u32, STATUS>(matrix);
    if (args.offset == 0 || (failure != 0 && status == 0)) status = args.offset + failure;
}
