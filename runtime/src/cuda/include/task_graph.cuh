// A task graph in one launch: each block takes a ticket, which names its task, and waits for the
// tasks that its own depends on by watching counters in global memory.
//
// It cannot deadlock if a task depends only on tasks with lower tickets. A block takes its ticket
// once it runs, and a running block keeps its place until it ends. So the lowest ticket that has
// not ended belongs to a block that runs and waits for nothing, however few blocks fit the GPU and
// in whatever order they start. The emulator runs one block at a time, and so reports any wait for
// a higher ticket.

// Reads a counter, and then sees all that was written before it got that value.
INLINE u32 load_acquire(const u32* counter) {
#ifdef __CUDA_ARCH__
    u32 value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    return value;
#else
    return *counter;
#endif
}

INLINE void increment_release(u32* counter) {
#ifdef __CUDA_ARCH__
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
#else
    ++*counter;
#endif
}

// Waits until a counter has reached `least`, and returns its value.
INLINE u32 await_counter(const u32* counter, u32 least) {
    for (;;) {
        if (const u32 value = load_acquire(counter); value >= least) return value;
#ifndef __CUDA_ARCH__
        emulator::poll();
#endif
    }
}

// Gives every thread of the block what `compute` returns in its first. `slot` is in shared memory,
// and is free again afterwards.
template <typename Compute>
INLINE u32 from_first_thread(u32& slot, const Compute& compute) {
    if (threadIdx.x == 0) slot = compute();
    __syncthreads();
    const u32 value = slot;
    __syncthreads();
    return value;
}

// Its counters are zero before the launch, and `clean_up` leaves them so.
struct TaskGraph {
    // The tickets that have been taken, and then the kernel's counters.
    u32* words;
    u32 tasks;

    INLINE u32* counter(u32 number) const { return words + 1 + number; }

    // One thread of each block calls this.
    INLINE u32 take_ticket() const { return atomicInc(words, tasks - 1); }

    // Ends the block's task, and shows what it wrote to those that wait for `counter`.
    INLINE void finish(u32* counter) const {
        __syncthreads();
        if (threadIdx.x == 0) increment_release(counter);
    }

    // The block with the last ticket waits for so many `counters` to reach their `totals`, and
    // clears them. Nobody reads them any more, since a task waits only before it finishes.
    template <typename Totals>
    INLINE void clean_up(u32 ticket, u32 counters, const Totals& totals) const {
        if (ticket + 1 < tasks) return;
        for (u32 number = threadIdx.x; number < counters; number += THREADS)
            await_counter(counter(number), totals(number));
        __syncthreads();
        for (u32 number = threadIdx.x; number < counters; number += THREADS) *counter(number) = 0;
    }
};
