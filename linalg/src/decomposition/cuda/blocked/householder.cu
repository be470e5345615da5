// The steps within a panel of Householder's reductions, as in ../../blocked/householder.rs.
//
// The matrix is A - L R^H. Side 0 is that matrix, with the factor L, and side 1 is its adjoint,
// with the factor R. The adjoint has a stored copy of its own, so that the steps on both sides read
// down columns. A Hermitian matrix is its own copy, and has steps only on side 0.
//
// A step applies one reflector in three stages, of which the last makes the next reflector. If
// IS_ALONE, one block takes a matrix through all steps of a panel. Otherwise a step is two
// launches.

struct Arguments {
    Stack<Scalar> stored[2], factors[2];
    // The products of a reflector's vector with each column of the matrix, and then of the factor.
    Stack<Scalar> products;
    // The taus of each side, and the diagonal and the off-diagonal, as two columns each.
    Stack<Scalar> taus;
    Stack<f64> diagonals;
    // A zero for each matrix.
    u32* counters;
    u32 rows, columns;
    // The steps of this launch, and the first of their panel.
    int first_step, end_step, panel;
    // The blocks of each matrix.
    u32 blocks;
    u32 stage, padding;
};

// The lanes that share a column of a product, and a row of an update.
constexpr int COLUMN_LANES = IS_ALONE ? 8 : WARP, ROW_LANES = 4;

struct Step {
    const Arguments& args;
    u32 matrix;
    int number, side, other;
    // The vector has the rows from `first` to before `end`, and its product those from `next` on.
    u32 first, end, next, next_end;
    // The columns that the factors have so far.
    u32 count;

    // The step before the first only makes a reflector.
    INLINE Step(const Arguments& args, u32 matrix, int number)
        : args(args), matrix(matrix), number(number) {
        side = IS_HERMITIAN ? 0 : number & 1, other = 1 - side;
        first = IS_HERMITIAN ? number + 1 : (number + 1) / 2;
        next = IS_HERMITIAN ? first : (number + 2) / 2;
        end = side ? args.columns : args.rows, next_end = side ? args.rows : args.columns;
        count = (number - args.panel) * (IS_HERMITIAN ? 2 : 1);
    }

    // A choice between two copies keeps the arguments out of local memory.
    static INLINE Stack<Scalar> pick(const Stack<Scalar> (&both)[2], int side) {
        return side ? both[1] : both[0];
    }
    INLINE Scalar* stored(int of, u32 j) const { return pick(args.stored, of).column(matrix, j); }
    INLINE Scalar* factor(int of, u32 j) const { return pick(args.factors, of).column(matrix, j); }

    INLINE u32 own_column() const { return IS_HERMITIAN ? number : number / 2; }
    INLINE const Scalar* vector() const { return stored(side, own_column()); }
    INLINE Scalar tau() const { return args.taus.column(matrix, side)[own_column()]; }

    // The adjoints of the stored matrix and of the factor, times the vector.
    INLINE void multiply(u32 block, u32 blocks) const {
        const u32 columns = next_end - next, lane = threadIdx.x % COLUMN_LANES;
        const Scalar* const x = vector();
        for (u32 start = block * (THREADS / COLUMN_LANES); start < columns + count;
             start += blocks * (THREADS / COLUMN_LANES)) {
            const u32 j = start + threadIdx.x / COLUMN_LANES;
            const Scalar* const column =
                j < columns ? stored(side, next + j) : factor(side, j - columns);
            Scalar sum{};
            if (j < columns + count) sum = dot(column, x, lane);
            sum = warp_sum_descending(sum, 1, COLUMN_LANES);
            if (lane == 0 && j < columns + count) args.products.column(matrix, 0)[next + j] = sum;
        }
    }

    // This lane's part of column^H x. Its loads start at whole sectors, several at a time.
    INLINE Scalar dot(const Scalar* column, const Scalar* x, u32 lane) const {
        constexpr int LOADS = 64 / sizeof(Scalar);
        Scalar sum{};
        for (u32 start = first / 8 * 8 + lane; start < end; start += LOADS * COLUMN_LANES) {
            Scalar entries[LOADS], weights[LOADS], run{};
#pragma unroll
            for (int at = 0; at < LOADS; ++at) {
                const u32 i = start + at * COLUMN_LANES;
                const bool exists = i >= first && i < end;
                entries[at] = exists ? column[i] : Scalar{}, weights[at] = exists ? x[i] : Scalar{};
            }
#pragma unroll
            for (int at = 0; at < LOADS; ++at)
                run = multiply_add(conjugate(entries[at]), weights[at], run);
            sum = sum + run;
        }
        return sum;
    }

