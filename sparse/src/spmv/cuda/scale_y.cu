// y = beta y, which is the whole product for a row that is in no block. LANES threads take a row.

struct Arguments {
    Operands operands;
};

KERNEL(const Arguments args) {
    const u64 row = args.operands.thread() / LANES;
    if (row < args.operands.rows) args.operands.finish(u32(row), Columns{});
}
