// One tile of an exclusive scan in place.
//
// Parameters: the ITEMS of a thread.

struct Arguments {
    u64* counts;
    u64* sums;
    u64 len;
    // Zero to store the sum of the tile. Otherwise that sum has become the sum of the tiles before.
    u64 writes;
};

KERNEL(const Arguments args) {
    const u64 first = (u64(blockIdx.x) * THREADS + threadIdx.x) * ITEMS;
    u64 counts[ITEMS], own = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        counts[i] = first + i < args.len ? args.counts[first + i] : 0;
        own += counts[i];
    }
    u64 sum = block_exclusive_sum(own, shared_memory<u64>());
    if (!args.writes) {
        if (threadIdx.x == THREADS - 1) args.sums[blockIdx.x] = sum + own;
        return;
    }
    if (blockIdx.x > 0) sum += args.sums[blockIdx.x];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        if (first + i < args.len) args.counts[first + i] = sum;
        sum += counts[i];
    }
}
