// Adds up the pieces of the rows that balanced CSR cut apart. A warp takes one row.

struct LongRow {
    u64 row;
    u32 first_piece;
    u32 pieces;
};

struct Arguments {
    Vectors vectors;
    const LongRow* long_rows;
    u64 count;
    const Real* pieces;
};

KERNEL(const Arguments args) {
    const u32 index = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    if (index >= args.count) return;
    const LongRow row = args.long_rows[index];
    const Real sum = warp_sum(args.pieces + row.first_piece, 0, row.pieces);
    if (threadIdx.x % WARP == 0) args.vectors.finish(u32(row.row), sum);
}
