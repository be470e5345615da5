// Staging: a block's small matrices of one operand, on their way between global and shared memory.
//
// All threads move them together, numbering the entries in the order of memory, so accesses are
// coalesced. Each row in shared memory starts on a multiple of ALIGNMENT entries.
//
// Parameters: the matrices in a block's GROUP; for each slot, the entries in one access if it is
// dense, or else 0 (WIDTHS).

template <typename Stored, int SLOT, int ROWS, int COLUMNS, int UPLO = WHOLE, int ALIGNMENT = 1>
struct SharedMatrices {
    static constexpr int ENTRIES = ROWS * COLUMNS;
    static constexpr bool DENSE = WIDTHS[SLOT] > 0, TRANSPOSED = BY_COLUMNS[SLOT];
    static constexpr int WIDTH = DENSE ? WIDTHS[SLOT] : 1;
    static constexpr int STEPS = ceil_div(GROUP * ENTRIES / WIDTH, THREADS);
    // Odd distances keep rows, and matrices, in different banks.
    static constexpr int PITCH = (ceil_div(COLUMNS, ALIGNMENT) | 1) * ALIGNMENT,
                         PADDED = (ROWS * PITCH / ALIGNMENT | 1) * ALIGNMENT;
    using Chunk = Vector<Stored, WIDTH>;
    using Chunks = Chunk[STEPS];

    const Task& task;
    Scalar* shared;
    Index first;
    // The part that exists, from column `left` on. It is all of a dense matrix. The rest is zero.
    u32 rows = ROWS, columns = COLUMNS;
    i64 left = 0;

    INLINE u32 count() const { return u32(smaller<Index>(GROUP, Index(task.count) - first)); }
    INLINE Scalar* end() const { return shared + GROUP * PADDED; }

    INLINE Scalar& staged(u32 matrix, u32 row, u32 column) const {
        return shared[matrix * PADDED + row * PITCH + column];
    }

    INLINE void fetch(Chunks& chunks) const {
#pragma unroll
        for (int step = 0; step < STEPS; ++step) chunks[step] = read(first_entry(step));
    }

    INLINE void stage(const Chunks& chunks) const {
        constexpr bool CONJUGATE = CONJUGATES[SLOT];
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            if (first_entry(step) >= GROUP * ENTRIES) break;
#pragma unroll
            for (int i = 0; i < WIDTH; ++i)
                staged(first_entry(step) + i) =
                    conjugate_if<CONJUGATE>(widened(chunks[step].at[i]));
        }
    }

    // Writes the staged matrices. With BLENDS, they are first blended with the old ones. A
    // HERMITIAN diagonal is made real.
    template <bool BLENDS, bool HERMITIAN = false>
    INLINE void store(const Blend& blend = {}) const {
        Chunks old = {};
        if (BLENDS && blend.reads_output()) fetch(old);
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            const u32 entry = first_entry(step);
            if (entry >= GROUP * ENTRIES) break;
            Chunk chunk;
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) {
                Scalar value = staged(entry + i);
                if (BLENDS) value = blend(value, widened(old[step].at[i]));
                if (HERMITIAN && row(entry + i) == column(entry + i))
                    value = scalar(real_part(value));
                store_rounded(&chunk.at[i], value);
            }
            write(entry, chunk);
        }
    }

    INLINE static u32 first_entry(int step) { return (step * THREADS + threadIdx.x) * WIDTH; }
    INLINE static u32 row(u32 entry) {
        return TRANSPOSED ? entry % ROWS : entry % ENTRIES / COLUMNS;
    }
    INLINE static u32 column(u32 entry) {
        return TRANSPOSED ? entry % ENTRIES / ROWS : entry % COLUMNS;
    }

    INLINE Scalar& staged(u32 entry) const {
        return staged(entry / ENTRIES, row(entry), column(entry));
    }

    INLINE Stored* global(u32 entry) const {
        if (DENSE)
            return static_cast<Stored*>(task.operands[SLOT].origin) + u64(first) * ENTRIES + entry;
        const u32 matrix = GROUP == 1 ? 0 : entry / ENTRIES;
        return task.entry<Stored, SLOT>(first + matrix, row(entry), left + column(entry));
    }

    INLINE bool exists(u32 entry) const {
        return entry < count() * ENTRIES &&
               (DENSE || (row(entry) < rows && column(entry) < columns));
    }

    // The number of entries of a chunk that are in the UPLO.
    INLINE static int in_uplo(u32 entry) {
        int inside = 0;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) inside += is_in<UPLO>(row(entry + i), column(entry + i));
        return inside;
    }

    INLINE Chunk read(u32 entry) const {
        Chunk chunk{};
        if (in_uplo(entry) == 0) return chunk;
        if (exists(entry + WIDTH - 1)) return *reinterpret_cast<const Chunk*>(global(entry));
#pragma unroll
        for (int i = 0; i < WIDTH - 1 && ENTRIES % WIDTH != 0; ++i) {
            if (exists(entry + i)) chunk.at[i] = *global(entry + i);
        }
        return chunk;
    }

    INLINE void write(u32 entry, Chunk chunk) const {
        if (exists(entry + WIDTH - 1) && in_uplo(entry) == WIDTH) {
            *reinterpret_cast<Chunk*>(global(entry)) = chunk;
            return;
        }
#pragma unroll
        for (int i = 0; i < WIDTH && (ENTRIES % WIDTH != 0 || (UPLO != WHOLE && WIDTH > 1)); ++i) {
            if (exists(entry + i) && is_in<UPLO>(row(entry + i), column(entry + i)))
                *global(entry + i) = chunk.at[i];
        }
    }
};

// Stages two operands, with the loads of both under way before it waits for any.
template <typename First, typename Second>
INLINE void load_both(const First& first, const Second& second) {
    typename First::Chunks chunks_of_first;
    typename Second::Chunks chunks_of_second;
    first.fetch(chunks_of_first);
    second.fetch(chunks_of_second);
    first.stage(chunks_of_first);
    second.stage(chunks_of_second);
}
