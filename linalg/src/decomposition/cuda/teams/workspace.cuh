// The arguments of a launch, and the shared memory in which a team works on one tall matrix.
//
// Parameters: TEAM, the threads of a matrix.

// Where each part of a team's memory starts, in Scalars. The left matrix comes first.
struct Places {
    u64 right, cholesky, product, taus, reals, end;
};

struct Arguments {
    Operands operands;
    Places places;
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
        : n(arguments.operands.columns),
          left{memory, Index(arguments.operands.rows), Index(arguments.operands.left_columns)},
          right{memory + arguments.places.right, n, Index(arguments.operands.right_columns)},
          cholesky{memory + arguments.places.cholesky, n, n},
          product(memory + arguments.places.product),
          taus(memory + arguments.places.taus),
          steps(reinterpret_cast<u32*>(memory + arguments.places.reals)),
          diagonal(reinterpret_cast<Real*>(memory + arguments.places.reals) + 2),
          off_diagonal(diagonal + n),
          rotations(off_diagonal + n + 1) {}
};
