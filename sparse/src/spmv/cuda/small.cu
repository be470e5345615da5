// The whole product of a small matrix and one vector, which is bound by the latency of its loads.
//
// The first blocks take the bands of DIA, and each of the others takes a row block as CSR-stream
// (Greathouse and Daga, 2014): all threads multiply its entries into shared memory, without waiting
// to learn where its rows end, and then a few threads sum each row.
//
// Parameters: whether the matrix HAS_BANDS; ROW_BLOCK_ENTRIES; the entries in a thread's ROUND; the
// MAX_TERMS that a thread adds before its warp helps.

constexpr int WARPS = THREADS / WARP;

struct Arguments {
    Operands operands;
    const Band* bands;
    u64 band_count;
    const Diagonal* diagonals;
    const RowBlock* row_blocks;
    u64 row_block_count;
    const u32* csr_rows;
    const u16* row_ends;
    const u32* columns;
    const LongRow* long_rows;
    u64 long_row_count;
    // The row blocks that have ended, if there are long rows.
    u32* counter;
};

INLINE void multiply_entries(const Arguments& args, const RowBlock& row_block, Scalar* products) {
    const Stored* const values = args.operands.values + row_block.first_slot;
    const u32* const columns = args.columns + row_block.first_column;
    for (u32 first = threadIdx.x; first < row_block.entries; first += ROUND * THREADS) {
        u32 own[ROUND];
        Stored entries[ROUND];
        Scalar x[ROUND];
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            const u32 at = smaller<u32>(first + i * THREADS, row_block.entries - 1);
            own[i] = columns[at], entries[i] = values[at];
        }
#pragma unroll
        for (int i = 0; i < ROUND; ++i) x[i] = args.operands.wide_x[own[i]];
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            if (const u32 at = first + i * THREADS; at < row_block.entries)
                products[at] = to_scalar(entries[i], Real(args.operands.scale)) * x[i];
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

INLINE void multiply_row_block(const Arguments& args, const RowBlock row_block) {
    const Operands& operands = args.operands;
    u32 lane_bits = 0;
    while (lane_bits < 5 && row_block.rows << (lane_bits + 1) <= THREADS) ++lane_bits;
    // Long rows tend to be neighbours, so the warps take turns.
    const u32 lanes = 1 << lane_bits, lane = threadIdx.x % WARP, member = lane & (lanes - 1);
    const u32 row = (lane >> lane_bits) * WARPS + threadIdx.x / WARP,
              at = row_block.first_row + row;
    const bool exists = row < row_block.rows;
    const u32 begin = exists && row > 0 ? args.row_ends[at - 1] : 0;
    const u32 end = exists ? args.row_ends[at] : 0, number = exists ? args.csr_rows[at] : 0;

    // No kernel writes the tables, so they can be on their way while the last one ends.
    if (threadIdx.x == 0) {
        prefetch(args.columns + row_block.first_column, row_block.entries);
        prefetch(operands.values + row_block.first_slot, row_block.entries);
    }
    wait_for_previous_kernel();
    Scalar* const products = shared_memory<Scalar>();
    multiply_entries(args, row_block, products);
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
    if (!exists || member != 0) return;
    if (number < operands.rows)
        operands.finish(number, {sum});
    else
        operands.write(operands.pieces, number - operands.rows, {sum});
}

KERNEL(const Arguments args) {
    const u32 band_blocks = HAS_BANDS ? ceil_div(args.band_count * BAND_ROWS, THREADS) : 0;
    if (HAS_BANDS && blockIdx.x < band_blocks) {
        wait_for_previous_kernel();
        return multiply_bands(args.operands, args.bands, args.band_count, args.diagonals);
    }
    multiply_row_block(args, args.row_blocks[blockIdx.x - band_blocks]);

    bool& verdict = *reinterpret_cast<bool*>(shared_memory<Scalar>() + ROW_BLOCK_ENTRIES);
    if (args.long_row_count == 0 || !is_last_block(args.counter, args.row_block_count, verdict))
        return;
    for (u32 number = threadIdx.x / WARP; number < args.long_row_count; number += WARPS)
        finish_long_row(args.operands, args.long_rows[number]);
}
