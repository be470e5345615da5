// The reduction to Hessenberg form, and Francis's QR iteration with two shifts.

// The reflector of a vector that starts with `alpha`, given the largest part of its other entries,
// and a function for the sum of their squares after a scaling.
template <typename Squares>
INLINE Reflector scaled_reflector(Scalar alpha, Real below, const Squares& squares) {
    const Real power = power_of_two(larger(below, largest_part(alpha))), shrink = 1 / power;
    Reflector reflector(alpha * shrink, squares(shrink));
    reflector.beta *= power, reflector.factor = reflector.factor * shrink;
    return reflector;
}

// Entries too small for a reflector count as zero. That also leaves a complex entry its phase.
INLINE bool needs_reflector(Real below) {
    return below >= LEAST / EPSILON;
}

// It ends in a barrier.
INLINE void reduce(Team& team, const Workspace& work) {
    const Square& t = work.t;
    const Index n = work.n;
    Scalar* const v = reinterpret_cast<Scalar*>(work.x);
    for (Index first = 1; first + 1 < n; ++first) {
        Scalar* const x = &t(0, first - 1);
        const Real below = team.largest(first + 1, n, [&](Index i) { return largest_part(x[i]); });
        const bool is_needed = needs_reflector(below);
        const Reflector reflector = scaled_reflector(x[first], below, [&](Real shrink) {
            return team.sum(first + 1, n, [&](Index i) { return norm_sqr(x[i] * shrink); });
        });
        Team::barrier();
        Team::share(first, n, [&](Index i) {
            v[i] = i == first ? scalar(1) : x[i] * reflector.factor;
            x[i] = i > first ? Scalar{} : is_needed ? scalar(reflector.beta) : x[i];
        });
        Team::barrier();
        if (!is_needed) continue;
        Team::share(first, n, [&](Index j) {
            Scalar sum{};
            for (Index i = first; i < n; ++i) sum = multiply_add(conjugate(v[i]), t(i, j), sum);
            sum = -conjugate(reflector.tau) * sum;
            for (Index i = first; i < n; ++i) t(i, j) = multiply_add(v[i], sum, t(i, j));
        });
        Team::barrier();
        Team::share(0, HAS_VECTORS ? 2 * n : n, [&](Index row) {
            const Square a{row < n ? t.entries + row : work.z.entries + (row - n), n};
            Scalar sum{};
            for (Index j = first; j < n; ++j) sum = multiply_add(a(0, j), v[j], sum);
            sum = -reflector.tau * sum;
            for (Index j = first; j < n; ++j) a(0, j) = multiply_add(sum, conjugate(v[j]), a(0, j));
        });
        Team::barrier();
    }
}

struct Block {
    Scalar a, b, c, d;

    INLINE Block(const Square& t, Index k)
        : a(t(k, k)), b(t(k, k + 1)), c(t(k + 1, k)), d(t(k + 1, k + 1)) {}

    // The value that is nearer to d if `is_second`, and else to a. A real block's complex values
    // are exact conjugates.
    INLINE Value value(bool is_second) const {
        const Scalar half_gap = (a - d) * Real(0.5);
        const Real size = largest_part(half_gap) + sqrt(largest_part(b)) * sqrt(largest_part(c));
        const Real power = power_of_two(larger(size, sqrt(LEAST))), shrink = 1 / power;
        const Value p = as_value(half_gap * shrink),
                    product = as_value((b * shrink) * (c * shrink));
        const Value square = p * p + product;
        if (!IS_COMPLEX && square.re < 0)
            return {real_part(d + half_gap), sqrt(-square.re) * (is_second ? -power : power)};
        const Real unit = power_of_two(largest_part(square));
        const Real modulus = IS_COMPLEX ? sqrt(square_of(square * (1 / unit))) * unit : square.re;
        const Real large = sqrt((modulus + fabs(square.re)) / 2),
                   small = large > 0 ? square.im / 2 / large : 0;
        const Value root = square.re < 0 ? Value{small, large} : Value{large, small};
        // This sign avoids cancellation in the sum.
        const Value sum = p.re * root.re + p.im * root.im < 0 ? p - root : p + root;
        const Value shift = largest_part(sum) > LEAST ? product * inverse_of(sum) * power : Value{};
        return is_second ? as_value(d) - shift : as_value(a) + shift;
    }
};

