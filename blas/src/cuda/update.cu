// Changes to each entry by itself. The entries are the batch.
//
// Parameters: the UPDATE; the entries for EACH thread.

constexpr int Y = 0, X = 1;

enum Update { FILL, COPY, SCALE, ADD, SWAP, ROTATE };

KERNEL(const Arguments args) {
    const auto index = [](int i) { return (Index(blockIdx.x) * EACH + i) * THREADS + threadIdx.x; };
    Scalar ys[EACH], xs[EACH];
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        if (index(i) >= args.count) break;
        if (UPDATE != FILL && UPDATE != COPY) ys[i] = *args.entry<Scalar, Y>(index(i));
        if (UPDATE != FILL && UPDATE != SCALE)
            xs[i] = conjugate_if<CONJUGATES[X]>(*args.entry<Scalar, X>(index(i)));
    }
    const Scalar alpha = args.alpha();
    const Real cosine = real_part(args.beta());
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        if (index(i) >= args.count) break;
        Scalar &y = *args.entry<Scalar, Y>(index(i)), &x = *args.entry<Scalar, X>(index(i));
        if (UPDATE == FILL) y = alpha;
        if (UPDATE == COPY || UPDATE == SWAP) y = xs[i];
        if (UPDATE == SCALE) y = times(alpha, ys[i]);
        if (UPDATE == ADD) y = times(alpha, xs[i]) + ys[i];
        if (UPDATE == SWAP) x = ys[i];
        if (UPDATE == ROTATE) {
            y = ys[i] * cosine - times(conjugate(alpha), xs[i]);
            x = xs[i] * cosine + times(alpha, ys[i]);
        }
    }
}
