// Judges from their factors whether matrices are singular to working precision. plan/singular.rs
// describes the test, which is three triangular solves.
//
// A team takes a matrix. Each lane of its first warp has one entry of the vector, and they solve a
// tile on the diagonal together. With several tiles, the vector is in global memory, and every warp
// helps to sum the terms of the tiles that are done. A matrix of one tile is staged in shared
// memory.
//
// Parameters: TEAM; whether the factors are QR's (IS_QR); the PROBE_SIZE.

constexpr int SIDE = smaller(TEAM, WARP), WARPS = TEAM / SIDE;
// The loads that a lane has under way.
constexpr int BATCH = smaller<int>(SIDE, (WARPS <= 4 ? 64 : 128) / sizeof(Scalar));
constexpr Real PROBE = PROBE_SIZE[0];

// The solves with U, with the adjoint of U, and with the adjoint of L.
enum Sweep { U, U_ADJOINT, L_ADJOINT };

// An entry of the vector, or a sum of terms, with the sum of their squares.
struct Entry {
    Scalar value{};
    Real squares = 0;

    INLINE void subtract(Scalar term) { value = value - term, squares += norm_sqr(term); }
    static INLINE Entry join(Entry a, Entry b) {
        return {a.value + b.value, a.squares + b.squares};
    }
};

struct InverseIteration {
    const Scalar* a;
    i64 pitch;
    u32 n, lane, warp;
    Entry *vector, *partials;
    // All of the vector that a lane has, if there is one tile.
    Entry kept{};

    INLINE Entry& entry(u32 k) { return WARPS == 1 ? kept : vector[k]; }

    // What multiplies entry `source` in the equation of entry `own`.
    template <int SWEEP>
    INLINE Scalar coefficient(u32 own, u32 source) const {
        return SWEEP == U ? a[own * pitch + source] : conjugate(a[source * pitch + own]);
    }

    // Gives the first warp the terms of the finished tiles, for the tile from `first` on.
    template <int SWEEP>
    INLINE Entry finished_terms(u32 first) {
        const u32 start = SWEEP == U_ADJOINT ? 0 : first + SIDE,
                  end = SWEEP == U_ADJOINT ? first : n;
        if (WARPS == 1 || start >= end) return {};
        Entry own;
        if constexpr (SWEEP == U) {
            constexpr int ROWS = SIDE / WARPS;
            Entry sums[ROWS];
#pragma unroll(8 / ROWS + 1)
            for (u32 j = start + lane; j < end; j += SIDE) {
#pragma unroll
                for (int r = 0; r < ROWS; ++r)
                    sums[r].subtract(coefficient<U>(first + warp * ROWS + r, j) * vector[j].value);
            }
#pragma unroll
            for (int r = 0; r < ROWS; ++r) {
                const Entry sum = warp_all_reduce<SIDE>(sums[r], Entry::join);
                if (lane == warp * ROWS + r) own = sum;
            }
        } else if (first + lane < n) {
#pragma unroll 8
            for (u32 i = start + warp; i < end; i += WARPS)
                own.subtract(coefficient<SWEEP>(first + lane, i) * vector[i].value);
        }
        partials[threadIdx.x] = own;
        __syncthreads();
        for (int other = 1; other < WARPS && warp == 0; ++other)
            own = Entry::join(own, partials[other * SIDE + lane]);
        return own;
    }

    // `start` gives the right-hand side from the old entry, and `finish` gets the old and the new.
    template <int SWEEP, typename Start, typename Finish>
    INLINE void solve(const Start& start, const Finish& finish) {
        const u32 tiles = WARPS == 1 ? 1 : ceil_div(n, SIDE);
        for (u32 turn = 0; turn < tiles; ++turn) {
            const u32 first = SIDE * (SWEEP == U_ADJOINT ? turn : tiles - 1 - turn);
            Entry own = finished_terms<SWEEP>(first);
            if (warp == 0) {
                const bool exists = first + lane < n;
                if (exists && SWEEP != U) own.value = own.value + start(entry(first + lane));
                own = solve_tile<SWEEP>(first, own);
                if (exists) finish(entry(first + lane), own);
            }
            if (WARPS > 1) __syncthreads();
        }
    }

    template <int SWEEP>
    INLINE Entry solve_tile(u32 first, Entry own) const {
        const u32 row = first + lane;
        const auto source = [](int turn) -> u32 {
            return SWEEP == U_ADJOINT ? turn : SIDE - 1 - turn;
        };
        const auto with_probe = [](Scalar sum) {
            return SWEEP == U ? sum + scalar(real_part(sum) < 0 ? -PROBE : PROBE) : sum;
        };
        Scalar inverse = scalar(row < n);
        if (SWEEP != L_ADJOINT && row < n) inverse = reciprocal(coefficient<SWEEP>(row, row));
        const auto solved = [&] {
            return SWEEP == L_ADJOINT ? own.value : with_probe(own.value) * inverse;
        };
#pragma unroll
        for (int done = 0; done < SIDE; done += BATCH) {
            if (first + smaller(source(done), source(done + BATCH - 1)) >= n) continue;
            Scalar coefficients[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; ++i) {
                const u32 k = source(done + i);
                const bool is_used =
                    SWEEP == U_ADJOINT ? k < lane && row < n : k > lane && first + k < n;
                coefficients[i] = is_used ? coefficient<SWEEP>(row, first + k) : Scalar{};
            }
#pragma unroll
            for (int i = 0; i < BATCH && done + i < SIDE - 1; ++i)
                own.subtract(coefficients[i] * shuffle_xor(solved(), lane ^ source(done + i)));
        }
        return {solved(), own.squares + norm_sqr(with_probe(own.value))};
    }
};

