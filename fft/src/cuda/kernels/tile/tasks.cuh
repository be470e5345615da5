// Distributes the tasks on a tile's lines, such as the butterflies of a pass, over a block's
// threads.
//
// Parameters: HELD_POINTS, the most values that a thread reads before it works on them.

// Whom a pass waits for between its reads and its writes.
enum Barrier { NOBODY, THE_BLOCK, THE_CLUSTER };

struct Task {
    int line, index;
};

// This thread's task in a round, where each of LINES lines has SPAN tasks. The special cases let
// the compiler see what does not depend on the round.
template <int LINES, int SPAN, bool ACROSS>
INLINE Task task_of(int round) {
    const u32 thread = threadIdx.x, task = round * THREADS + thread;
    if (LINES == 1) return {0, int(task)};
    if (ACROSS) return {int(task % LINES), int(task / LINES)};
    if (THREADS == SPAN) return {round, int(thread)};
    if (THREADS % SPAN == 0)
        return {int(round * (THREADS / SPAN) + thread / SPAN), int(thread % SPAN)};
    return {int(task / SPAN), int(task % SPAN)};
}

// Deals out COUNT tasks for each of LINES lines, each of which reads WIDTH values and then works on
// them. Neighbouring threads take neighbouring lines if ACROSS, and else neighbouring tasks. With a
// BARRIER, no task writes until all have read. If ROLLED, the rounds stay a loop.
template <int LINES, int COUNT, int WIDTH, bool ACROSS, Barrier BARRIER, bool ROLLED = false,
          typename Read, typename Work>
INLINE void distribute(Read read, Work work) {
    // With a few idle threads, each can keep one index in all of its lines.
    constexpr int ROUNDED = ceil_div(COUNT, WARP) * WARP;
    constexpr bool PADS = !ACROSS && THREADS % ROUNDED == 0 && 8 * ROUNDED <= 9 * COUNT;
    constexpr int SPAN = PADS ? ROUNDED : COUNT, TASKS = LINES * SPAN,
                  ROUNDS = ceil_div(TASKS, THREADS);
    // Reading for several rounds at once keeps more loads in flight.
    constexpr int HELD = BARRIER ? ROUNDS : ROLLED ? 1 : smaller(ROUNDS, HELD_POINTS / WIDTH);
    [[maybe_unused]] constexpr int UNROLLED = ROLLED ? 1 : ROUNDS;
#pragma unroll UNROLLED
    for (int start = 0; start < ROUNDS; start += HELD) {
        Value values[HELD][WIDTH];
        const auto each_task = [&](auto run) {
#pragma unroll
            for (int round = start; round < start + HELD; ++round) {
                const bool is_full = (round + 1) * THREADS <= TASKS;
                if (!is_full && round * THREADS + threadIdx.x >= TASKS) continue;
                const Task task = task_of<LINES, SPAN, ACROSS>(round);
                if (SPAN == COUNT || task.index < COUNT)
                    run(task.line, task.index, values[round - start]);
            }
        };
        each_task(read);
        if constexpr (BARRIER == THE_BLOCK) __syncthreads();
        if constexpr (BARRIER == THE_CLUSTER) cluster_barrier();
        each_task(work);
    }
}
