// Each elementary function of each input, a function to a row.
//
// Parameters: Real.

struct Arguments {
    const Real* from;
    Real* to;
    u64 count;
};

KERNEL(const Arguments args) {
    const u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= args.count) return;
    const Real x = args.from[index];
    const Real results[] = {natural_log(x), exponential(x), sin_cos(x).at[0], sin_cos(x).at[1],
                            inverse_normal(Vector<Real, 1>{{x}}).at[0]};
    for (int row = 0; row < 5; ++row) args.to[row * args.count + index] = results[row];
}