// Returns a sum that is NaN if any of this member's entries is not finite, and else zero.
INLINE Real stage(const Scalar* a, u32 n, Scalar* staged) {
    constexpr int ROWS = smaller<int>(SIDE, 128 / sizeof(Scalar));
    const u32 column = threadIdx.x % SIDE;
    Real zero = 0;
#pragma unroll
    for (int top = 0; top < SIDE; top += ROWS) {
        Scalar values[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; ++i)
            values[i] = top + i < n && column < n ? a[(top + i) * n + column] : Scalar{};
#pragma unroll
        for (int i = 0; i < ROWS; ++i) {
            staged[(top + i) * (SIDE + 1) + column] = values[i];
            zero += l1_norm(values[i] * Real(0));
        }
    }
    __syncwarp();
    return zero;
}

// Writes the status of a team's matrix. `vectors` has room for a vector for each matrix, if a team
// is more than a warp. Otherwise `use_staged` is called once the factors are in shared memory.
template <typename UseStaged>
INLINE void find_singular(const Task& task, Real tolerance, Entry* vectors,
                          const UseStaged& use_staged) {
    const u64 wanted = u64(blockIdx.x) * (THREADS / TEAM) + threadIdx.x / TEAM;
    const Index matrix = smaller(wanted, task.count - 1);
    Entry* const partials = shared_memory<Entry>();
    ThreadGroup<TEAM, 16> team{partials + THREADS};
    const u32 n = task.columns(FACTORS);
    const Scalar* const factors = task.entry<Scalar, FACTORS>(matrix);
    Scalar* const staged = shared_memory<Scalar>() + team.number() * SIDE * (SIDE + 1);
    InverseIteration iteration{WARPS == 1 ? staged : factors,
                               WARPS == 1 ? SIDE + 1 : task.strides(FACTORS).row,
                               n,
                               threadIdx.x % SIDE,
                               team.rank() / SIDE,
                               vectors + u64(matrix) * n,
                               partials};
    const auto sum = [&](Real own) {
        return team.all_reduce(own, [](Real a, Real b) { return a + b; });
    };

    // This sum is NaN if any entry is not finite. For a small matrix it comes first, since its
    // loads wait for memory together, where those of the solves would wait in turn.
    const auto times_zero = [&] {
        Real zero = 0;
#pragma unroll 16
        for (u64 i = team.rank(); i < u64(n) * n; i += TEAM) zero += l1_norm(factors[i] * Real(0));
        return zero;
    };
    const bool is_small = WARPS == 1 || n <= 2 * WARP;
    Real zero = WARPS == 1 ? stage(factors, n, staged) : is_small ? times_zero() : 0;
    use_staged(matrix, matrix == wanted, staged);

    // The `squares` of the first sweep stay in the vector.
    Real largest = 0, norm = 0, left = 0, total = 0;
    iteration.solve<U>([](Entry) { return Scalar{}; },
                       [&](Entry& entry, Entry solved) {
                           entry = solved;
                           largest = larger(largest, l1_norm(solved.value));
                       });
    largest = team.all_reduce(largest, [](Real a, Real b) { return larger(a, b); });

    const Real shrink = 1 / largest, scale = l1_norm(*iteration.a) * PROBE;
    iteration.solve<U_ADJOINT>([&](Entry entry) { return entry.value * shrink * scale; },
                               [&](Entry& entry, Entry solved) {
                                   norm += norm_sqr(entry.value * shrink);
                                   entry.value = solved.value;
                                   if (IS_QR)
                                       left += norm_sqr(solved.value), total += entry.squares;
                               });
    if constexpr (!IS_QR) {
        iteration.solve<L_ADJOINT>([](Entry entry) { return entry.value; },
                                   [&](Entry& entry, Entry solved) {
                                       entry.value = solved.value;
                                       total += solved.squares * entry.squares;
                                   });
    }
    total = IS_QR ? sum(total) * sum(left) : sum(total);
    const bool is_regular = sqrt(total) / (sum(norm) * largest * scale) * tolerance < 1;

    if (!is_small && !is_regular) zero = times_zero();
    const bool is_singular = sum(zero) == 0 && !is_regular;
    if (team.rank() == 0 && matrix == wanted) *task.entry<u32, STATUS>(matrix) = is_singular;
}
