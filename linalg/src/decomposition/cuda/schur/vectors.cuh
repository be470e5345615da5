// The eigenvectors of a Schur form, one at a time.

struct Substitution {
    const Square& t;
    Value value;
    // Raising a pivot to this changes the matrix by far less than rounding has.
    Real floor = larger(EPSILON * (fabs(value.re) + fabs(value.im)), sqrt(sqrt(LEAST)));

    INLINE Value inverse_pivot(Value pivot) const {
        return inverse_of(fabs(pivot.re) + fabs(pivot.im) < floor ? Value{floor, 0} : pivot);
    }

    // A vector of moderate size that the larger row of the block at k, less the value, takes to
    // zero.
    INLINE void null_vector(Index k, Value (&x)[2]) const {
        const Block block(t, k);
        const Value first = value - as_value(block.a), second = value - as_value(block.d);
        const Real above = larger(largest_part(first), largest_part(block.b)),
                   below = larger(largest_part(second), largest_part(block.c));
        const Real shrink = 1 / power_of_two(larger(above, below));
        x[0] = (above < below ? second : as_value(block.b)) * shrink;
        x[1] = (above < below ? as_value(block.c) : first) * shrink;
    }

    // Solves with the value less the block at k, by partial pivoting.
    INLINE void solve_block(Index k, Value (&x)[2]) const {
        const Block block(t, k);
        const Value rows[2][3] = {{value - as_value(block.a), -as_value(block.b), x[0]},
                                  {-as_value(block.c), value - as_value(block.d), x[1]}};
        const bool swaps = largest_part(rows[0][0]) < largest_part(rows[1][0]);
        const auto upper = [&](int j) { return swaps ? rows[1][j] : rows[0][j]; };
        const auto lower = [&](int j) { return swaps ? rows[0][j] : rows[1][j]; };
        const Value inverse = inverse_pivot(upper(0)), multiplier = lower(0) * inverse;
        x[1] = (lower(2) - multiplier * upper(2)) * inverse_pivot(lower(1) - multiplier * upper(1));
        x[0] = (upper(2) - upper(1) * x[1]) * inverse;
    }
};

INLINE Value add_product(Scalar factor, Value x, Value sum) {
    return IS_COMPLEX ? multiply_add(as_value(factor), x, sum) : sum + x * real_part(factor);
}

// Leaves the vector of value k in the first entries of `work.x`, and returns their number. Above
// the current block, that holds the product of the matrix and the entries that are known. It ends
// in a barrier.
INLINE Index back_substitute(const Workspace& work, Index k) {
    const Square& t = work.t;
    const Substitution substitution{t, work.values[k]};
    const Index len = k + 1 + t.is_coupled(k + 1);
    Value* const x = work.x;
    Team::share(0, len, [&](Index i) { x[i] = {}; });
    Team::barrier();
    for (Index end = len; end > 0;) {
        const bool is_block = t.is_coupled(end - 1);
        const Index first = end - 1 - is_block;
        Value found[] = {x[first], x[end - 1]};
        if (end == len && is_block) substitution.null_vector(first, found);
        if (end < len && is_block) substitution.solve_block(first, found);
        if (!is_block) {
            const Value pivot = substitution.value - as_value(t(first, first));
            found[0] = end == len ? Value{1, 0} : found[0] * substitution.inverse_pivot(pivot),
            found[1] = {};
        }
        const Real size = larger(largest_part(found[0]), largest_part(found[1]));
        const Real shrink = size > Real(MAX_SUBSTITUTED[0]) ? 1 / power_of_two(size) : 1;
        found[0] = found[0] * shrink, found[1] = found[1] * shrink;
        Team::barrier();
        Team::share(0, shrink < 1 ? len : end, [&](Index i) {
            const Value old = x[i] * shrink;
            x[i] = i < first    ? add_product(t(i, first), found[0],
                                              add_product(t(i, end - 1), found[1], old))
                   : i == first ? found[0]
                   : i < end    ? found[1]
                                : old;
        });
        Team::barrier();
        end = first;
    }
    return len;
}

// Writes the vector of value k to its `place`, with the length 1 and its phase fixed.
INLINE void write_vector(Team& team, const Member& member, const Workspace& work, Index k,
                         Index place, Real poison) {
    const Index len = back_substitute(work, k), n = work.n;
    Value* const vector = work.vector;
    const Real size = team.largest(0, n, [&](Index i) {
        Value sum{};
        for (Index j = 0; j < len; ++j) sum = add_product(work.z(i, j), work.x[j], sum);
        vector[i] = sum * work.factors[i];
        return largest_part(vector[i]);
    });
    const auto square = [&, shrink = 1 / power_of_two(size)](Index i) {
        return square_of(vector[i] * shrink);
    };
    const Real squares = team.sum(0, n, square), least = PIVOT_SHARE * team.largest(0, n, square);
    // The pivot has the first row in the output, and so the largest complement.
    const u32 pivot_row =
        ~team.largest(0, n, [&](Index i) { return square(i) > least ? ~work.rows[i] : 0; });
    const Value pivot = team.sum(0, n, [&](Index i) {
        return work.rows[i] == pivot_row ? vector[i] : Value{};
    }) * (1 / power_of_two(size));
    const Value phase = conjugate(pivot) * rsqrt(squares * square_of(pivot));
    Team::share(0, n, [&](Index i) {
        const Value entry = vector[i] * (1 / power_of_two(size)) * phase;
        // Rounding would leave the pivot a tiny imaginary part.
        member.at<Value>(LEFT, work.rows[i], place) = {
            entry.re + poison, (work.rows[i] == pivot_row ? 0 : entry.im) + poison};
    });
    Team::barrier();
}

// True if the results have a small residual in the caller's matrix, whose largest entry has this
// `exponent`.
INLINE bool is_accurate(Team& team, const Member& member, Index n, int exponent) {
    const Scale shrink = Scale::of_exponent(-exponent);
    // The squares of the residual, and those of the matrix.
    const Value squares = team.sum(0, n, [&](Index k) {
        const Value value = member.at<Value>(NUMBERS, 0, k) * shrink.halves[0] * shrink.halves[1];
        Value own = {0, 0};
#pragma unroll 1
        for (Index i = 0; i < n; ++i) {
            Value sum = -(value * member.at<Value>(LEFT, i, k));
#pragma unroll 1
            for (Index j = 0; j < n; ++j)
                sum = add_product(shrink.times(member.at(A, i, j)), member.at<Value>(LEFT, j, k),
                                  sum);
            own.re += square_of(sum), own.im += norm_sqr(shrink.times(member.at(A, i, k)));
        }
        return own;
    });
    const Real limit = MAX_RESIDUAL_RATIO * Real(n) * EPSILON;
    return squares.re < limit * limit * squares.im;
}
