// Products of any size. A block computes a square of one c, in the registers of 16 x 16 threads.
//
// It walks along k a slab at a time. While one slab of a and b is multiplied from shared memory,
// the next is on its way into registers.
//
// Parameters: SIDE of the square, STEPS of k in a slab.

constexpr int TEAM_SIDE = 16, TILE = SIDE / TEAM_SIDE;
constexpr int WIDTH = 16 / sizeof(Real);
constexpr int PER_THREAD = SIDE * STEPS / THREADS;
static_assert(THREADS == TEAM_SIDE * TEAM_SIDE, "a block is a square of threads");

// Which of the square's rows, or columns, a member's number `i` is. They come in whole vectors.
INLINE int owned(int member, int i) {
    return (i / WIDTH * TEAM_SIDE + member) * WIDTH + i % WIDTH;
}

// The rows of a, or the columns of b, that a block needs: its "lines".
template <bool ALONG_K>
struct Slab {
    Real (*shared)[SIDE + WIDTH];
    const Real* origin;
    i64 line_stride, step_stride;
    int lines;
    Real fetched[PER_THREAD];

    // Neighbouring threads take neighbours in memory.
    INLINE static int line(int i) {
        return ALONG_K ? threadIdx.x / STEPS + i * (THREADS / STEPS) : threadIdx.x % SIDE;
    }
    INLINE static int step(int i) {
        return ALONG_K ? threadIdx.x % STEPS : threadIdx.x / SIDE + i * (THREADS / SIDE);
    }

    INLINE void fetch_next(i64 steps_left) {
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) {
            const bool inside = line(i) < lines && step(i) < steps_left;
            fetched[i] = inside ? origin[line(i) * line_stride + step(i) * step_stride] : 0;
        }
        origin += STEPS * step_stride;
    }

    INLINE void stage() const {
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) shared[step(i)][line(i)] = fetched[i];
    }

    INLINE void read(int step, int member, Real (&values)[TILE]) const {
#pragma unroll
        for (int i = 0; i < TILE; i += WIDTH) {
            const auto vector =
                *reinterpret_cast<const Vector<Real, WIDTH>*>(&shared[step][owned(member, i)]);
#pragma unroll
            for (int j = 0; j < WIDTH; ++j) values[i + j] = vector.at[j];
        }
    }
};

KERNEL(const Arguments args) {
    const u32 down = ceil_div(args.m, SIDE), across = ceil_div(args.n, SIDE);
    const Index matrix = blockIdx.x / across / down;
    const i64 top = i64(blockIdx.x / across % down) * SIDE, left = i64(blockIdx.x % across) * SIDE;
    const int rows = int(smaller<u64>(SIDE, args.m - top)),
              columns = int(smaller<u64>(SIDE, args.n - left));
    const int member_row = threadIdx.x / TEAM_SIDE, member_column = threadIdx.x % TEAM_SIDE;

    const auto shared = shared_memory<Real[SIDE + WIDTH]>();
    Slab<!BY_COLUMNS[A]> a{shared, args.entry<A>(matrix, top, 0), args.strides[A].row,
                           args.strides[A].column, rows};
    Slab<BY_COLUMNS[B] != 0> b{shared + STEPS, args.entry<B>(matrix, 0, left),
                               args.strides[B].column, args.strides[B].row, columns};

    Real sums[TILE][TILE] = {};
    a.fetch_next(args.k);
    b.fetch_next(args.k);
    for (i64 steps_left = args.k; steps_left > 0; steps_left -= STEPS) {
        a.stage();
        b.stage();
        __syncthreads();
        a.fetch_next(steps_left - STEPS);
        b.fetch_next(steps_left - STEPS);
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            Real from_a[TILE], from_b[TILE];
            a.read(step, member_row, from_a);
            b.read(step, member_column, from_b);
#pragma unroll
            for (int i = 0; i < TILE * TILE; ++i)
                sums[i / TILE][i % TILE] += from_a[i / TILE] * from_b[i % TILE];
        }
        __syncthreads();
    }

    Real* const corner = args.entry<C>(matrix, top, left);
#pragma unroll
    for (int i = 0; i < TILE * TILE; ++i) {
        const int row = owned(member_row, i / TILE), column = owned(member_column, i % TILE);
        if (row < rows && column < columns) {
            Real& entry = corner[row * args.strides[C].row + column * args.strides[C].column];
            entry = Real(args.alpha) * sums[i / TILE][i % TILE] +
                    (args.beta != 0 ? Real(args.beta) * entry : 0);
        }
    }
}
