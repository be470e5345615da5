// Counts the digits of each line for every pass of the radix sort. A block takes COUNTED_TILES.

KERNEL(const Arguments args) {
    constexpr int SHARE = COUNTED_TILES * TILE;
    const Index len = args.line.len, blocks = ceil_div(len, SHARE), number = blockIdx.x / blocks;
    const Index start = blockIdx.x % blocks * SHARE, end = smaller<Index>(start + SHARE, len);
    const u32 passes = args.passes;
    const Line line(args, number);
    u32* const counts = shared_memory<u32>();
    for (u32 i = threadIdx.x; i < passes * DIGITS; i += THREADS) counts[i] = 0;
    __syncthreads();
    wait_for_previous_kernel();
#pragma unroll 1
    for (Index first = start + threadIdx.x; first < end; first += TILE) {
        Bits keys[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; ++i)
            keys[i] = line.at<Bits>(KEY_ARRAY, smaller<Index>(first + i * THREADS, end - 1));
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            if (first + i * THREADS >= end) break;
#pragma unroll
            for (u32 pass = 0; pass < sizeof(Bits); ++pass)
                if (pass < passes) atomicAdd(counts + pass * DIGITS + digit_of(keys[i], pass), 1u);
        }
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < passes * DIGITS; i += THREADS)
        if (counts[i] > 0) atomicAdd(counts_of(args, number, 0) + i, u64(counts[i]));
}
