// The whole product of a small matrix, which is bound by the latency of its loads. The first blocks
// take the bands of DIA, and each of the others takes a row block.
//
// Parameters: whether the matrix HAS_BANDS.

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
    // For each group of columns, the row blocks that have ended, if there are long rows.
    u32* counters;
};

KERNEL(const Arguments args) {
    const Operands& operands = args.operands;
    const u32 band_blocks = HAS_BANDS ? ceil_div(args.band_count * BAND_ROWS * LANES, THREADS) : 0;
    if (HAS_BANDS && operands.block() < band_blocks) {
        wait_for_previous_kernel();
        return multiply_bands(operands, args.bands, args.band_count, args.diagonals);
    }
    const RowBlockView block(args.row_blocks[operands.block() - band_blocks], args);
    if constexpr (IS_VECTOR)
        multiply_vector(operands, block);
    else
        multiply_columns(operands, block);

    // The barrier in `is_last_block` frees shared memory for its verdict.
    if (args.long_row_count == 0 || !is_last_block(args.counters + operands.group(),
                                                   args.row_block_count, *shared_memory<bool>()))
        return;
    for (u32 number = threadIdx.x / WARP; number < args.long_row_count; number += WARPS)
        finish_long_row(operands, args.long_rows[number]);
}
