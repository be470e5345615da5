// What LU and QR do with one column: the pivot search of partial pivoting, and the Householder
// reflection of LAPACK's larfg.

struct Arguments {
    Task task;
    // The row and column at which the panel starts in the matrix that pivots and status refer to.
    u64 first_row;
};

// A candidate for the pivot. Its magnitude is compared as an integer, which keeps the order and
// makes NaN the largest.
struct Candidate {
    static constexpr int WORDS = sizeof(Real) / 4;
    u32 words[WORDS] = {};
    u32 row = ~0u;

    static INLINE Candidate of(Scalar value, u32 row) {
        const Real size = l1_norm(value);
        Candidate candidate{{}, row};
        memcpy(candidate.words, &size, sizeof size);
        return candidate;
    }

    // The candidate with the larger magnitude, or else the one in the earlier row.
    static INLINE Candidate better(Candidate a, Candidate b) {
        const auto key = [](Candidate own) {
            return u64(own.words[WORDS - 1]) << 32 | own.words[0];
        };
        return key(b) > key(a) || (key(b) == key(a) && b.row < a.row) ? b : a;
    }

    // Each word narrows down the lanes that are still in the running.
    INLINE Candidate best_of_warp() const {
        Candidate best;
        bool is_running = true;
#pragma unroll
        for (int i = WORDS - 1; i >= 0; --i) {
            best.words[i] = warp_max(is_running ? words[i] : 0);
            is_running &= words[i] == best.words[i];
        }
        best.row = ~warp_max(is_running ? ~row : 0);
        return best;
    }

    // The row of the best candidate of a team.
    template <typename Team>
    INLINE u32 chosen_by(Team& team) const {
        return team
            .all_reduce_by(*this,
                           [](Candidate own, auto lanes) {
                               return TEAM >= WARP && lanes.VALUE > 2
                                          ? own.best_of_warp()
                                          : warp_all_reduce<lanes.VALUE>(own, better);
                           })
            .row;
    }
};

// The reflection that clears a column below its head.
struct Reflection {
    Scalar tau, head;
    // Makes v of the entries below the head.
    Divisor to_vector;

    // `each` visits this member's entries of the column, and says whether each is the head.
    // Entries are summed as they come if a member has few, and else by Kahan's compensated
    // summation.
    template <typename Team, typename Each, int HAS_MANY>
    INLINE Reflection(Team& team, Constant<HAS_MANY>, const Each& each) {
        Real largest = 0;
        bool has_tail = false;
        each([&](Scalar value, bool is_head) {
            largest = larger(largest, l1_norm(value));
            has_tail |= !is_head && l1_norm(value) != 0;
        });
        const Real scale =
            safe_scale(team.all_reduce(largest, [](Real a, Real b) { return larger(a, b); }));

        struct Sums {
            Scalar head;
            Real tail;
        } sums{};
        Real lost = 0;
        each([&](Scalar value, bool is_head) {
            if (is_head) {
                sums.head = value;
                return;
            }
            const Real term = norm_sqr(value * scale) + lost, sum = sums.tail + term;
            if (HAS_MANY) lost = term - (sum - sums.tail);
            sums.tail = sum;
        });
        // A tail whose squares underflow must still be cleared. This is too small to change the
        // norm.
        constexpr Real NEGLIGIBLE = 1 / DIVISOR_RANGE[0] / 32;
        if (has_tail) sums.tail = larger(sums.tail, NEGLIGIBLE);
        sums = team.all_reduce(
            sums, [](Sums a, Sums b) { return Sums{a.head + b.head, a.tail + b.tail}; });

        const Scalar scaled = sums.head * scale;
        const Real norm = sqrt(norm_sqr(scaled) + sums.tail),
                   beta = real_part(scaled) < 0 ? norm : -norm;
        const bool is_done = sums.tail == 0 && imaginary_part(scaled) == 0;
        tau = is_done ? scalar(0) : (scalar(beta) - scaled) * (1 / beta);
        head = is_done ? sums.head : scalar(beta / scale);
        to_vector = {scale, is_done ? scalar(0) : safe_reciprocal(scaled - scalar(beta))};
    }
};

// `failure` is 0, or one more than the first step that failed.
INLINE void report(const Arguments& args, Index matrix, u32 failure) {
    u32& status = *args.task.entry<u32, STATUS>(matrix);
    if (args.first_row == 0 || (failure != 0 && status == 0)) status = args.first_row + failure;
}
