// The columns of one long row of a product. A bitmap covers a range of columns at a time, and gives
// them in order. Ranges without a column are skipped.
//
// Parameters: the most WORDS of the bitmap.

constexpr u32 BITS = 32;

KERNEL(const Arguments args) {
    // A narrow product takes fewer words, so that all threads have some to read out.
    u32 shift = 1;
    while (THREADS << shift < WORDS && THREADS * BITS << shift < args.width) ++shift;
    const u32 own_words = 1 << shift, span = THREADS * BITS << shift;
    // A spare word after each thread's share spreads the shares over the banks.
    u32 *const bitmap = shared_memory<u32>(), *const own = bitmap + threadIdx.x * (own_words + 1);
    u32* const slots = bitmap + WORDS + THREADS;
    // The complement of the least column beyond the range, and the columns within it.
    u32 &beyond = slots[THREADS / WARP], &within = slots[THREADS / WARP + 1];
    const u32 row = args.listed ? args.listed[blockIdx.x] : blockIdx.x;
    if (__syncthreads_or(threadIdx.x == 0 && atomicAdd(args.counter, u64(0)) > args.limit)) return;

    u32 len = 0;
    for (u32 least = 0; least != NO_COLUMN;) {
        for (u32 i = 0; i < own_words; ++i) own[i] = 0;
        if (threadIdx.x == 0) beyond = 0;
        __syncthreads();
        u32 next = NO_COLUMN;
        args.for_each_column<true>(row, threadIdx.x, least, [&](u32 column) {
            const u32 bit = column - least, word = bit / BITS;
            if (bit < span)
                atomicOr(bitmap + word + (word >> shift), 1u << bit % BITS);
            else
                next = smaller(next, column);
            return bit < span;
        });
        if (next != NO_COLUMN) atomicMax(&beyond, ~next);
        __syncthreads();

        u32 count = 0;
        for (u32 i = 0; i < own_words; ++i) count += __popc(own[i]);
        const u32 before = block_exclusive_sum(count, slots);
        if (args.columns) {
            u32* to = args.columns + args.starts[row] + len + before;
            for (u32 i = 0; i < own_words; ++i) {
                const u32 first = least + (threadIdx.x * own_words + i) * BITS;
                for (u32 bits = own[i]; bits != 0; bits &= bits - 1)
                    *to++ = first + __ffs(bits) - 1;
            }
        }
        if (threadIdx.x == THREADS - 1) within = before + count;
        least = ~beyond;
        __syncthreads();
        len += within;
    }
    if (threadIdx.x == 0 && !args.columns) {
        args.starts[row] = len;
        atomicAdd(args.counter, u64(len));
    }
}
