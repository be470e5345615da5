// The caller's arrays, and the thresholds of the algorithms.
//
// Parameters: the numbers of the operands; DEPTH, the loops over the batch; the GOAL; IS_HERMITIAN,
// HAS_VECTORS and HAS_B; the LIMITS and the counts that tuning.rs explains.

constexpr Real EPSILON = LIMITS[0], LEAST = LIMITS[1], NEGLIGIBLE_SQUARE = LIMITS[2],
               SCALED_SIZE = LIMITS[3], PIVOT_SHARE = LIMITS[4];
// The joint of a bidiagonal merge cannot be deflated, so it is raised to this share of the
// tolerance.
constexpr f64 LEAST_JOINT = 0x1p-52;
constexpr int SIDES = IS_HERMITIAN ? 1 : 2;

struct Operands {
    void* origins[OPERANDS];
    // For each operand, the strides down a column and from one column to the next.
    i64 strides[OPERANDS][2];
    // The launch takes `count` matrices from `first` on.
    u64 first, count;
    u64 rows, columns, left_columns, right_columns;
    u64 is_adjoint[OPERANDS];
    f64 rtol;
    LoopNest<OPERANDS> batch;
};

// The operands of one member of the batch.
struct Member {
    const Operands& operands;
    Offsets<OPERANDS> offsets;

    // Members past the end of the launch repeat its last one.
    INLINE Member(const Operands& operands, u64 number)
        : operands(operands),
          offsets(operands.batch.offsets<DEPTH>(operands.first +
                                                smaller(number, operands.count - 1))) {}

    template <typename T = Scalar>
    INLINE T& at(int operand, Index row, Index column) const {
        const i64* const strides = operands.strides[operand];
        const i64 offset = offsets.of[operand] + i64(row) * strides[0] + i64(column) * strides[1];
        return static_cast<T*>(operands.origins[operand])[offset];
    }

    // An entry of an input, or of its adjoint if it is wide. Of a Hermitian one it reads only the
    // lower triangle.
    INLINE Scalar read(int operand, Index row, Index column) const {
        const bool is_mirrored = IS_HERMITIAN && row < column;
        const Scalar entry = at(operand, is_mirrored ? column : row, is_mirrored ? row : column);
        if (IS_HERMITIAN && row == column) return scalar(real_part(entry));
        return is_mirrored || operands.is_adjoint[operand] ? conjugate(entry) : entry;
    }

    INLINE void write(int operand, Index row, Index column, Scalar entry) const {
        at(operand, row, column) = operands.is_adjoint[operand] ? conjugate(entry) : entry;
    }
};

// The phase that makes a vector's `pivot` real and positive.
INLINE Scalar phase_for(Scalar pivot) {
    return IS_COMPLEX ? conjugate(pivot) * (1 / sqrt(norm_sqr(pivot)))
                      : scalar(real_part(pivot) < 0 ? -1 : 1);
}

// H = I - tau v v^H, as in LAPACK, whose adjoint takes a vector to `beta` times its first unit
// vector. The entries of v after its leading 1 are those of that vector times `factor`.
struct Reflector {
    Scalar tau{}, factor{};
    Real beta;

    // The vector starts with `alpha`, and the squares of its other entries add up to `below`.
    INLINE Reflector(Scalar alpha, Real below) : beta(real_part(alpha)) {
        const Real rest = below + imaginary_part(alpha) * imaginary_part(alpha);
        if (rest < NEGLIGIBLE_SQUARE) return;
        // The sign avoids cancellation in the difference.
        beta = sqrt(beta * beta + rest) * (beta < 0 ? 1 : -1);
        const Scalar difference = alpha - scalar(beta);
        tau = difference * (-1 / beta), factor = reciprocal(difference);
    }
};
