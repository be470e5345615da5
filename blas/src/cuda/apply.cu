// Takes columns through the steps of a small matrix. The matrix is in shared memory, and each
// thread has a column in its registers.
//
// A block has a GROUP of matrices with all their columns, or a tile of the columns of one.
//
// Parameters: the N rows and K columns of a, and its PART that is used; the COLUMNS of a block's
// matrix; for each of the STEP_COUNT steps, its kind (STEPS) and its options: TRIANGLES, WEIGHTS
// and FLAGS.

constexpr int TO = 0, A = 1, EXTRA = 2, FROM = 3;

enum Step { SWAP, SOLVE, SOLVE_ADJOINT, MULTIPLY, MIRROR, REFLECT };
enum Weights { STORED, UNIT, INVERTED };

using Factors = Group<Scalar, A, N, K, PART>;
constexpr int FIRST_STEP = STEPS[0], LAST_STEP = STEPS[STEP_COUNT - 1], PITCH = N | 1;

// Whether a step divides by the diagonal. No other step of the same launch then reads it.
constexpr bool DIVIDES = (FIRST_STEP == SOLVE && WEIGHTS[0] == STORED) ||
                         (LAST_STEP == SOLVE && WEIGHTS[STEP_COUNT - 1] == STORED);

struct Column {
    const Factors& factors;
    u32 matrix;
    // The reciprocals of the diagonal, or tau.
    const Scalar* weights;
    Scalar x[N];

    INLINE Scalar a(int row, int column) const { return factors.staged(matrix, row, column); }

    // Each entry that is finished goes into all the others, which are independent of each other.
    template <bool SOLVES, bool LOWER, int WEIGHTS, bool ADJOINT = false>
    INLINE void triangular() {
#pragma unroll
        for (int turn = 0; turn < N; ++turn) {
            const int k = SOLVES == LOWER ? turn : N - 1 - turn;
            const Scalar weight =
                conjugate_if<ADJOINT>(SOLVES && WEIGHTS == STORED ? weights[k] : a(k, k));
            const Scalar old = x[k];
            if (WEIGHTS != UNIT) x[k] = old * weight;
            if (SOLVES && WEIGHTS == STORED) x[k] = x[k] * real_part(a(k, k));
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
    INLINE Scalar mirrored_row(int i) const {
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

// In shared memory, where rows can be named at run time.
template <bool BACKWARDS, typename Entry>
INLINE void swap_rows(const u32* pivots, const Entry& entry) {
    bool is_spoiled = false;
    for (int turn = 0; turn < N; ++turn) {
        const u32 row = BACKWARDS ? N - 1 - turn : turn, other = smaller<u32>(pivots[row], N - 1);
        is_spoiled |= pivots[row] >= N;
        const Scalar old = entry(row);
        entry(row) = entry(other);
        entry(other) = old;
    }
    for (int row = 0; row < N && is_spoiled; ++row) entry(row) = not_a_number();
}

KERNEL(const Arguments args) {
    const u32 tiles = ceil_div(args.n, COLUMNS);
    const Index first = Index(blockIdx.x / tiles) * GROUP;
    const i64 left = i64(blockIdx.x % tiles) * COLUMNS;
    const u32 columns = smaller<u64>(COLUMNS, args.n - left);
    const Factors a{args, shared_memory<Scalar>(), first};
    const Group<Scalar, FROM, N, COLUMNS> from{args, a.end(), first, N, columns, left};
    const Group<Scalar, TO, N, COLUMNS> to{args, a.end(), first, N, columns, left};
    Scalar* const weights = from.end();
    u32* const pivots = reinterpret_cast<u32*>(weights + GROUP * PITCH);
    load_both(a, from);
    __syncthreads();

    for (u32 i = threadIdx.x; i < a.count() * K; i += THREADS) {
        const u32 matrix = i / K, k = i % K, slot = matrix * PITCH + k;
        if (FIRST_STEP == SWAP || LAST_STEP == SWAP)
            pivots[slot] = *args.entry<u32, EXTRA>(first + matrix, k);
        if (FIRST_STEP == REFLECT)
            weights[slot] =
                conjugate_if<CONJUGATES[EXTRA]>(*args.entry<Scalar, EXTRA>(first + matrix, k));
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
        Column column{a, matrix, weights + matrix * PITCH};
        if (FIRST_STEP == SWAP) swap_rows<false>(pivots + matrix * PITCH, entry);
#pragma unroll
        for (int i = 0; i < N; ++i) column.x[i] = entry(i);
        unrolled<STEP_COUNT>([&](auto step) {
            constexpr int I = step.VALUE, STEP = STEPS[I];
            if constexpr (STEP == SOLVE || STEP == MULTIPLY)
                column.triangular<STEP == SOLVE, TRIANGLES[I] == LOWER, WEIGHTS[I]>();
            if constexpr (STEP == SOLVE_ADJOINT) column.triangular<true, false, STORED, true>();
            if constexpr (STEP == REFLECT) column.reflect<FLAGS[I]>();
        });
#pragma unroll
        for (int i = 0; i < N; ++i)
            entry(i) = LAST_STEP == MIRROR ? column.mirrored_row<FLAGS[0]>(i) : column.x[i];
        if (LAST_STEP == SWAP) swap_rows<true>(pivots + matrix * PITCH, entry);
    }
    __syncthreads();
    to.store<true>();
}
