// The tables of CSR-adaptive, and the sum of a row that it cut into pieces.

struct alignas(8) RowBlock {
    u64 first_slot, first_column;
    u32 first_row;
    u16 rows, entries;
};

struct LongRow {
    u32 row, first_piece, pieces;
};

// Adds up the pieces of a row, with a whole warp.
INLINE void finish_long_row(const Operands& operands, LongRow row) {
    const u32 lane = threadIdx.x % WARP;
    Wide totals[WIDTH] = {};
    for (u32 piece = lane / LANES; piece < row.pieces; piece += WARP / LANES) {
        const Columns terms = operands.read(operands.pieces, row.first_piece + piece);
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) add_wide(totals[i], terms.at[i]);
    }
    Columns sums;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) sums.at[i] = nearest(totals[i]);
    sums = sum_of_warp(sums);
    if (lane < LANES) operands.finish(row.row, sums);
}
