// A multistage software pipeline, as in CUTLASS: the block walks along k a k-tile at a time, and
// while one is multiplied, the next few are on their way into the other STAGES of shared memory.
//
// Parameters: STAGES, and the k-tiles that are fetched AHEAD.

constexpr int STAGE_SIZE = KTileOfA::SIZE + KTileOfB::SIZE;

INLINE void accumulate(Sums& sums, KTileOfA a, KTileOfB b, i64 k) {
    // The stages take turns. Offsets keep the compiler sure that they are in shared memory.
    const auto after = [](int stage) {
        return stage == (STAGES - 1) * STAGE_SIZE ? 0 : stage + STAGE_SIZE;
    };
    In* const shared = shared_memory<In>();
    int free = 0, current = (STAGES - 1) * STAGE_SIZE;
    i64 unfetched = k;
    const auto fetch = [&] {
        if (unfetched > 0) {
            a.fetch(shared + free, smaller<i64>(unfetched, STEPS));
            b.fetch(shared + free + KTileOfA::SIZE, smaller<i64>(unfetched, STEPS));
        }
        commit_copies();
        unfetched -= STEPS, free = after(free);
    };
    const auto k_tiles = [&] {
        return KTiles{shared + current, shared + current + KTileOfA::SIZE};
    };
    const auto advance = [&] {
        await_copies<AHEAD - 1>();
        if constexpr (MMA_UNIT == WARPGROUPS) fence_async_proxy();
        __syncthreads();
        current = after(current);
        return k_tiles();
    };

#pragma unroll 1
    for (int k_tile = 0; k_tile < AHEAD; ++k_tile) fetch();
    sums.start(advance());
#pragma unroll 1
    while (unfetched > -AHEAD * STEPS) sums.multiply(k_tiles(), fetch, advance);
    sums.finish();
}
