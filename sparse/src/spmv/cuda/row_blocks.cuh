// The tables of CSR-adaptive, and the sum of a row that it cut into pieces.

struct alignas(8) RowBlock {
    u64 first_slot, first_column;
    u32 first_row;
    u16 rows, entries;
};

// A row block's parts of the tables, which a kernel's `Arguments` name.
struct RowBlockView {
    const Stored* values;
    const u32 *columns, *numbers;
    const u16* ends;
    u32 rows, entries;

    template <typename Arguments>
    INLINE RowBlockView(const RowBlock block, const Arguments& args)
        : values(args.operands.values + block.first_slot),
          columns(args.columns + block.first_column),
          numbers(args.csr_rows + block.first_row),
          ends(args.row_ends + block.first_row),
          rows(block.rows),
          entries(block.entries) {}

    // A prefetch is only a hint, so it may come while the kernel before this one runs.
    INLINE void prefetch_entries() const {
        if (threadIdx.x == 0) prefetch(columns, entries), prefetch(values, entries);
    }
};

// Pieces are numbered as extra rows beyond the matrix.
INLINE void finish_row_or_piece(const Operands& operands, u32 number, Columns sums) {
    if (number < operands.rows)
        operands.finish(number, sums);
    else
        operands.write(operands.pieces, number - operands.rows, sums);
}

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
