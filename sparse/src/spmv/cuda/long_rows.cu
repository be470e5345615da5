// Adds up the pieces of the rows that CSR-adaptive cut apart. A warp takes one row.

struct LongRow {
    u32 row, first_piece, pieces;
};

struct Arguments {
    Operands operands;
    const LongRow* long_rows;
    u64 count;
};

KERNEL(const Arguments args) {
    const Operands& operands = args.operands;
    const u32 number = operands.thread() / WARP, lane = threadIdx.x % WARP;
    if (number >= args.count) return;
    const LongRow row = args.long_rows[number];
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
