// The arguments of a launch, and the memory in which a team works on one tall matrix.
//
// Parameters: the numbers of the operands; DEPTH, the loops over the batch; TEAM, the threads of a
// matrix; the GOAL; IS_HERMITIAN, HAS_VECTORS, HAS_B and IS_IN_SHARED; the LIMITS and the counts
// that tuning.rs explains.

constexpr Real EPSILON = LIMITS[0], LEAST = LIMITS[1], NEGLIGIBLE_SQUARE = LIMITS[2],
               SCALED_SIZE = LIMITS[3], PIVOT_SHARE = LIMITS[4];
constexpr int SIDES = IS_HERMITIAN ? 1 : 2;

// Where each part of a team's memory starts, in Scalars. The left matrix comes first.
struct Places {
    u64 right, cholesky, product, taus, reals, end;
};

struct Arguments {
    void* origins[OPERANDS];
    // For each operand, the strides down a column and from one column to the next.
    i64 strides[OPERANDS][2];
    // The launch takes `count` matrices from `first` on.
    u64 first, count;
    u64 rows, columns, left_columns, right_columns;
    u64 is_adjoint[OPERANDS];
    f64 rtol;
    // The memory of every team, unless that IS_IN_SHARED.
    Scalar* workspace;
    Places places;
    LoopNest<OPERANDS> batch;
};

// The operands of one member of the batch.
struct Member {
    const Arguments& arguments;
    Offsets<OPERANDS> offsets;

    template <typename T = Scalar>
    INLINE T& at(int operand, Index row, Index column) const {
        const i64* const strides = arguments.strides[operand];
        const i64 offset = offsets.of[operand] + i64(row) * strides[0] + i64(column) * strides[1];
        return static_cast<T*>(arguments.origins[operand])[offset];
    }

    INLINE void write(int operand, Index row, Index column, Scalar entry) const {
        at(operand, row, column) = arguments.is_adjoint[operand] ? conjugate(entry) : entry;
    }
};

using Team = ThreadGroup<TEAM, 2 * sizeof(f64)>;

// Calls `body` with this thread's share of the indices from `first` to before `end`.
template <typename Body>
INLINE void for_share(Index first, Index end, const Body& body) {
#pragma unroll 1
    for (Index i = first + Team::rank(); i < end; i += TEAM) body(i);
}

template <typename T>
INLINE T team_sum(Team& team, T value) {
    return team.all_reduce(value, [](T a, T b) { return a + b; });
}

// It is stored by columns. Their odd pitch lets threads take a row or a column each without bank
// conflicts.
struct Matrix {
    Scalar* entries;
    Index rows, columns;

    INLINE Index pitch() const { return rows | 1; }
    INLINE Scalar* column(Index j) const { return entries + j * pitch(); }
};

struct Workspace {
    // The number of values.
    Index n;
    // Each side holds its reflectors, and then its vectors. The left one starts as the matrix.
    Matrix left, right;
    // It holds B, and then its Cholesky factor.
    Matrix cholesky;
    // The product of a Hermitian matrix and a reflector's vector.
    Scalar* product;
    // The n factors of each side's reflectors.
    Scalar* taus;
    // The first step of a sweep, and the one after its last.
    u32* steps;
    // Entry i of the off-diagonal couples rows i - 1 and i, so both of its ends are zero.
    Real *diagonal, *off_diagonal;
    // For each side, n pairs of a cosine and a sine.
    Real* rotations;

    INLINE Workspace(const Arguments& arguments, Scalar* memory)
        : n(arguments.columns),
          left{memory, Index(arguments.rows), Index(arguments.left_columns)},
          right{memory + arguments.places.right, n, Index(arguments.right_columns)},
          cholesky{memory + arguments.places.cholesky, n, n},
          product(memory + arguments.places.product),
          taus(memory + arguments.places.taus),
          steps(reinterpret_cast<u32*>(memory + arguments.places.reals)),
          diagonal(reinterpret_cast<Real*>(memory + arguments.places.reals) + 2),
          off_diagonal(diagonal + n),
          rotations(off_diagonal + n + 1) {}
};