// Moves a bulge `x` down by a reflector of order 3 at row k, or of order 2 at the block's `end`. It
// ends in a barrier.
INLINE void chase(const Workspace& work, Index k, Index first, Index end, const Scalar (&x)[3]) {
    const Square& t = work.t;
    const bool has_third = k + 2 < end;
    const Real below = larger(largest_part(x[1]), largest_part(x[2]));
    const Reflector reflector = scaled_reflector(x[0], below, [&](Real shrink) {
        return norm_sqr(x[1] * shrink) + norm_sqr(x[2] * shrink);
    });
    const bool is_needed = needs_reflector(below);
    const Scalar second = x[1] * reflector.factor, third = x[2] * reflector.factor;
    // y -= tau v (v^H y), for the entries that are `step` apart.
    const auto reflect = [&](Scalar* y, Index step, Scalar tau, Scalar v1, Scalar v2) {
        const Scalar last = has_third ? y[2 * step] : Scalar{};
        const Scalar sum =
            -tau * multiply_add(conjugate(v2), last, multiply_add(conjugate(v1), y[step], y[0]));
        y[0] = y[0] + sum, y[step] = multiply_add(v1, sum, y[step]);
        if (has_third) y[2 * step] = multiply_add(v2, sum, last);
    };
    if (k == first) Team::barrier();
    Team::share(k,
                !is_needed    ? k
                : HAS_VECTORS ? work.n
                              : end,
                [&](Index j) { reflect(&t(k, j), 1, conjugate(reflector.tau), second, third); });
    Team::barrier();
    if (k > first && Team::rank() == 0) {
        t(k, k - 1) = is_needed ? scalar(reflector.beta) : x[0], t(k + 1, k - 1) = {};
        if (has_third) t(k + 2, k - 1) = {};
    }
    const Index top = HAS_VECTORS ? 0 : first, rows = smaller<Index>(k + 4, end) - top;
    Team::share(0,
                !is_needed    ? 0
                : HAS_VECTORS ? rows + work.n
                              : rows,
                [&](Index row) {
                    Scalar* const y = row < rows ? &t(top + row, k) : &work.z(row - rows, k);
                    reflect(y, work.n | 1, reflector.tau, conjugate(second), conjugate(third));
                });
    Team::barrier();
}

// The first row of the unreduced block that ends before `end`, after so many `stalls`. It zeroes
// the entry that parts it from the rows above, and ends in a barrier.
INLINE Index find_block(Team& team, const Square& t, Index end, int stalls) {
    const Real whole = stalls < STALLS_TO_RELAX ? 0 : stalls * (SCALED_SIZE / STALLS_TO_RELAX);
    const Index first = team.largest(1, end, [&](Index i) {
        // The criterion of Ahues and Tisseur, which francis.rs explains.
        const Real below = l1_norm(t(i, i - 1)), lower = l1_norm(t(i, i));
        const Real allowed = lower * l1_norm(t(i - 1, i - 1) - t(i, i)) * EPSILON;
        const bool matters = whole == 0 && allowed < below * l1_norm(t(i - 1, i));
        const Real size = matters ? 0 : lower + l1_norm(t(i - 1, i - 1)) + whole;
        return below > larger(size * EPSILON, sqrt(LEAST)) ? 0 : i;
    });
    Team::barrier();
    if (first > 0 && Team::rank() == 0) t(first, first - 1) = {};
    Team::barrier();
    return first;
}

// Takes a Hessenberg matrix to its Schur form, and returns false if it did not converge.
INLINE bool iterate(Team& team, const Workspace& work) {
    const Square& t = work.t;
    Index end = work.n, sweeps = MAX_SWEEPS_PER_VALUE * larger<Index>(work.n, STALLS_TO_SHIFT);
    for (int stalls = 0; end > 0;) {
        const Index first = find_block(team, t, end, stalls);
        if (end - first <= 2) {
            end = first, stalls = 0;
            continue;
        }
        if (sweeps-- == 0) return false;
        const Block top(t, first), bottom(t, end - 2);
        Value shift = bottom.value(true);
        if (stalls > 0 && stalls % STALLS_TO_SHIFT == 0) {
            const Real size =
                (l1_norm(bottom.c) + l1_norm(t(end - 2, end - 3))) * STALLS_TO_SHIFT / stalls;
            shift = as_value(bottom.d) +
                    Value{Real(EXCEPTIONAL_SHIFT[0]), Real(EXCEPTIONAL_SHIFT[1])} * size;
        }
        ++stalls;
        // A multiple of the first column of the product of the two shifted matrices.
        const Value one = as_value(top.a) - (IS_COMPLEX ? shift : conjugate(shift)),
                    other = as_value(top.a) - shift;
        const Real shrink = 1 / power_of_two(largest_part(other) + largest_part(top.c));
        const Scalar c = top.c * shrink;
        Scalar x[] = {multiply_add(top.b, c, nearest(one * (other * shrink))),
                      c * nearest(one + (as_value(top.d) - shift)), c * t(first + 2, first + 1)};
        for (Index k = first; k + 1 < end; ++k) {
            if (k > first)
                x[0] = t(k, k - 1), x[1] = t(k + 1, k - 1),
                x[2] = k + 2 < end ? t(k + 2, k - 1) : Scalar{};
            chase(work, k, first, end, x);
        }
    }
    return true;
}
