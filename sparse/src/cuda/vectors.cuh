// The vectors of y = alpha A x + beta y, and the sums that every format needs.
//
// Parameters: Real.

struct Vectors {
    f64 alpha;
    const Real* x;
    f64 beta;
    Real* y;
    u64 rows;

    INLINE void finish(u32 row, Real sum) const {
        y[row] = Real(alpha) * sum + (beta != 0 ? Real(beta) * y[row] : 0);
    }
};

// The sum of values[begin..end], in a fixed order. The whole warp calls it, and all get the result.
INLINE Real warp_sum(const Real* values, u32 begin, u32 end) {
    Real sum = 0;
    for (u32 i = begin + threadIdx.x % WARP; i < end; i += WARP) sum += values[i];
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    return sum;
}
