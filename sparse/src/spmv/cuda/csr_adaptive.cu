// The product with CSR-adaptive. A block of threads takes one row block.
//
// LANES threads sum each short row, and a warp each long one. Unlike in the published kernel,
// nothing goes through shared memory, which leaves all of the first-level cache to x.
//
// Parameters: the most entries of a SHORT_ROW, and the entries in a thread's ROUND, whose loads are
// in flight together.

constexpr int WARPS = THREADS / WARP;

struct Arguments {
    Operands operands;
    const RowBlock* row_blocks;
    const u32* csr_rows;
    const u16* row_ends;
    const u32* columns;
};

// The sums of every `stride`-th entry of the row block, from `first` up to `end`.
INLINE Columns sum_entries(const Arguments& args, const RowBlock& row_block, u32 first, u32 end,
                           u32 stride) {
    const Stored* const values = args.operands.values + row_block.first_slot;
    const u32* const columns = args.columns + row_block.first_column;
    Columns sums = {};
    for (u32 entry = first; entry < end; entry += ROUND * stride) {
        u32 own[ROUND];
        Stored entries[ROUND];
        Columns x[ROUND];
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            const u32 at = entry + i * stride;
            own[i] = at < end ? load_once(columns + at) : 0;
            entries[i] = at < end ? load_once(values + at) : Stored{};
        }
#pragma unroll
        for (int i = 0; i < ROUND; ++i)
            x[i] = entry + i * stride < end ? args.operands.read(args.operands.wide_x, own[i])
                                            : Columns{};
#pragma unroll
        for (int i = 0; i < ROUND; ++i) args.operands.accumulate(sums, entries[i], x[i]);
    }
    return sums;
}

KERNEL(const Arguments args) {
    const Operands& operands = args.operands;
    const RowBlock row_block = args.row_blocks[operands.block()];
    const auto end = [&](u32 row) -> u32 { return args.row_ends[row_block.first_row + row]; };
    const auto begin = [&](u32 row) { return row == 0 ? 0 : end(row - 1); };
    const auto sum = [&](u32 row, u32 skip, u32 stride) {
        return sum_entries(args, row_block, begin(row) + skip, end(row), stride);
    };
    const auto finish = [&](u32 row, Columns sums) {
        finish_row_or_piece(operands, args.csr_rows[row_block.first_row + row], sums);
    };

    for (u32 row = threadIdx.x / LANES; row < row_block.rows; row += THREADS / LANES) {
        if (end(row) - begin(row) <= SHORT_ROW) finish(row, sum(row, 0, 1));
    }
    // Long rows tend to be neighbours, so the warps take turns.
    const u32 lane = threadIdx.x % WARP;
    for (u32 first = threadIdx.x / WARP; first < row_block.rows; first += THREADS) {
        const u32 candidate = first + lane * WARPS;
        const bool is_long =
            candidate < row_block.rows && end(candidate) - begin(candidate) > SHORT_ROW;
        for (u32 votes = __ballot_sync(ALL_LANES, is_long); votes != 0; votes &= votes - 1) {
            const u32 row = first + (__ffs(votes) - 1) * WARPS;
            const Columns sums = sum_of_warp(sum(row, lane / LANES, WARP / LANES));
            if (lane < LANES) finish(row, sums);
        }
    }
}
