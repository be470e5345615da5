// Nothing but independent FMAs.
//
// Parameters: Real, CHAINS in a thread, STEPS in a chain.

struct Arguments {
    f64* sums;
};

KERNEL(const Arguments args) {
    const Real factor = Real(1) / (threadIdx.x + 2);
    Real chains[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; ++i) chains[i] = i;
#pragma unroll 32
    for (int step = 0; step < STEPS; ++step) {
#pragma unroll
        for (Real& chain : chains) chain = chain * factor + 1;
    }
    Real sum = 0;
#pragma unroll
    for (const Real chain : chains) sum += chain;
    args.sums[blockIdx.x * THREADS + threadIdx.x] = sum;
}
