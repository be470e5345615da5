// A row block times one vector, as CSR-stream (Greathouse and Daga, 2014). All threads multiply its
// entries into shared memory, without waiting to learn where its rows end, and then a few threads
// sum each row.
//
// Parameters: the entries in a thread's ROUND, and the MAX_TERMS that a thread adds before its warp
// helps.

constexpr int WARPS = THREADS / WARP;

INLINE void multiply_entries(const Operands& operands, const RowBlockView& block,
                             Scalar* products) {
    for (u32 first = threadIdx.x; first < block.entries; first += ROUND * THREADS) {
        u32 own[ROUND];
        Stored entries[ROUND];
        Scalar x[ROUND];
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            const u32 at = smaller<u32>(first + i * THREADS, block.entries - 1);
            own[i] = block.columns[at], entries[i] = block.values[at];
        }
#pragma unroll
        for (int i = 0; i < ROUND; ++i) x[i] = operands.wide_x[own[i]];
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            if (const u32 at = first + i * THREADS; at < block.entries)
                products[at] = to_scalar(entries[i], Real(operands.scale)) * x[i];
        }
    }
}

// The sum of every `stride`-th product from `first` up to `end`.
INLINE Scalar sum_products(const Scalar* products, u32 first, u32 end, u32 stride) {
    Scalar sum = {};
#pragma unroll 4
    for (u32 at = first; at < end; at += stride) sum = sum + products[at];
    return sum;
}

INLINE void multiply_vector(const Operands& operands, const RowBlockView& block) {
    u32 lane_bits = 0;
    while (lane_bits < 5 && block.rows << (lane_bits + 1) <= THREADS) ++lane_bits;
    // Long rows tend to be neighbours, so the warps take turns.
    const u32 lanes = 1 << lane_bits, lane = threadIdx.x % WARP, member = lane & (lanes - 1);
    const u32 row = (lane >> lane_bits) * WARPS + threadIdx.x / WARP;
    const bool exists = row < block.rows;
    const u32 begin = exists && row > 0 ? block.ends[row - 1] : 0;
    const u32 end = exists ? block.ends[row] : 0, number = exists ? block.numbers[row] : 0;

    block.prefetch_entries();
    wait_for_previous_kernel();
    Scalar* const products = shared_memory<Scalar>();
    multiply_entries(operands, block, products);
    __syncthreads();

    const bool is_long = end - begin > MAX_TERMS * lanes;
    Scalar sum = sum_products(products, begin + member, is_long ? 0 : end, lanes);
    sum = warp_sum_descending(sum, 1, lanes);
    for (u32 votes = __ballot_sync(ALL_LANES, is_long && member == 0); votes; votes &= votes - 1) {
        const u32 owner = __ffs(votes) - 1, first = __shfl_sync(ALL_LANES, begin, owner) + lane;
        const Scalar total = warp_sum_descending(
            sum_products(products, first, __shfl_sync(ALL_LANES, end, owner), WARP));
        if (lane == owner) sum = total;
    }
    if (exists && member == 0) finish_row_or_piece(operands, number, {sum});
}
