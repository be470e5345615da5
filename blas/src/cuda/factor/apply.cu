// Takes columns through the steps of a small matrix: row exchanges, substitution, and products with
// a triangle, a symmetric matrix or Q. The matrix is in shared memory, and each thread has a column
// in its registers.
//
// A block has a GROUP of matrices with all their columns, or a tile of the columns of one.
//
// Parameters: the N rows and K columns of a, and its UPLO that is used; the COLUMNS of a block's
// matrix; for each of the STEP_COUNT steps, its kind (STEPS), and for a triangle its TRIANGLES and
// DIAGS; IS_HERMITIAN for SYMM, and IS_Q_ADJOINT for ORMQR; whether a smaller square matrix
// IS_PADDED to N rows.

struct Arguments {
    Task task;
    Blend blend;
};

using Factors = SharedMatrices<Scalar, A, N, K, UPLO>;
constexpr int FIRST_STEP = STEPS[0], LAST_STEP = STEPS[STEP_COUNT - 1], PITCH = N | 1;

// True if a step divides by the diagonal. No other step of the same launch then reads it.
constexpr bool DIVIDES = (FIRST_STEP == TRSM && DIAGS[0] == STORED) ||
                         (LAST_STEP == TRSM && DIAGS[STEP_COUNT - 1] == STORED);

struct Column {
    const Factors& factors;
    u32 matrix;
    // The reciprocals of the diagonal, or tau.
    const Scalar* weights;
    u32 rows;
    Scalar x[N];

    INLINE Scalar a(int row, int column) const { return factors.staged(matrix, row, column); }

    // Solves with a triangle, or multiplies by it. Each entry that is finished goes into all the
    // others, which are independent of each other.
    template <bool SOLVES, bool LOWER, int DIAG, bool ADJOINT = false>
    INLINE void triangular() {
#pragma unroll
        for (int turn = 0; turn < N; ++turn) {
            const int k = SOLVES == LOWER ? turn : N - 1 - turn;
            if (IS_PADDED && k >= rows) continue;
            const Scalar weight =
                conjugate_if<ADJOINT>(SOLVES && DIAG == STORED ? weights[k] : a(k, k));
            const Scalar old = x[k];
            if (DIAG != UNIT) x[k] = old * weight;
            if (SOLVES && DIAG == STORED) x[k] = x[k] * real_part(a(k, k));
            const Scalar source = SOLVES ? -x[k] : old;
#pragma unroll
            for (int i = LOWER ? k + 1 : 0; i < (LOWER ? N : k); ++i)
                x[i] = multiply_add(ADJOINT ? conjugate(a(k, i)) : a(i, k), source, x[i]);
        }
    }

    template <bool ADJOINT>
    INLINE void reflect() {
#pragma unroll
        for (int turn = 0; turn < K; ++turn) {
            const int k = ADJOINT ? turn : K - 1 - turn;
            Scalar sum = x[k];
#pragma unroll
            for (int i = k + 1; i < N; ++i) sum = multiply_add(conjugate(a(i, k)), x[i], sum);
            sum = -(conjugate_if<ADJOINT>(weights[k]) * sum);
            x[k] = x[k] + sum;
#pragma unroll
            for (int i = k + 1; i < N; ++i) x[i] = multiply_add(a(i, k), sum, x[i]);
        }
    }

    template <bool HERMITIAN>
    INLINE Scalar symm_row(int i) const {
        Scalar sum{};
#pragma unroll
        for (int k = 0; k < N; ++k) {
            const Scalar stored = a(larger(i, k), smaller(i, k));
            const Scalar mirrored = k == i ? scalar(real_part(stored)) : conjugate(stored);
            sum = multiply_add(HERMITIAN && k >= i ? mirrored : stored, x[k], sum);
        }
        return sum;
    }
};

// Exchanges rows in shared memory, since registers cannot be chosen at run time.
template <bool BACKWARDS, typename Entry>
INLINE void swap_rows(const u32* pivots, u32 rows, const Entry& entry) {
    bool is_spoiled = false;
    for (u32 turn = 0; turn < rows; ++turn) {
        const u32 row = BACKWARDS ? rows - 1 - turn : turn, other = smaller(pivots[row], rows - 1);
        is_spoiled |= pivots[row] >= rows;
        const Scalar old = entry(row);
        entry(row) = entry(other);
        entry(other) = old;
    }
    for (u32 row = 0; row < rows && is_spoiled; ++row) entry(row) = not_a_number();
}

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const u32 tiles = ceil_div(task.columns(TO), COLUMNS);
    const Index first = Index(blockIdx.x / tiles) * GROUP;
    const i64 left = i64(blockIdx.x % tiles) * COLUMNS;
    const u32 columns = smaller<u64>(COLUMNS, task.columns(TO) - left);
    const u32 rows = IS_PADDED ? task.rows(A) : N, steps = IS_PADDED ? rows : K;
    const Factors a{task, shared_memory<Scalar>(), first, rows, steps};
    const SharedMatrices<Scalar, FROM, N, COLUMNS> from{task, a.end(), first, rows, columns, left};
    const SharedMatrices<Scalar, TO, N, COLUMNS> to{task, a.end(), first, rows, columns, left};
    Scalar* const weights = from.end();
    u32* const pivots = reinterpret_cast<u32*>(weights + GROUP * PITCH);
    load_both(a, from);
    __syncthreads();

    for (u32 i = threadIdx.x; i < a.count() * steps; i += THREADS) {
        const u32 matrix = i / K, k = i % K, slot = matrix * PITCH + k;
        if (FIRST_STEP == LASWP || LAST_STEP == LASWP)
            pivots[slot] = *task.entry<u32, PIVOTS>(first + matrix, k);
        if (FIRST_STEP == ORMQR)
            weights[slot] =
                conjugate_if<CONJUGATES[TAU]>(*task.entry<Scalar, TAU>(first + matrix, k));
        if (DIVIDES) {
            // A subnormal pivot has no reciprocal, and a huge one an inexact one. So it is scaled,
            // and its scale takes its place.
            Scalar& pivot = a.staged(matrix, k, k);
            const Real scale = divisor_scale(pivot);
            weights[slot] = reciprocal(pivot * scale);
            pivot = scalar(scale);
        }
    }
    __syncthreads();

    const u32 matrix = threadIdx.x / COLUMNS;
    const auto entry = [&](int row) -> Scalar& {
        return from.staged(matrix, row, threadIdx.x % COLUMNS);
    };
    if (matrix < a.count()) {
        Column column{a, matrix, weights + matrix * PITCH, rows};
        if (FIRST_STEP == LASWP) swap_rows<false>(pivots + matrix * PITCH, rows, entry);
#pragma unroll
        for (int i = 0; i < N; ++i) column.x[i] = entry(i);
        unrolled<STEP_COUNT>([&](auto step) {
            constexpr int I = step.VALUE, STEP = STEPS[I];
            if constexpr (STEP == TRSM || STEP == TRMM)
                column.triangular<STEP == TRSM, TRIANGLES[I] == LOWER, DIAGS[I]>();
            if constexpr (STEP == TRSM_ADJOINT) column.triangular<true, false, STORED, true>();
            if constexpr (STEP == ORMQR) column.reflect<IS_Q_ADJOINT>();
        });
#pragma unroll
        for (int i = 0; i < N; ++i)
            entry(i) = LAST_STEP == SYMM ? column.symm_row<IS_HERMITIAN>(i) : column.x[i];
        if (LAST_STEP == LASWP) swap_rows<true>(pivots + matrix * PITCH, rows, entry);
    }
    __syncthreads();
    to.store<true>(args.blend);
}
