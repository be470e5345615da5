// Two blocks of a cluster exchange their values, with one of several faults planted in it.
//
// Parameters: FAULT.

enum { NONE, BLOCK_BARRIER, EARLY_END, LATER_TICKET };

struct Arguments {
    const u32* from;
    u32* to;
};

KERNEL(const Arguments args) {
    u32* const staged = shared_memory<u32>() + threadIdx.x;
    const u32 index = blockIdx.x * THREADS + threadIdx.x;
    *staged = args.from[index];
    if (FAULT == BLOCK_BARRIER)
        __syncthreads();
    else
        cluster_barrier();
    args.to[index] = load_from_block(1 - cluster_rank(), staged);
    if (FAULT == LATER_TICKET) await_counter(args.from, 1);
    if (FAULT != EARLY_END) cluster_barrier();
}
