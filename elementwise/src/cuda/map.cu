// The kernel of a map, which stores the results of every point.

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    const Index first = Index(blockIdx.x) * (THREADS * ITEMS) + threadIdx.x, end = Index(args.len);
    if (first >= end) return;
    Point points[ITEMS];
    State results[ITEMS];
    evaluate(args, {}, first, THREADS, end, points, results);
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
        if (first + item * THREADS < end) store(args, points[item], 0, results[item]);
    }
}
