// Changes each entry by itself: fill, copy, scal, axpy, swap and rot. The entries are the batch.
//
// Parameters: the UPDATE; the entries for EACH thread.

struct Arguments {
    Task task;
    WideScalar alpha;
    f64 cosine;
};

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    const Task& task = args.task;
    const auto index = [](int i) { return (Index(blockIdx.x) * EACH + i) * THREADS + threadIdx.x; };
    Scalar ys[EACH], xs[EACH];
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        if (index(i) >= task.count) break;
        if (UPDATE != FILL && UPDATE != COPY) ys[i] = *task.entry<Scalar, Y>(index(i));
        if (UPDATE != FILL && UPDATE != SCALE)
            xs[i] = conjugate_if<CONJUGATES[X]>(*task.entry<Scalar, X>(index(i)));
    }
    const Scalar alpha = nearest(args.alpha);
    const Real cosine = args.cosine;
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        if (index(i) >= task.count) break;
        Scalar& y = *task.entry<Scalar, Y>(index(i));
        const auto x = [&]() -> Scalar& { return *task.entry<Scalar, X>(index(i)); };
        if (UPDATE == FILL) y = alpha;
        if (UPDATE == COPY || UPDATE == SWAP) y = xs[i];
        if (UPDATE == SCALE) y = times(alpha, ys[i]);
        if (UPDATE == AXPY) y = times(alpha, xs[i]) + ys[i];
        if (UPDATE == SWAP) x() = ys[i];
        if (UPDATE == ROTATE) {
            y = ys[i] * cosine - times(conjugate(alpha), xs[i]);
            x() = xs[i] * cosine + times(alpha, ys[i]);
        }
    }
}
