// Reads a matrix, and balances it. Each function ends in a barrier.

// One thread orders the rows so that the values that are single entries are at both ends.
INLINE void isolate(const Member& member, const Workspace& work) {
    u32* const rows = work.rows;
    Index first = 0, end = work.n;
    const auto is_single = [&](Index at, bool is_row) {
        for (Index other = first; other < end; ++other) {
            const u32 i = rows[is_row ? at : other], j = rows[is_row ? other : at];
            if (i != j && l1_norm(member.at(A, i, j)) != 0) return false;
        }
        return true;
    };
    const auto exchange = [&](Index a, Index b) {
        const u32 kept = rows[a];
        rows[a] = rows[b], rows[b] = kept;
    };
    if (Team::rank() == 0) {
        for (Index i = 0; i < work.n; ++i) rows[i] = i;
        for (Index at = end; at-- > 0;)
            if (is_single(at, true)) exchange(at, --end), at = end;
        for (Index at = 0; at < end;) {
            if (is_single(at++, false)) exchange(at - 1, first), at = ++first;
        }
    }
    Team::barrier();
}

// Multiplies the matrix by SCALED_SIZE / 2^exponent, and returns that exponent, which is its
// largest entry's. If it is not finite, it becomes zero.
INLINE int scale(Team& team, const Square& a, bool& is_finite) {
    const Real largest = team.largest(0, a.n, [&](Index i) {
        // Zero times an entry is NaN unless that is finite.
        Real own = 0, poison = 0;
        for (Index j = 0; j < a.n; ++j)
            own = larger(own, size_of(a(i, j))), poison += 0 * size_of(a(i, j));
        return poison == 0 ? own : Real(bit_cast<f32>(0x7f800000));
    });
    is_finite &= 0 * largest == 0;
    const int exponent = is_finite ? exponent_of(largest) : 0;
    const Scale factor = Scale::of_exponent(exponent_of(SCALED_SIZE) - exponent);
    Team::share(0, a.n, [&](Index i) {
        for (Index j = 0; j < a.n; ++j) a(i, j) = is_finite ? factor.times(a(i, j)) : Scalar{};
    });
    Team::barrier();
    return exponent;
}

INLINE Real square_of_norm(Team& team, const Square& a) {
    return team
        .sum(0, a.n,
             [&](Index j) {
                 Value sum = {0, 0};
                 for (Index i = 0; i < a.n; ++i) sum.re += norm_sqr(a(i, j));
                 return sum;
             })
        .re;
}

// A = D^-1 A D, where the factors in D bring each row near its column in norm. If there are
// vectors, that is undone unless it gains MIN_BALANCING_GAIN and it `may_keep` it. Returns true if
// there are vectors and it is kept.
INLINE bool equilibrate(Team& team, const Workspace& work, bool may_keep) {
    const Square& a = work.t;
    Team::share(0, a.n, [&](Index i) { work.factors[i] = 1; });
    Team::barrier();
    const Real before = HAS_VECTORS ? square_of_norm(team, a) : 0;
    bool has_changed = true;
    for (int sweep = 0; sweep < MAX_BALANCING_SWEEPS && has_changed; ++sweep) {
        has_changed = false;
        for (Index i = 0; i < a.n; ++i) {
            const Value squares = team.sum(
                0, a.n, [&](Index j) { return Value{norm_sqr(a(j, i)), norm_sqr(a(i, j))}; });
            const Real column = sqrt(squares.re), row = sqrt(squares.im);
            const Real factor = power_of_two(sqrt(2 * row / column)),
                       total = work.factors[i] * factor;
            if (!(column * factor + row / factor < Real(0.95) * (column + row)) ||
                total * total < LEAST || total * LEAST * total > 1)
                continue;
            Team::barrier();
            Team::share(0, a.n, [&](Index j) {
                if (j == i) work.factors[i] = total;
                if (j != i) a(j, i) = a(j, i) * factor, a(i, j) = a(i, j) * (1 / factor);
            });
            Team::barrier();
            has_changed = true;
        }
    }
    Team::barrier();
    if (!HAS_VECTORS) return false;
    const bool is_kept = may_keep && square_of_norm(team, a) * MIN_BALANCING_GAIN < before;
    Team::barrier();
    if (is_kept) return true;
    Team::share(0, a.n, [&](Index j) {
        const Real shrink = 1 / work.factors[j];
        for (Index i = 0; i < a.n; ++i) a(i, j) = a(i, j) * (work.factors[i] * shrink);
    });
    Team::barrier();
    Team::share(0, a.n, [&](Index i) { work.factors[i] = 1; });
    Team::barrier();
    return false;
}
