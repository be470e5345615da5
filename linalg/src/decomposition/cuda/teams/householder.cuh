// Householder's reductions to real tridiagonal and bidiagonal form, and their unitary factors.
//
// Each function ends in a barrier, unless it says otherwise.

// x^H y, over every STEP-th entry from `first` to before `end`. It has no barrier.
template <int STEP>
INLINE Scalar dot_product(const Scalar* x, const Scalar* y, Index first, Index end) {
    Scalar sum{}, excess{};
    for (Index i = first; i < end;) {
        Scalar run = -excess;
        for (const Index stop = smaller<Index>(end, i + STEP * TERMS_PER_RUN); i < stop; i += STEP)
            run = multiply_add(conjugate(x[i]), y[i], run);
        const Scalar total = sum + run;
        excess = total - sum - run, sum = total;
    }
    return sum;
}

// Replaces x, from `first` to before `end`, by the v of a reflector whose adjoint takes it to
// `beta` times its first unit vector. Returns tau, and also stores it.
INLINE Scalar make_reflector(Team& team, Scalar* x, Index first, Index end, Scalar& kept_tau,
                             Real& beta) {
    const Scalar alpha = x[first];
    const Real below = real_part(dot_product<TEAM>(x, x, first + 1 + Team::rank(), end));
    const Reflector reflector(alpha, team_sum(team, below));
    Team::barrier();
    for_share(first + 1, end, [&](Index i) { x[i] = x[i] * reflector.factor; });
    if (Team::rank() == 0) x[first] = scalar(1), kept_tau = reflector.tau, beta = reflector.beta;
    Team::barrier();
    return reflector.tau;
}

// A -= tau v (v^H A), from row `first` on and in the columns after that one, up to `end`.
INLINE void reflect(const Matrix& a, Index first, Index end, Scalar tau, const Scalar* v) {
    for_share(first + 1, end, [&](Index j) {
        Scalar* const column = a.column(j);
        const Scalar factor = -tau * dot_product<1>(v, column, first, a.rows);
        for (Index i = first; i < a.rows; ++i) column[i] = multiply_add(v[i], factor, column[i]);
    });
    Team::barrier();
}

// Entry `i` of A v, over the columns from `first` to before `end`. It has no barrier.
INLINE Scalar row_times(const Matrix& a, Index i, Index first, Index end, const Scalar* v) {
    Scalar sum{};
    for (Index j = first; j < end; ++j) sum = multiply_add(a.column(j)[i], v[j], sum);
    return sum;
}

// A = H^H A H for each reflector in turn. It keeps both triangles, so that a thread has a whole
// row.
INLINE void tridiagonalize(Team& team, const Workspace& work) {
    const Matrix& a = work.left;
    const Index n = work.n;
    Scalar* const w = work.product;
    for (Index first = 1; first < n; ++first) {
        Scalar* const v = a.column(first - 1);
        const Scalar tau =
            make_reflector(team, v, first, n, work.taus[first - 1], work.off_diagonal[first]);
        // A reflector of one entry only changes its phase.
        if (first + 1 == n) break;
        // w = -(p - tau (p^H v) v / 2), where p = tau A v
        Scalar dot{};
        for_share(first, n, [&](Index i) {
            w[i] = -tau * row_times(a, i, first, n, v);
            dot = multiply_add(conjugate(w[i]), v[i], dot);
        });
        const Scalar factor = tau * team_sum(team, dot) * Real(-0.5);
        for_share(first, n, [&](Index i) { w[i] = multiply_add(v[i], factor, w[i]); });
        Team::barrier();
        // A += v w^H + w v^H
        for_share(first, n, [&](Index i) {
            const Scalar own_v = v[i], own_w = w[i];
            for (Index j = first; j < n; ++j) {
                Scalar& entry = a.column(j)[i];
                entry = multiply_add(own_w, conjugate(v[j]),
                                     multiply_add(own_v, conjugate(w[j]), entry));
            }
        });
        Team::barrier();
    }
    for_share(0, n, [&](Index i) { work.diagonal[i] = real_part(a.column(i)[i]); });
    Team::barrier();
}

// Golub and Kahan's reduction, which clears a column from the left and then a row from the right.
INLINE void bidiagonalize(Team& team, const Workspace& work) {
    const Matrix& a = work.left;
    const Index n = work.n;
    for (Index k = 0; k < n; ++k) {
        Scalar tau = make_reflector(team, a.column(k), k, a.rows, work.taus[k], work.diagonal[k]);
        if (k + 1 == n) break;
        reflect(a, k, n, conjugate(tau), a.column(k));
        Scalar* const v = work.right.column(HAS_VECTORS ? k : 0);
        for_share(k + 1, n, [&](Index j) { v[j] = conjugate(a.column(j)[k]); });
        Team::barrier();
        tau = make_reflector(team, v, k + 1, n, work.taus[n + k], work.off_diagonal[k + 1]);
        // A -= tau (A v) v^H
        for_share(k + 1, a.rows, [&](Index i) {
            const Scalar factor = -tau * row_times(a, i, k + 1, n, v);
            for (Index j = k + 1; j < n; ++j)
                a.column(j)[i] = multiply_add(factor, conjugate(v[j]), a.column(j)[i]);
        });
        Team::barrier();
    }
}

// Makes these columns those of the identity.
INLINE void set_identity(const Matrix& q, Index first, Index end) {
    for (Index j = first; j < end; ++j)
        for_share(0, q.rows, [&](Index i) { q.column(j)[i] = scalar(i == j); });
    Team::barrier();
}

// Replaces the reflectors in the first columns of q by their product. They start at the rows from
// `start` to before `end`.
INLINE void accumulate(const Matrix& q, const Scalar* taus, Index start, Index end) {
    set_identity(q, end, q.columns);
    for (Index first = end; first-- > start;) {
        const Scalar *const v = q.column(first - start), tau = taus[first - start];
        reflect(q, first, q.columns, tau, v);
        for_share(0, q.rows, [&](Index i) {
            q.column(first)[i] = i < first ? Scalar{} : scalar(i == first) - tau * v[i];
        });
        Team::barrier();
    }
    set_identity(q, 0, smaller(start, q.columns));
}
