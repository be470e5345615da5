// Adds up the pieces of the rows that CSR-adaptive cut apart. A warp takes one row.

struct Arguments {
    Operands operands;
    const LongRow* long_rows;
    u64 count;
};

KERNEL(const Arguments args) {
    const u32 number = args.operands.thread() / WARP;
    if (number < args.count) finish_long_row(args.operands, args.long_rows[number]);
}
