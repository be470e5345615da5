// Sums one value of each thread in each of the ways of reduce.cuh, and writes a row for each way.

struct Arguments {
    const Scalar* from;
    Scalar* to;
};

KERNEL(const Arguments args) {
    const Scalar own = nearest(Complex<f64>{real_part(args.from[threadIdx.x]), 0});
    const auto add = [](Scalar a, Scalar b) { return a + b; };
    Scalar* const to = args.to + threadIdx.x;
    to[0] = warp_all_reduce<8>(own, add);
    to[THREADS] = warp_sum_descending(own);
    to[2 * THREADS] = warp_sum_descending(own, 2, 16);
    ThreadGroup<THREADS, sizeof(Scalar)> block{shared_memory<Scalar>()};
    to[3 * THREADS] = block.all_reduce(own, add);
    to[4 * THREADS] = block.all_reduce(scalar(norm_sqr(own) + l1_norm(own)), add);
    __syncthreads();
    to[5 * THREADS] = reduce_warps_in_order(own, shared_memory<Scalar>(), add);
}
