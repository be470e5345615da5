// The tensor cores in f16 and bf16, four warps at a time and straight from shared memory.

// A k-tile's product is still under way during the next barrier.
struct Sums : Fragments<f32> {
    INLINE void start(KTiles) {}

    template <typename Fetch, typename Advance>
    INLINE void multiply(KTiles k_tiles, const Fetch& fetch, const Advance& advance) {
        const In* const own = k_tiles.a + KTileOfA::place(warp_top() / 64 * 64, 0);
        start_warpgroup_mma<KTileOfA::ALONG_K, KTileOfB::ALONG_K>(sums[0][0], own, k_tiles.b);
        fetch();
        await_warpgroup_mma<1>(sums[0][0]);
        advance();
    }

    INLINE void finish() { await_warpgroup_mma<0>(sums[0][0]); }
};
