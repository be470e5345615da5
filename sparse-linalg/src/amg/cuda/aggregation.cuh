// Aggregation around a maximal independent set at distance two (Bell, Dalton and Olson, 2012).
//
// A node becomes a root if its key is the highest within two couplings, and is out if a root lies
// there. No step reads what another thread of it writes, so the result is always the same.

constexpr u32 OUT = 0, ROOT = 0xffffffff;

INLINE void seed(const Arguments& args, u32 node) {
    // A root with most of its neighbours taken would make a tiny aggregate, and a dense coarse
    // level.
    int free_beyond_taken = 0;
    if (args.roots[node] == 0) {
        args.for_each(node, [&](u64, u32 other) {
            if (other != node) free_beyond_taken += args.roots[other] == 0 ? 1 : -1;
        });
    }
    // Each of these steps permutes the numbers of 31 bits, so no two keys are equal.
    constexpr u32 MASK = 0x7fffffff;
    u32 key = node * 0x9e3779b9 & MASK;
    key = (key ^ key >> 15) * 0x85ebca6b & MASK;
    args.keys[node] = free_beyond_taken > 0 ? (key ^ key >> 13) + 1 : OUT;
}

INLINE void spread(const Arguments& args, u32 node) {
    u32 best = args.keys[node];
    if (args.roots[node] == 0 && best != ROOT)
        args.for_each(node, [&](u64, u32 other) { best = larger(best, args.keys[other]); });
    args.best[node] = best;
}

// The finding is 1 if a node is still undecided.
INLINE void decide(const Arguments& args, u32 node) {
    const u32 key = args.keys[node];
    if (key == OUT || key == ROOT) return;
    u32 best = args.best[node];
    if (best != ROOT)
        args.for_each(node, [&](u64, u32 other) { best = larger(best, args.best[other]); });
    if (best == key || best == ROOT)
        args.keys[node] = best == key ? ROOT : OUT;
    else if (*static_cast<volatile u64*>(args.findings) == 0)
        atomicMax(args.findings, u64(1));
}

INLINE void gather(const Arguments& args, u32 node) {
    if (args.roots[node] != 0) return;
    u32 root = args.keys[node] == ROOT ? node + 1 : 0;
    if (root == 0)
        args.for_each(node,
                      [&](u64, u32 other) { root = args.keys[other] == ROOT ? other + 1 : root; });
    args.roots[node] = root;
}

// A node that is still free joins the aggregate to which it is coupled most, or else stays alone.
INLINE void join(const Arguments& args, u32 node) {
    u32 root = args.roots[node];
    if (root == 0 && args.largest[node] > 0) {
        f32 most = 0;
        root = node + 1;
        args.for_each(node, [&](u64 entry, u32 other) {
            if (args.roots[other] == 0 || args.weights[entry] <= most) return;
            most = args.weights[entry];
            root = args.roots[other];
        });
    }
    args.best[node] = root;
    args.starts[node] = root != 0;
    args.numbers[node] = root == node + 1;
}

INLINE void number(const Arguments& args, u32 node) {
    const u32 root = args.best[node];
    if (root == 0) return;
    args.columns[args.starts[node]] = args.numbers[root - 1];
    args.result[args.starts[node]] = scalar(1);
}
