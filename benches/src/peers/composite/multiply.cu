// Multiplies each item of a batch by one spectrum, in place.
//
// Parameters: Real, POINTS in an item, values PER_THREAD.

struct Arguments {
    Complex<Real>* values;
    const Complex<Real>* spectrum;
    u64 count;
};

KERNEL(const Arguments args) {
    const u64 first = u64(blockIdx.x) * (THREADS * PER_THREAD) + threadIdx.x;
    // The values are loaded before the first store, so that they are in flight together.
    Complex<Real> held[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        if (const u64 index = first + i * THREADS; index < args.count) held[i] = args.values[index];
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        if (const u64 index = first + i * THREADS; index < args.count) {
            args.values[index] = held[i] * args.spectrum[index % POINTS];
        }
    }
}
