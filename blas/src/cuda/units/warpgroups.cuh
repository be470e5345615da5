// The tensor cores in f16 and bf16, four warps at a time and straight from shared memory.

// A slab's product is still under way during the next barrier.
struct Sums : Fragments<f32> {
    INLINE void start(Slabs) {}

    template <typename Fetch, typename Advance>
    INLINE void multiply(Slabs slabs, const Fetch& fetch, const Advance& advance) {
        const In* const own = slabs.a + SlabOfA::slot(warp_top() / 64 * 64, 0);
        start_warpgroup_mma<SlabOfA::ALONG_K, SlabOfB::ALONG_K>(sums[0][0], own, slabs.b);
        fetch();
        await_warpgroup_mma<1>(sums[0][0]);
        advance();
    }

    INLINE void finish() { await_warpgroup_mma<0>(sums[0][0]); }
};
