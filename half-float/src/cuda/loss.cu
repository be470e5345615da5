// Measures a conversion's loss: converts each value there and back, and compares. Every warp writes
// one tally.

struct Tally {
    u64 counts[3];
    f64 errors[2];

    INLINE void add(f64 old_size, f64 new_size, f64 smallest_normal) {
        if (old_size == 0 || old_size - old_size != 0) return;
        const bool overflows = new_size - new_size != 0;
        counts[0] += overflows;
        counts[1] += new_size == 0;
        counts[2] += new_size != 0 && new_size < smallest_normal;
        if (overflows) return;
        const f64 change = fabs(new_size - old_size);
        errors[0] = larger(errors[0], change);
        // A division is rarely needed once the largest share is near its bound.
        if (change >= errors[1] * old_size * (1 - 0x1p-20))
            errors[1] = larger(errors[1], change / old_size);
    }

    INLINE void join_lanes() {
#pragma unroll
        for (u64& count : counts)
            count = warp_all_reduce(count, [](u64 a, u64 b) { return a + b; });
#pragma unroll
        for (f64& error : errors)
            error = warp_all_reduce(error, [](f64 a, f64 b) { return larger(a, b); });
    }
};

KERNEL(const Arguments args) {
    Tally tally{};
    Index first = Index(blockIdx.x) * Index(args.rounds) * PER_BLOCK + threadIdx.x;
    for (u64 round = 0; round < args.rounds; ++round, first += PER_BLOCK) {
        From values[PER_THREAD];
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) {
            const Index index = first + i * THREADS;
            values[i] = index < args.count ? args.from[args.place(index).from] : From{};
        }
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) {
            const To stored =
                args.rule.convert(values[i], args.place(first + i * THREADS).position);
            tally.add(fabs(widened(values[i])), fabs(widened(stored)), args.rule.smallest_normal);
        }
    }
    tally.join_lanes();
    if (threadIdx.x % WARP == 0)
        static_cast<Tally*>(args.to)[(blockIdx.x * THREADS + threadIdx.x) / WARP] = tally;
}
