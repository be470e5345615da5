// Small products, a group of them in each block.
//
// Their speed is that of memory, so all threads move the whole group between global and shared
// memory with coalesced accesses. In between, a team of threads multiplies each product.
//
// Parameters: M, N, K; the TILE_ROWS and TILE_COLUMNS of a thread; products in a GROUP; WIDTHS,
// the entries in one access to each dense operand, or 0 for one with any strides.

constexpr int TEAM_ROWS = (M + TILE_ROWS - 1) / TILE_ROWS,
              TEAM_COLUMNS = (N + TILE_COLUMNS - 1) / TILE_COLUMNS;
constexpr int TEAM = TEAM_ROWS * TEAM_COLUMNS;

// One operand's matrices for this block. Their entries are numbered in the order of memory.
template <int OPERAND, int ROWS, int COLUMNS>
struct Group {
    static constexpr int ENTRIES = ROWS * COLUMNS;
    static constexpr bool DENSE = WIDTHS[OPERAND] > 0, TRANSPOSED = BY_COLUMNS[OPERAND];
    static constexpr int WIDTH = DENSE ? WIDTHS[OPERAND] : 1;
    static constexpr int STEPS = (GROUP * ENTRIES / WIDTH + THREADS - 1) / THREADS;
    // Odd distances keep rows, and matrices, in different banks.
    static constexpr int PITCH = COLUMNS | 1, PADDED = (ROWS * PITCH) | 1;
    using Chunk = Vector<Real, WIDTH>;

    const Arguments& args;
    Real* shared;
    // How many matrices the block has: GROUP, but for the last block.
    u32 count;

    INLINE static u32 row(u32 entry) {
        return TRANSPOSED ? entry % ROWS : entry % ENTRIES / COLUMNS;
    }
    INLINE static u32 column(u32 entry) {
        return TRANSPOSED ? entry % ENTRIES / ROWS : entry % COLUMNS;
    }
    INLINE static u32 first_entry(int step) { return (step * THREADS + threadIdx.x) * WIDTH; }

    INLINE Real& staged(u32 matrix, u32 row, u32 column) const {
        return shared[matrix * PADDED + row * PITCH + column];
    }
    INLINE Real& staged(u32 entry) const {
        return staged(entry / ENTRIES, row(entry), column(entry));
    }

    INLINE Real* global(u32 entry) const {
        const Index first = Index(blockIdx.x) * GROUP;
        if (DENSE) return args.origins[OPERAND] + u64(first) * ENTRIES + entry;
        return args.entry<OPERAND>(first + entry / ENTRIES, row(entry), column(entry));
    }

    INLINE Chunk read(u32 entry) const {
        if (entry + WIDTH <= count * ENTRIES) return *reinterpret_cast<const Chunk*>(global(entry));
        Chunk ragged{};
#pragma unroll
        for (int i = 0; i < WIDTH - 1 && ENTRIES % WIDTH != 0; ++i) {
            if (entry + i < count * ENTRIES) ragged.at[i] = *global(entry + i);
        }
        return ragged;
    }

    INLINE void write(u32 entry, Chunk chunk) const {
        if (entry + WIDTH <= count * ENTRIES) {
            *reinterpret_cast<Chunk*>(global(entry)) = chunk;
            return;
        }
#pragma unroll
        for (int i = 0; i < WIDTH - 1 && ENTRIES % WIDTH != 0; ++i) {
            if (entry + i < count * ENTRIES) *global(entry + i) = chunk.at[i];
        }
    }

    INLINE void fetch(Chunk (&chunks)[STEPS]) const {
#pragma unroll
        for (int step = 0; step < STEPS; ++step) chunks[step] = read(first_entry(step));
    }

    INLINE void stage(const Chunk (&chunks)[STEPS]) const {
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            if (first_entry(step) >= GROUP * ENTRIES) break;
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) staged(first_entry(step) + i) = chunks[step].at[i];
        }
    }

    // Writes alpha times the staged matrices, plus beta times the old ones.
    INLINE void blend_out() const {
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            const u32 entry = first_entry(step);
            if (entry >= count * ENTRIES) break;
            Chunk chunk = args.beta != 0 ? read(entry) : Chunk{};
#pragma unroll
            for (int i = 0; i < WIDTH; ++i)
                chunk.at[i] = Real(args.alpha) * staged(entry + i) + Real(args.beta) * chunk.at[i];
            write(entry, chunk);
        }
    }
};

using GroupA = Group<A, M, K>;
using GroupB = Group<B, K, N>;

KERNEL(const Arguments args) {
    const u32 count = u32(smaller<u64>(GROUP, args.count - u64(blockIdx.x) * GROUP));
    const GroupA a{args, shared_memory<Real>(), count};
    const GroupB b{args, a.shared + GROUP * GroupA::PADDED, count};
    // Takes the place of the factors once they have been used.
    const Group<C, M, N> c{args, a.shared, count};

    GroupA::Chunk chunks_of_a[GroupA::STEPS];
    GroupB::Chunk chunks_of_b[GroupB::STEPS];
    a.fetch(chunks_of_a);
    b.fetch(chunks_of_b);
    a.stage(chunks_of_a);
    b.stage(chunks_of_b);
    __syncthreads();

    // The rows and columns of a team's members interleave. Those past the edge repeat the last.
    const u32 matrix = threadIdx.x / TEAM;
    const auto row = [](int i) { return threadIdx.x % TEAM / TEAM_COLUMNS + i * TEAM_ROWS; };
    const auto column = [](int j) { return threadIdx.x % TEAM_COLUMNS + j * TEAM_COLUMNS; };
    Real sums[TILE_ROWS][TILE_COLUMNS] = {};
    if (matrix < count) {
#pragma unroll 8
        for (int k = 0; k < K; ++k) {
#pragma unroll
            for (int i = 0; i < TILE_ROWS; ++i) {
#pragma unroll
                for (int j = 0; j < TILE_COLUMNS; ++j) {
                    sums[i][j] += a.staged(matrix, smaller<u32>(row(i), M - 1), k) *
                                  b.staged(matrix, k, smaller<u32>(column(j), N - 1));
                }
            }
        }
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) {
#pragma unroll
        for (int j = 0; j < TILE_COLUMNS; ++j) {
            if (matrix < GROUP && row(i) < M && column(j) < N)
                c.staged(matrix, row(i), column(j)) = sums[i][j];
        }
    }
    __syncthreads();
    c.blend_out();
}
