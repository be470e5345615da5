// A binary search for each thread. The loops run over the output and the values.
//
// Parameters: whether the side IS_RIGHT; DEPTH; Index.

struct Arguments {
    const Bits *sorted, *values;
    i64* out;
    u64 count;
    Loop<1> line;
    LoopNest<2> nest;
};

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    const Index index = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= args.count) return;
    const Offsets<2> offsets = args.nest.offsets<DEPTH>(index);
    const Key key = tying_key_of(args.values[offsets.of[1]]);
    // The result is from this place to `left` after it.
    i64 place = 0;
    for (u64 left = args.line.len; left > 0; left /= 2) {
        const u64 half = left - left / 2;
        const Key probe = tying_key_of(args.sorted[i64(place + half - 1) * args.line.strides[0]]);
        if (IS_RIGHT ? probe <= key : probe < key) place += half;
    }
    args.out[offsets.of[0]] = place;
}
