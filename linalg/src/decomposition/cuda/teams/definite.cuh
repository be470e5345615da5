// Turns A x = lambda B x into the eigenproblem of L^-1 A L^-H, where B = L L^H, and turns its
// vectors back.
//
// L has the reciprocals of its diagonal. Each function ends in a barrier.

// Replaces the lower triangle of B by L. Returns false if B is not positive definite.
INLINE bool factorize(const Matrix& l) {
    bool is_definite = true;
    for (Index j = 0; j < l.columns; ++j) {
        Scalar* const column = l.column(j);
        for_share(j, l.rows, [&](Index i) {
            Scalar sum = column[i];
            for (Index k = 0; k < j; ++k)
                sum = multiply_add(-l.column(k)[i], conjugate(l.column(k)[j]), sum);
            column[i] = sum;
        });
        Team::barrier();
        const Real pivot = real_part(column[j]), inverse = pivot > LEAST ? 1 / sqrt(pivot) : 0;
        is_definite &= pivot > LEAST;
        Team::barrier();
        for_share(j, l.rows,
                  [&](Index i) { column[i] = i == j ? scalar(inverse) : column[i] * inverse; });
        Team::barrier();
    }
    return is_definite;
}

// Multiplies the vector whose entries are `step` apart by the inverse of L, or of its conjugate. It
// has no barrier.
template <bool CONJUGATE>
INLINE void forward_substitute(const Matrix& l, Scalar* x, Index step) {
    for (Index i = 0; i < l.rows; ++i) {
        Scalar sum = x[i * step];
        for (Index k = 0; k < i; ++k)
            sum = multiply_add(-conjugate_if<CONJUGATE>(l.column(k)[i]), x[k * step], sum);
        x[i * step] = sum * real_part(l.column(i)[i]);
    }
}

INLINE void standardize(const Matrix& l, const Matrix& a) {
    for_share(0, a.rows, [&](Index i) { forward_substitute<true>(l, a.entries + i, a.pitch()); });
    Team::barrier();
    for_share(0, a.columns, [&](Index j) { forward_substitute<false>(l, a.column(j), 1); });
    Team::barrier();
}

// Multiplies the vectors by L^-H.
INLINE void back_substitute(const Matrix& l, const Matrix& vectors) {
    for_share(0, vectors.columns, [&](Index j) {
        Scalar* const x = vectors.column(j);
        for (Index i = l.rows; i-- > 0;) {
            Scalar sum = x[i];
            for (Index k = i + 1; k < l.rows; ++k)
                sum = multiply_add(-conjugate(l.column(i)[k]), x[k], sum);
            x[i] = sum * real_part(l.column(i)[i]);
        }
    });
    Team::barrier();
}
