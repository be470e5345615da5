// The bands of DIA, in a launch of their own.

struct Arguments {
    Operands operands;
    const Band* bands;
    u64 count;
    const Diagonal* diagonals;
};

KERNEL(const Arguments args) {
    multiply_bands(args.operands, args.bands, args.count, args.diagonals);
}
