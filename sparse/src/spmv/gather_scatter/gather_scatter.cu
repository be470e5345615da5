// A gather or a scatter. Each thread moves one value, and rounds it once.
//
// Parameters: the types From, To and IndexType, and whether it GATHERS or scatters.

struct Arguments {
    const IndexType* indices;
    const From* from;
    To* to;
    u64 count, width;
    // Values that go to a narrower type are first divided by this power of two.
    f64 scale;
};

KERNEL(const Arguments args) {
    const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= args.count) return;
    const u64 index = args.width == 1
                          ? args.indices[at]
                          : args.indices[at / args.width] * args.width + at % args.width;
    const From value = args.from[GATHERS ? index : at];
    store_narrowed(args.to + (GATHERS ? at : index), value, args.scale);
}
