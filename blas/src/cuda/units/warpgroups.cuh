// The tensor cores in f16 and bf16, four warps at a time and straight from shared memory.

// A slab's product is still under way during the next barrier.
struct Sums : Fragments<f32> {
    template <typename Meanwhile>
    INLINE void multiply(const In* a, const In* b, const Meanwhile& meanwhile) {
        const In* const own = a + SlabOfA::slot(warp_top() / 64 * 64, 0);
        start_warpgroup_mma<SlabOfA::ALONG_K, SlabOfB::ALONG_K>(sums[0][0], own, b);
        meanwhile();
        await_warpgroup_mma<1>(sums[0][0]);
    }

    INLINE void finish() { await_warpgroup_mma<0>(sums[0][0]); }
};
