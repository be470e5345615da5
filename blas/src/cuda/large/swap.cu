// Exchanges the rows of a few large matrices, as LAPACK's laswp does. A block takes a strip of
// STRIP columns, and the pivots a chunk at a time. Each thread follows one row that the chunk
// touches back through its exchanges, and then all those rows move at once.
//
// Parameters: whether it goes BACKWARDS; STRIP.

constexpr int CHUNK = THREADS / 2;

struct Arguments {
    Task task;
    // The number that the pivots give to the first row of b.
    u64 first_row;
};

struct Move {
    u32 to, from;
};

struct Workspace {
    u32 pivots[CHUNK];
    Move moves[THREADS];
};

// The move into this thread's row, for `count` exchanges of the rows from `first` on.
INLINE Move trace(const u32* pivots, u32 first, u32 count) {
    const u32 own = threadIdx.x / 2;
    if (own >= count) return {0, 0};
    const u32 to = threadIdx.x % 2 ? pivots[own] : first + own;
    u32 from = to;
#pragma unroll 8
    for (u32 turn = 0; turn < count; ++turn) {
        const u32 step = BACKWARDS ? turn : count - 1 - turn, other = pivots[step];
        from = from == first + step ? other : from == other ? first + step : from;
    }
    return {to, from};
}

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const u32 strips = ceil_div(task.columns(B), STRIP), matrix = blockIdx.x / strips;
    const u64 rows = task.rows(B), column = u64(blockIdx.x % strips) * STRIP + threadIdx.x % STRIP;
    const u32 steps = task.rows(PIVOTS), chunks = ceil_div(steps, CHUNK);
    const bool exists = column < task.columns(B);
    Scalar* const top = task.entry<Scalar, B>(matrix, 0, column);
    const auto entry = [&](u64 row) -> Scalar& { return top[i64(row) * task.strides(B).row]; };
    Workspace& shared = *shared_memory<Workspace>();
    wait_for_previous_kernel();

    for (u32 turn = 0; turn < chunks; ++turn) {
        const u32 first = (BACKWARDS ? chunks - 1 - turn : turn) * CHUNK;
        const u32 count = smaller<u32>(CHUNK, steps - first);
        __syncthreads();
        u64 pivot = 0;
        if (threadIdx.x < count) {
            pivot = *task.entry<u32, PIVOTS>(matrix, first + threadIdx.x) - args.first_row;
            shared.pivots[threadIdx.x] = pivot;
        }
        if (__syncthreads_or(pivot >= rows)) {
            for (u64 row = threadIdx.x / STRIP; exists && row < rows; row += THREADS / STRIP)
                entry(row) = not_a_number();
            return;
        }
        shared.moves[threadIdx.x] = trace(shared.pivots, first, count);
        __syncthreads();

        // Two threads may have the same move, and then write the same value.
        const auto move = [&](int i) {
            return shared.moves[threadIdx.x / STRIP + i * (THREADS / STRIP)];
        };
        Scalar values[STRIP];
#pragma unroll
        for (int i = 0; i < STRIP; ++i) {
            if (exists && move(i).from != move(i).to) values[i] = entry(move(i).from);
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < STRIP; ++i) {
            if (exists && move(i).from != move(i).to) entry(move(i).to) = values[i];
        }
    }
}
