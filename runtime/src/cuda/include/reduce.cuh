// Reductions over the lanes of a warp and over the threads of a block.
//
// Each has a fixed order of operations, on which the bits of the libraries' results depend. Every
// thread of the warp, or of the block, must take part.

// An integer that a generic lambda can use as a constant.
template <int I>
struct Constant {
    static constexpr int VALUE = I;
};

// A butterfly all-reduce over each group of LANES neighbouring lanes, at the distances 1, 2, 4 and
// so on. `op` must be commutative.
template <int LANES = WARP, typename T, typename Op>
INLINE T warp_all_reduce(T value, const Op& op) {
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2)
        value = op(value, shuffle_xor(value, distance));
    return value;
}

// A butterfly sum at the distances 16, 8, 4 and so on, of which it takes only those from `least` to
// below `bound`. Every lane gets the sum of its group.
template <typename T>
INLINE T warp_sum_descending(T value, int least = 1, int bound = WARP) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        if (distance >= least && distance < bound) value = value + shuffle_xor(value, distance);
    }
    return value;
}

// Combines the values that the first lanes of the block's warps hold, in the order of the warps.
// Only thread 0 gets the result. `slots` is shared memory for one value of each warp.
template <typename T, typename Op>
INLINE T reduce_warps_in_order(T value, T* slots, const Op& op) {
    if (threadIdx.x % WARP == 0) slots[threadIdx.x / WARP] = value;
    __syncthreads();
    for (int warp = 1; warp < THREADS / WARP && threadIdx.x == 0; ++warp)
        value = op(value, slots[warp]);
    return value;
}

// The sum of the values of the block's earlier threads. `slots` is shared memory for one value of
// each warp, and is in use until the next barrier.
template <typename T>
INLINE T block_exclusive_sum(T value, T* slots) {
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    T sum = value;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        const T earlier = shuffle(sum, larger(lane - distance, 0));
        if (lane >= distance) sum += earlier;
    }
    if (lane == WARP - 1) slots[warp] = sum;
    __syncthreads();
#pragma unroll
    for (int other = 0; other < THREADS / WARP - 1; ++other)
        if (other < warp) sum += slots[other];
    return sum - value;
}

// True in the block that is the last of so many `blocks` to get here, which then sees all that the
// others wrote before. `counter` must be zero, and is left so. `verdict` is in shared memory.
INLINE bool is_last_block(u32* counter, u32 blocks, bool& verdict) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        verdict = atomicInc(counter, blocks - 1) == blocks - 1;
        __threadfence();
    }
    __syncthreads();
    return verdict;
}

// SIZE neighbouring threads that work together: a part of a warp, or the whole block. SIZE is a
// power of two. A group of several warps needs `shared` memory of 2 * SLOT_BYTES for each warp.
template <int SIZE, int SLOT_BYTES>
struct ThreadGroup {
    static constexpr int WARPS = ceil_div(SIZE, WARP);

    void* shared;
    int phase = 0;

    // The number of this thread in its group, and the number of the group in its block.
    INLINE static u32 rank() { return threadIdx.x % SIZE; }
    INLINE static u32 number() { return threadIdx.x / SIZE; }

    INLINE static void barrier() {
        if constexpr (SIZE > WARP)
            __syncthreads();
        else
            __syncwarp();
    }

    // Gives every thread the reduction of all their values. `op` must be commutative.
    template <typename T, typename Op>
    INLINE T all_reduce(T value, const Op& op) {
        return all_reduce_by(
            value, [&](T own, auto lanes) { return warp_all_reduce<lanes.VALUE>(own, op); });
    }

    // An all-reduce that is built from the caller's own all-reduce over a Constant number of lanes.
    template <typename T, typename ReduceLanes>
    INLINE T all_reduce_by(T value, const ReduceLanes& reduce_lanes) {
        static_assert(sizeof(T) <= SLOT_BYTES, "it must fit a slot");
        value = reduce_lanes(value, Constant<smaller(SIZE, WARP)>{});
        if constexpr (SIZE <= WARP) return value;
        // Double buffering saves the barrier that would guard the slots against the next call.
        phase ^= 1;
        T* const slots =
            reinterpret_cast<T*>(static_cast<u8*>(shared) + phase * WARPS * SLOT_BYTES);
        if (threadIdx.x % WARP == 0) slots[threadIdx.x / WARP] = value;
        __syncthreads();
        return reduce_lanes(slots[threadIdx.x % WARPS], Constant<WARPS>{});
    }
};
