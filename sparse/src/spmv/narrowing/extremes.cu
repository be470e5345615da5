// Finds the extremes of the values that are to be narrowed; narrowing.rs explains them. The grid
// strides over the values, and each warp writes one record.
//
// Parameters: the values in a thread's ROUND, whose loads are in flight together.

struct Extremes {
    f64 largest, smallest, least_normal;

    INLINE void join(Extremes other) {
        largest = larger(largest, other.largest);
        smallest = smaller(smallest, other.smallest);
        least_normal = smaller(least_normal, other.least_normal);
    }
};

struct Arguments {
    const Scalar* values;
    Extremes* found;
    u64 count, blocks;
    f64 span;
};

// The largest power of two that divides a positive value.
INLINE f64 lowest_digit(f64 value) {
    const u64 bits = bit_cast<u64>(value);
    return bits << 12 == 0 ? value : value - bit_cast<f64>(bits & (bits - 1));
}

INLINE f64 finite_size(Real part) {
    return 0 * part == 0 ? fabs(f64(part)) : 0;
}

KERNEL(const Arguments args) {
    const f64 infinity = bit_cast<f64>(u64(0x7ff) << 52);
    Extremes own = {0, infinity, infinity};
    const u64 first = u64(blockIdx.x) * ROUND * THREADS + threadIdx.x;
    for (u64 at = first; at < args.count; at += args.blocks * ROUND * THREADS) {
        Scalar values[ROUND];
#pragma unroll
        for (int i = 0; i < ROUND; ++i)
            values[i] = at + i * THREADS < args.count ? args.values[at + i * THREADS] : Scalar{};
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            const f64 re = finite_size(real_part(values[i]));
            const f64 im = finite_size(imaginary_part(values[i])), size = larger(re, im);
            if (re > 0) own.join({size, size, larger(size, lowest_digit(re) * args.span)});
            if (im > 0) own.join({size, size, larger(size, lowest_digit(im) * args.span)});
        }
    }
    own = warp_all_reduce(own, [](Extremes all, Extremes other) {
        all.join(other);
        return all;
    });
    if (threadIdx.x % WARP == 0) args.found[(blockIdx.x * THREADS + threadIdx.x) / WARP] = own;
}
