// Gathers along an axis. The loops run over the output, the source and the indices.
//
// Parameters: the SIZE of an element; the type in which the indices are Stored; the ITEMS of a
// thread; DEPTH; Index.

struct Arguments {
    Bytes<SIZE>* out;
    const Bytes<SIZE>* a;
    const Stored* indices;
    u64 count;
    // The axis of the source that the indices select from.
    Loop<1> line;
    LoopNest<3> nest;
};

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    const Index first = Index(blockIdx.x) * (THREADS * ITEMS) + threadIdx.x;
    Offsets<3> offsets[ITEMS];
    u64 places[ITEMS];
    Bytes<SIZE> values[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        offsets[i] = args.nest.offsets<DEPTH>(first + i * THREADS);
        places[i] = args.line.len;
        if (first + i * THREADS < args.count)
            places[i] = place_of(as_index(args.indices[offsets[i].of[2]]), args.line.len, true);
    }
#pragma unroll
    for (int i = 0; i < ITEMS; ++i)
        if (places[i] < args.line.len)
            values[i] = args.a[offsets[i].of[1] + i64(places[i]) * args.line.strides[0]];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i)
        if (places[i] < args.line.len) args.out[offsets[i].of[0]] = values[i];
}
