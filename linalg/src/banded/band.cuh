// The factorisations of cpu/band.rs, and the solves with them. Each function ends in a barrier.
//
// Parameters: whether the matrix IS_DEFINITE; the LIMITS, which are epsilon and SINGULAR_ERRORS.

constexpr Real EPSILON = LIMITS[0], SINGULAR_ERRORS = LIMITS[1];

// A vector of the workspace. Those of the threads of a launch are interleaved if each has its own.
struct Strided {
    Scalar* start;
    Index step;

    INLINE Scalar& operator[](Index i) const { return start[TEAM == 1 ? i * step : i]; }
    INLINE Strided from(Index i) const { return {&(*this)[i], step}; }
};

// Divides by a number whose reciprocal may be out of range.
struct Divisor {
    Real shrink;
    Scalar inverse;

    INLINE explicit Divisor(Scalar pivot)
        : shrink(1 / power_of_two(size_of(pivot))), inverse(reciprocal(pivot * shrink)) {}

    INLINE Scalar operator()(Scalar value) const { return value * shrink * inverse; }
};

struct Band {
    Strided entries;
    // For each step of LU, how far below its row the pivot was.
    Strided pivots;
    // The diagonals below and above the main one that it has room for.
    Index n, lower, upper;

    INLINE Scalar& operator()(Index i, Index j) const {
        return entries[j * (lower + upper) + upper + i];
    }
    // The rows of column j: the first within so many diagonals `above` the main one, and their end.
    static INLINE Index top(Index j, Index above) { return j - smaller(j, above); }
    INLINE Index end(Index j) const { return smaller(n, j + lower + 1); }

    // Brings the first largest entry of a column to the diagonal. The rows so far end before column
    // `reach`.
    INLINE void exchange(Team& team, Index j, Index above, Index& reach) const {
        const Real largest =
            team.largest(j, end(j), [&](Index i) { return l1_norm((*this)(i, j)); });
        const Index complement = team.largest(
            j, end(j), [&](Index i) { return l1_norm((*this)(i, j)) == largest ? ~i : 0; });
        const Index row = complement == 0 ? j : ~complement;
        reach = larger(reach, smaller(n, row + above + 1));
        Team::barrier();
        if (Team::rank() == 0) pivots[j] = scalar(row - j);
        Team::share(j, row > j ? reach : j, [&](Index later) {
            const Scalar kept = (*this)(j, later);
            (*this)(j, later) = (*this)(row, later), (*this)(row, later) = kept;
        });
        Team::barrier();
    }

    // Factorises a matrix with so many diagonals `above` the main one. Returns 0, or one more than
    // the first step that has no pivot.
    INLINE u32 factorize(Team& team, Index above) const {
        u32 status = 0;
        for (Index j = 0, reach = 0; j < n; ++j) {
            if (!IS_DEFINITE) exchange(team, j, above, reach);
            const Scalar stored = (*this)(j, j);
            const bool is_regular = IS_DEFINITE ? real_part(stored) > 0 : l1_norm(stored) != 0;
            if (!is_regular && status == 0) status = j + 1;
            const Scalar pivot = !is_regular   ? scalar(1)
                                 : IS_DEFINITE ? scalar(sqrt(real_part(stored)))
                                               : stored;
            const Divisor divide(pivot);
            Team::share(j + 1, end(j), [&](Index i) { (*this)(i, j) = divide((*this)(i, j)); });
            Team::barrier();
            if (IS_DEFINITE && is_regular && Team::rank() == 0) (*this)(j, j) = pivot;
            // A warp goes down a column, and the warps take the columns in turn.
            constexpr int DOWN = smaller(TEAM, WARP);
            for (Index later = j + 1 + Team::rank() / DOWN; later < (IS_DEFINITE ? end(j) : reach);
                 later += TEAM / DOWN) {
                const Scalar factor =
                    -(IS_DEFINITE ? conjugate((*this)(later, j)) : (*this)(j, later));
                for (Index i = (IS_DEFINITE ? later : j + 1) + Team::rank() % DOWN; i < end(j);
                     i += DOWN)
                    (*this)(i, later) = multiply_add((*this)(i, j), factor, (*this)(i, later));
            }
            Team::barrier();
        }
        return status;
    }

    // Replaces x by the solution. U has no more diagonals than so many `above` the main one.
    INLINE void solve(Index above, Strided x) const {
        for (Index j = 0; j < n; ++j) {
            const Index row = IS_DEFINITE ? j : j + Index(real_part(pivots[j]));
            const Scalar displaced = x[j],
                         own = IS_DEFINITE ? x[j] * (1 / real_part((*this)(j, j))) : x[row];
            Team::barrier();
            Team::share(j, end(j), [&](Index i) {
                x[i] =
                    i == j ? own : multiply_add((*this)(i, j), -own, i == row ? displaced : x[i]);
            });
            Team::barrier();
        }
        for (Index j = n; j-- > 0;) {
            const Scalar own = Divisor((*this)(j, j))(x[j]);
            Team::barrier();
            Team::share(top(j, IS_DEFINITE ? lower : above), j + 1, [&](Index i) {
                x[i] = i == j ? own
                              : multiply_add(IS_DEFINITE ? conjugate((*this)(j, i)) : (*this)(i, j),
                                             -own, x[i]);
            });
            Team::barrier();
        }
    }
};
