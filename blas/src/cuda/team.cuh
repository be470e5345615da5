// The threads that work on one matrix or row: a part of a warp, or the whole block.
//
// Parameters: the size of a TEAM, which is a power of two.

template <int LANES, typename T, typename Join>
INLINE T join_lanes(T value, const Join& join) {
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2)
        value = join(value, shuffle_xor(value, distance));
    return value;
}

// A team of several warps needs `shared` memory for two values of SLOT_BYTES for each.
template <int SLOT_BYTES>
struct Team {
    static constexpr int WARPS = ceil_div(TEAM, WARP);

    void* shared;
    int turn = 0;

    INLINE static u32 member() { return threadIdx.x % TEAM; }
    INLINE static u32 number() { return threadIdx.x / TEAM; }

    INLINE static void barrier() {
        if constexpr (TEAM > WARP)
            __syncthreads();
        else
            __syncwarp();
    }

    // Gives every member the `join` of all their values. It must be commutative.
    template <typename T, typename Join>
    INLINE T all(T value, const Join& join) {
        return all_by_lanes(value,
                            [&](T own, auto lanes) { return join_lanes<lanes.VALUE>(own, join); });
    }

    // The same, given a way to join each group of a Constant number of lanes.
    template <typename T, typename JoinLanes>
    INLINE T all_by_lanes(T value, const JoinLanes& join) {
        static_assert(sizeof(T) <= SLOT_BYTES, "it must fit a slot");
        value = join(value, Constant<smaller(TEAM, WARP)>{});
        if constexpr (TEAM <= WARP) return value;
        // Taking turns saves the barrier that would guard these slots against the next call.
        turn ^= 1;
        T* const slots = reinterpret_cast<T*>(static_cast<u8*>(shared) + turn * WARPS * SLOT_BYTES);
        if (threadIdx.x % WARP == 0) slots[threadIdx.x / WARP] = value;
        __syncthreads();
        return join(slots[threadIdx.x % WARPS], Constant<WARPS>{});
    }
};
