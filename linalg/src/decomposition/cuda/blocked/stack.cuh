// The workspace of the blocked route.

// A column-major matrix for each member of a slab.
template <typename T>
struct Stack {
    T* start;
    // The entries from one column to the next, and from one matrix to the next.
    u64 pitch, step;

    INLINE T* column(u64 matrix, u64 j) const { return start + matrix * step + j * pitch; }
};

using Block = ThreadGroup<THREADS, 2 * sizeof(f64)>;

template <typename T>
INLINE T block_sum(Block& block, T value) {
    return block.all_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T>
INLINE T warp_largest(T value) {
    return warp_all_reduce(value, [](T a, T b) { return larger(a, b); });
}
