// Reverses each block's values through shared memory, with one of several faults planted in it.
//
// Parameters: FAULT.

enum {
    NONE,
    NO_BARRIER,
    READ_PAST,
    WRITE_PAST,
    SHARED_PAST,
    MISALIGNED,
    LONELY_VOTE,
    WARP_BARRIER
};

struct Arguments {
    const u32* from;
    u32* to;
};

KERNEL(const Arguments args) {
    u32* const staged = shared_memory<u32>();
    const u32 index = blockIdx.x * THREADS + threadIdx.x;
    staged[threadIdx.x + (FAULT == SHARED_PAST)] = args.from[index + (FAULT == READ_PAST)];
    if (FAULT == WARP_BARRIER) __syncwarp();
    if (FAULT != NO_BARRIER && FAULT != WARP_BARRIER) __syncthreads();
    args.to[index + (FAULT == WRITE_PAST)] = staged[THREADS - 1 - threadIdx.x];
    if (FAULT == MISALIGNED) *reinterpret_cast<Vector<u32, 4>*>(args.to + 1) = {};
    if (FAULT == LONELY_VOTE && threadIdx.x == 0) __ballot_sync(ALL_LANES, true);
}
