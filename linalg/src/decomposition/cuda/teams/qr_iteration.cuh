// The implicit QR iteration on a real tridiagonal or bidiagonal matrix, as in cpu/qr_iteration.rs.
//
// A team's first thread makes each sweep. Then every thread applies its rotations to rows of the
// vectors.

struct Rotation {
    Real c, s;

    // The rotation that takes (x, z) to (r, 0). It replaces x by r.
    static INLINE Rotation givens(Real& x, Real z) {
        if (z * z < NEGLIGIBLE_SQUARE) return {1, 0};
        const Real square = x * x + z * z, inverse = rsqrt(square);
        const Real c = x * inverse, s = z * inverse;
        // A root near a power of two is rounded with a bias, which would add up over the sweeps. A
        // step of Newton's method on the rotation's length removes it.
        const Real shortfall = fma(-s, s, fma(-c, c, Real(1))) / 2, length = square * inverse;
        x = fma(length, shortfall, length);
        return {fma(c, shortfall, c), fma(s, shortfall, s)};
    }

    INLINE void apply(Real& x, Real& y) const {
        const Real rotated = c * x + s * y;
        y = c * y - s * x, x = rotated;
    }

    INLINE void keep(Real* rotations, Index step) const {
        rotations[2 * step] = c, rotations[2 * step + 1] = s;
    }
};

// The eigenvalue of [[a, e], [e, b]] that is nearer to b.
INLINE Real wilkinson_shift(Real a, Real e, Real b) {
    const Real gap = (a - b) / 2, root = sqrt(gap * gap + e * e);
    return b - e * e / (gap < 0 ? gap - root : gap + root);
}

// The singular value of [[a, e], [0, b]] whose square is nearer to b^2, which is Wilkinson's shift.
// Always taking the smaller one can cycle.
INLINE Real singular_shift(Real a, Real e, Real b) {
    const Real sum = fabs(a) + fabs(b), gap = fabs(a) - fabs(b);
    const Real larger = (sqrt(sum * sum + e * e) + sqrt(gap * gap + e * e)) / 2;
    return a * a + e * e < b * b ? larger : fabs(a * b) / larger;
}

// The work of a team's first thread. Step i rotates rows i and i + 1.
struct Sweeper {
    const Workspace& work;
    Real norm = 0, tolerance = 0;
    // The steps of the last unreduced block.
    Index first = 0, end = 0;

    INLINE void start() {
        work.off_diagonal[0] = work.off_diagonal[work.n] = 0;
        for (Index i = 0; i < work.n; ++i)
            norm = larger(norm, fabs(work.diagonal[i]) + fabs(work.off_diagonal[i + 1]));
        end = work.n == 0 ? 0 : work.n - 1;
    }

    // It also zeroes the negligible entries that bound the block.
    INLINE void find_block(Index sweeps) {
        const Index errors =
            SIDES * (1 + sweeps / larger<Index>(SWEEPS_PER_VALUE_TO_RELAX * work.n, 1));
        tolerance = Real(errors) * EPSILON * norm;
        Real* const e = work.off_diagonal;
        while (end > 0 && fabs(e[end]) <= tolerance) e[end--] = 0;
        for (first = end; first > 0 && fabs(e[first]) > tolerance;) --first;
        e[first] = 0;
    }

    INLINE void sweep_tridiagonal() const {
        Real *const d = work.diagonal, *const e = work.off_diagonal;
        Real a = d[first], coupling = e[first + 1];
        Real x = a - wilkinson_shift(d[end - 1], e[end], d[end]), z = coupling;
        for (Index i = first; i < end; ++i) {
            const Real b = d[i + 1], next = e[i + 2];
            const Rotation rotation = Rotation::givens(x, z);
            const Real c = rotation.c, s = rotation.s, t = s * (b - a) + 2 * c * coupling;
            if (i > first) e[i] = x;
            d[i] = a + s * t, a = b - s * t;
            x = c * t - coupling, z = s * next, coupling = c * next;
            if (HAS_VECTORS) rotation.keep(work.rotations, i);
        }
        d[end] = a, e[end] = x;
    }

    INLINE void sweep_bidiagonal() const {
        Real *const d = work.diagonal, *const e = work.off_diagonal;
        bool is_singular = false;
        for (Index i = first; i <= end; ++i)
            if (fabs(d[i]) <= tolerance) d[i] = 0, is_singular = true;
        Real a = d[first], coupling = e[first + 1], x = a, z = coupling;
        // With a zero on the diagonal, one sweep without a shift splits the block.
        if (!is_singular) {
            const Real shift = singular_shift(d[end - 1], e[end], d[end]), shrink = 1 / norm;
            x = (fabs(a) - shift) * shrink * (fabs(a) + shift), z = a * shrink * coupling;
        }
        for (Index i = first; i < end; ++i) {
            Real b = d[i + 1], below = 0, next = e[i + 2];
            const Rotation right = Rotation::givens(x, z);
            if (i > first) e[i] = x;
            right.apply(a, coupling), right.apply(below, b);
            const Rotation left = Rotation::givens(a, below);
            left.apply(coupling, b);
            d[i] = a, a = b;
            x = coupling, z = left.s * next, coupling = left.c * next;
            if (HAS_VECTORS)
                left.keep(work.rotations, i), right.keep(work.rotations + 2 * work.n, i);
        }
        d[end] = a, e[end] = x;
    }
};

INLINE void rotate_columns(const Matrix& vectors, const Real* rotations, Index first, Index end) {
    for_share(0, vectors.rows, [&](Index row) {
        Scalar x = vectors.column(first)[row];
        for (Index i = first; i < end; ++i) {
            const Real c = rotations[2 * i], s = rotations[2 * i + 1];
            const Scalar y = vectors.column(i + 1)[row];
            vectors.column(i)[row] = x * c + y * s;
            x = y * c - x * s;
        }
        vectors.column(end)[row] = x;
    });
}

// Makes the matrix diagonal, and returns false if it did not converge. It ends in a barrier.
INLINE bool diagonalize(const Workspace& work) {
    Sweeper sweeper{work};
    if (Team::rank() == 0) sweeper.start();
    for (Index sweeps = 0;; ++sweeps) {
        const bool gives_up = sweeps == MAX_SWEEPS_PER_VALUE * work.n;
        if (Team::rank() == 0) {
            sweeper.find_block(sweeps);
            work.steps[0] = sweeper.first, work.steps[1] = sweeper.end;
            if (sweeper.end > 0)
                IS_HERMITIAN ? sweeper.sweep_tridiagonal() : sweeper.sweep_bidiagonal();
        }
        Team::barrier();
        const Index first = work.steps[0], end = work.steps[1];
        if (HAS_VECTORS && end > 0) {
            rotate_columns(work.left, work.rotations, first, end);
            if (!IS_HERMITIAN) rotate_columns(work.right, work.rotations + 2 * work.n, first, end);
        }
        Team::barrier();
        // The teams of a warp share its barriers, so they leave together.
        if (gives_up || __ballot_sync(ALL_LANES, end > 0) == 0) return end == 0;
    }
}