    // Subtracts the factors' terms from the product, and from the next column of the other side.
    INLINE void update(u32 block, u32 blocks) const {
        constexpr int WARP_ROWS = WARP / ROW_LANES;
        const u32 part = threadIdx.x % WARP / WARP_ROWS;
        const Scalar* const products = args.products.column(matrix, 0);
        Scalar* const column = stored(other, first);
        for (u32 start = next + block * (THREADS / ROW_LANES); start < next_end;
             start += blocks * (THREADS / ROW_LANES)) {
            const u32 own = start + threadIdx.x / WARP * WARP_ROWS + threadIdx.x % WARP_ROWS;
            const u32 i = smaller(own, next_end - 1);
            const bool writes = part == 0 && own == i;
            Scalar y = writes ? products[i] : Scalar{}, z = writes ? column[i] : Scalar{};
#pragma unroll
            for (u32 j = 0; j < 2 * PANEL_STEPS; j += ROW_LANES) {
                if (j + part >= count) continue;
                const Scalar entry = -factor(other, j + part)[i];
                y = multiply_add(entry, products[next_end + j + part], y);
                z = multiply_add(entry, conjugate(factor(side, j + part)[first]), z);
            }
            y = warp_sum_descending(y, WARP_ROWS), z = warp_sum_descending(z, WARP_ROWS);
            if (!writes) continue;
            // A Hermitian product still lacks a multiple of the vector.
            y = y * tau();
            factor(other, count)[i] = y, column[i] = z - y;
        }
    }

    // Completes the new columns of the factors.
    INLINE void extend_factors(Block& block) const {
        const Scalar* const v = vector();
        if constexpr (!IS_HERMITIAN) {
            for (u32 i = first + threadIdx.x; i < end; i += THREADS) factor(side, count)[i] = v[i];
        } else {
            // w = p - tau (p^H v) v / 2, and A -= v w^H + w v^H
            Scalar *const w = factor(1, count), *const column = stored(0, first), sum{};
            const Scalar leading = w[first], half_tau = tau() * Real(-0.5);
            for (u32 i = first + threadIdx.x; i < end; i += THREADS)
                sum = multiply_add(conjugate(w[i]), v[i], sum);
            const Scalar multiple = half_tau * block_sum(block, sum);
            const Scalar weight = -multiple - conjugate(leading + multiple);
            for (u32 i = first + threadIdx.x; i < end; i += THREADS) {
                const Scalar own_v = v[i], own_w = multiply_add(own_v, multiple, w[i]);
                column[i] = multiply_add(own_v, weight, column[i]);
                factor(0, count)[i] = factor(1, count + 1)[i] = own_v;
                factor(0, count + 1)[i] = w[i] = own_w;
            }
            __syncthreads();
        }
    }

    // Replaces the next column by its reflector.
    INLINE void reflect(Block& block) const {
        const u32 top = IS_HERMITIAN ? first + 1 : next, of = IS_HERMITIAN ? 0 : other;
        Scalar* const x = stored(other, first);
        if (IS_HERMITIAN && threadIdx.x == 0)
            args.diagonals.column(matrix, 0)[first] = real_part(x[first]);
        if (top == next_end) return;
        const Scalar alpha = x[top];
        Real below = 0;
        for (u32 i = top + 1 + threadIdx.x; i < next_end; i += THREADS) below += norm_sqr(x[i]);
        const Reflector reflector(alpha, block_sum(block, below));
        for (u32 i = top + 1 + threadIdx.x; i < next_end; i += THREADS)
            x[i] = x[i] * reflector.factor;
        if (threadIdx.x > 0) return;
        x[top] = scalar(1), args.taus.column(matrix, of)[first] = reflector.tau;
        args.diagonals.column(matrix, IS_HERMITIAN ? 1 : of)[first] = reflector.beta;
    }
};

KERNEL(const Arguments args) {
    const u32 matrix = blockIdx.x / args.blocks, own = blockIdx.x % args.blocks;
    Block block{shared_memory<u8>() + 16};
    wait_for_previous_kernel();
    for (int number = args.first_step; number < args.end_step; ++number) {
        const Step step(args, matrix, number);
        if (number >= 0) {
            // Every second step runs backwards, and so starts on what is still in L2.
            if (IS_ALONE || args.stage == MULTIPLY)
                step.multiply(number / SIDES % 2 ? args.blocks - 1 - own : own, args.blocks);
            if (!IS_ALONE && args.stage == MULTIPLY) return;
            __syncthreads();
            step.update(own, args.blocks);
            if (IS_ALONE) __syncthreads();
            if (!IS_ALONE &&
                !is_last_block(args.counters + matrix, args.blocks, *shared_memory<bool>()))
                return;
            step.extend_factors(block);
        }
        step.reflect(block);
        __syncthreads();
    }
}
