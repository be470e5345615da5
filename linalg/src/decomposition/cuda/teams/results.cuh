// Writes what the GOAL asks for, given the values and the vectors. None of this has a barrier.
//
// `poison` is added to each result. It is zero, or NaN if the matrix has failed.

// The phase that makes the pivot of a unit vector real and positive, and that pivot's row.
struct Orientation {
    Scalar phase;
    Index row = 0;

    INLINE Orientation(const Scalar* vector, Index rows) {
        Real largest = 0;
        for (Index i = 0; i < rows; ++i) largest = larger(largest, norm_sqr(vector[i]));
        while (row + 1 < rows && norm_sqr(vector[row]) <= PIVOT_SHARE * largest) ++row;
        phase = phase_for(vector[row]);
    }
};

// The place of value j in the output. Singular values descend, so their negatives are sorted.
INLINE Index place_of(const Workspace& work, Index j) {
    const auto key = [&](Index i) {
        return IS_HERMITIAN ? work.diagonal[i] : -fabs(work.diagonal[i]);
    };
    const Real own = key(j);
    Index place = 0;
    for (Index i = 0; i < work.n; ++i) place += key(i) < own || (key(i) == own && i < j);
    return place;
}

// Writes vector j of both sides to its `place`.
INLINE void write_vectors(const Member& member, const Workspace& work, Index j, Index place,
                          Real length, Real poison) {
    const bool is_paired = !IS_HERMITIAN && j < work.n;
    const int leader = is_paired && member.operands.is_adjoint[A] ? RIGHT : LEFT;
    const auto side = [&](int operand) { return operand == LEFT ? work.left : work.right; };
    const Orientation orientation(side(leader).column(j), side(leader).rows);
#pragma unroll
    for (int operand = LEFT; operand < LEFT + SIDES; ++operand) {
        if (operand == RIGHT && !is_paired) break;
        const Matrix vectors = side(operand);
        const bool flips = operand != leader && work.diagonal[j] < 0;
        const Scalar phase = flips ? -orientation.phase : orientation.phase;
        for (Index i = 0; i < vectors.rows; ++i) {
            Scalar entry = vectors.column(j)[i] * phase * length;
            // Rounding would leave the pivot a tiny imaginary part.
            if (operand == leader && i == orientation.row) entry = scalar(real_part(entry));
            member.write(operand, i, place, entry + scalar(poison, poison));
        }
    }
}

// The values are multiplied by `scale`, and the vectors by `length`.
INLINE void write_decomposition(const Member& member, const Workspace& work, Scale scale,
                                Real length, Real poison) {
    for_share(0, work.left.columns, [&](Index j) {
        const Index place = j < work.n ? place_of(work, j) : j;
        if (HAS_VECTORS) write_vectors(member, work, j, place, length, poison);
        if (j >= work.n) return;
        const Real value = IS_HERMITIAN ? work.diagonal[j] : fabs(work.diagonal[j]);
        member.at<Real>(NUMBERS, 0, place) =
            real_part(scale.times(scalar(value / SCALED_SIZE))) + poison;
    });
}

// What follows from the singular values alone.
struct Spectrum {
    Real largest = 0, smallest = 0;
    // The values up to this count as zero.
    Real cutoff;
    i64 rank = 0;

    INLINE Spectrum(const Workspace& work, Real rtol) {
        for (Index j = 0; j < work.n; ++j) {
            const Real value = fabs(work.diagonal[j]);
            largest = larger(largest, value), smallest = j == 0 ? value : smaller(smallest, value);
        }
        cutoff = largest * rtol;
        for (Index j = 0; j < work.n; ++j) rank += fabs(work.diagonal[j]) > cutoff;
    }

    INLINE Real condition() const { return (smallest == 0 ? 1 : largest) / smallest; }
};

// Writes U diag(1 / s) V^H, with the weights 1 / s on the diagonal.
INLINE void write_inverse(const Member& member, const Workspace& work, Scale scale, Real poison) {
    for_share(0, work.left.rows, [&](Index i) {
        for (Index k = 0; k < work.n; ++k) {
            Scalar sum{};
            for (Index j = 0; j < work.n; ++j) {
                const Scalar factor = work.left.column(j)[i] * work.diagonal[j];
                sum = multiply_add(factor, conjugate(work.right.column(j)[k]), sum);
            }
            member.write(LEFT, i, k, scale.times(sum) + scalar(poison, poison));
        }
    });
}
