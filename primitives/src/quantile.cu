// Interpolates the quantiles of sorted lines. The loops run over the lines of the output and of
// the sorted array.
//
// Parameters: Real; whether it IS_MEDIAN; the most quantiles PER_LAUNCH; DEPTH; Index.

struct Arguments {
    const Real* sorted;
    Real* out;
    u64 len, lines;
    // The launch's quantiles in the output, from the first on, and their places in a line.
    u64 first;
    Loop<1> quantiles;
    f64 places[PER_LAUNCH];
    LoopNest<2> nest;
};

// The value at a `fraction` of the way from a to b, as in quantile.rs.
INLINE f64 between(f64 a, f64 b, f64 fraction) {
    const f64 step = b - a;
    if (fraction == 0 || a == b) return a;
    if (IS_MEDIAN && 0 * (a + b) == 0) return (a + b) / 2;
    if (0 * step != 0) return a * (1 - fraction) + b * fraction;
    return fraction < 0.5 ? a + step * fraction : b - step * (1 - fraction);
}

KERNEL(const Arguments args) {
    const Index own = Index(blockIdx.x) * THREADS + threadIdx.x, lines = args.lines,
                number = own / lines;
    if (number >= args.quantiles.len) return;
    const Offsets<2> offsets = args.nest.offsets<DEPTH>(own % lines);
    const Real* const line = args.sorted + offsets.of[1];
    const u64 end = args.len - 1, below = args.places[number];
    const Real value = between(line[smaller(below, end)], line[smaller(below + 1, end)],
                               args.places[number] - below);
    args.out[offsets.of[0] + i64(args.first + number) * args.quantiles.strides[0]] =
        line[end] == line[end] ? value : line[end];
}
