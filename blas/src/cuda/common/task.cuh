// The operands of a kernel, as arguments.rs passes them. Each kernel's Arguments has a Task.
//
// Parameters: the number of SLOTS, and a constant with the slot of each operand, such as A; the
// element types Out of slot 0 and In of slot 1; for each slot, whether its columns run along memory
// (BY_COLUMNS) and whether it stands for its CONJUGATES; the DEPTH of the batch; Index.

struct Strides {
    i64 row, column;
};

// The first matrix of an operand. It is all zeros if the operand is absent.
struct Operand {
    void* origin;
    Strides strides;
    u64 rows, columns;
};

struct Task {
    Operand operands[SLOTS];
    // The number of matrices in each operand.
    u64 count;
    LoopNest<SLOTS> batch;

    INLINE bool has(int slot) const { return operands[slot].rows != 0; }
    INLINE u64 rows(int slot) const { return operands[slot].rows; }
    INLINE u64 columns(int slot) const { return operands[slot].columns; }
    INLINE const Strides& strides(int slot) const { return operands[slot].strides; }

    // How far the loops of the batch have moved a slot by the time they reach `matrix`.
    INLINE i64 offset(int slot, Index matrix) const {
        return batch.offsets<DEPTH>(matrix).of[slot];
    }

    template <typename T, int SLOT>
    INLINE T* entry(Index matrix, i64 row = 0, i64 column = 0) const {
        return static_cast<T*>(operands[SLOT].origin) + offset(SLOT, matrix) +
               row * strides(SLOT).row + column * strides(SLOT).column;
    }
};

// A scalar of a task, which has the widest type whatever the kernel's.
struct WideScalar {
    f64 re, im;
};

// The scalars of out = alpha result + beta out.
struct Blend {
    WideScalar alpha, beta;

    INLINE bool reads_output() const { return beta.re != 0 || beta.im != 0; }

    // `old` is zero if it was not read.
    INLINE Scalar operator()(Scalar result, Scalar old) const {
        return times(nearest(alpha), result) + times(nearest(beta), old);
    }
};

// True if an entry is in the part of its matrix that the Uplo names.
template <int UPLO, typename T>
INLINE bool is_in(T row, T column) {
    return UPLO == WHOLE || (UPLO == LOWER ? column <= row : row <= column);
}
