// A team's memory. The algorithms are those of ../../schur/, which explains them.
//
// Every thread of a team computes the same scalars, and so takes the same branches.
//
// Parameters: whether its memory IS_IN_SHARED; the counts of tuning.rs.

struct Arguments {
    Operands operands;
    // The complex numbers of each matrix's memory, and that memory unless it IS_IN_SHARED.
    u64 size;
    Complex<Real>* workspace;
};

using Value = Complex<Real>;

INLINE Value as_value(Scalar x) {
    return {real_part(x), imaginary_part(x)};
}

template <typename T>
INLINE Real largest_part(T x) {
    return larger(fabs(real_part(x)), fabs(imaginary_part(x)));
}

INLINE Real square_of(Value x) {
    return x.re * x.re + x.im * x.im;
}

// 1 / x, even if its square is out of range.
INLINE Value inverse_of(Value x) {
    const Real shrink = 1 / power_of_two(largest_part(x));
    return conjugate(x * shrink) * (1 / square_of(x * shrink)) * shrink;
}

// It is stored by columns. Their odd pitch lets threads take a row or a column each without bank
// conflicts.
struct Square {
    Scalar* entries;
    Index n;

    INLINE Scalar& operator()(Index i, Index j) const { return entries[j * (n | 1) + i]; }
    INLINE bool is_coupled(Index i) const {
        return i > 0 && i < n && l1_norm((*this)(i, i - 1)) > 0;
    }
};

struct Workspace {
    Index n;
    // The values, a vector of T, and that vector of the matrix.
    Value *values, *x, *vector;
    // For each index of the balanced matrix: its factor, and its index in the caller's.
    Real* factors;
    u32* rows;
    Square t, z;

    INLINE Workspace(Index n, Value* memory)
        : n(n),
          values(memory),
          x(memory + n),
          vector(memory + 2 * n),
          factors(reinterpret_cast<Real*>(memory + 3 * n)),
          rows(reinterpret_cast<u32*>(factors + n)),
          t{reinterpret_cast<Scalar*>(memory + 4 * n), n},
          z{t.entries + n * (n | 1), n} {}
};
