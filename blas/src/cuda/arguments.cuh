// The arguments of every kernel: a Task, as in plan/task.rs.
//
// Parameters: the element types Out of operand 0 and In of operand 1; for each operand, whether its
// columns run along memory (BY_COLUMNS) and whether it stands for its CONJUGATES; the DEPTH of the
// batch; Index.

struct Strides {
    i64 row, column;
};

struct Arguments {
    void* origins[4];
    Strides strides[4];
    // The shape of operand 0, and the columns of operand 1.
    u64 m, n, k;
    u64 count;
    Complex<f64> factors[2];
    // Each kernel that has a use for these says which.
    u64 offset, parts, part;
    void* table;
    LoopNest<4> batch;

    INLINE Scalar alpha() const { return scalar(factors[0].re, factors[0].im); }
    INLINE Scalar beta() const { return scalar(factors[1].re, factors[1].im); }
    INLINE bool reads_output() const { return factors[1].re != 0 || factors[1].im != 0; }

    template <typename T, int OPERAND>
    INLINE T* entry(Index matrix, i64 row = 0, i64 column = 0) const {
        return static_cast<T*>(origins[OPERAND]) + batch.offsets<DEPTH>(matrix).of[OPERAND] +
               row * strides[OPERAND].row + column * strides[OPERAND].column;
    }

    // alpha value + beta old, where `old` is zero if it was not read.
    INLINE Scalar blend(Scalar value, Scalar old) const {
        return times(alpha(), value) + times(beta(), old);
    }
};

// The entries of a matrix that a kernel reads or writes.
enum Part { WHOLE, LOWER, UPPER };

template <int PART, typename T>
INLINE bool is_in(T row, T column) {
    return PART == WHOLE || (PART == LOWER ? column <= row : row <= column);
}
