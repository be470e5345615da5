// The consumers in f16 and bf16. Each warpgroup multiplies 64 rows straight from shared memory.

struct Sums : Fragments<f32> {
    static INLINE void start(f32 (&to)[ACROSS][4], KTiles k_tiles, int part_of_a, int part_of_b,
                             bool adds = true) {
        start_warpgroup_mma<BoxesOfA::ALONG_K, BoxesOfB::ALONG_K>(
            to, k_tiles.a + part_of_a * BoxesOfA::SIZE + warp_top() / 64 * 64 * STEPS,
            k_tiles.b + part_of_b * BoxesOfB::SIZE, adds);
    }

    // Adds the products of so many k-tiles, each of which it must `acquire` and `release`.
    template <typename Acquire, typename Release>
    INLINE void accumulate(int count, const Acquire& acquire, const Release& release) {
        if constexpr (PARTS > 1) return accumulate_parts(count, acquire, release);
#pragma unroll 1
        for (int k_tile = 0; k_tile < count; ++k_tile) {
            start(sums[0][0], k_tiles_of(acquire()), 0, 0);
            await_warpgroup_mma<1>(sums[0][0]);
            if (k_tile > 0) release();
        }
        await_warpgroup_mma<0>(sums[0][0]);
        release();
    }

    // The tensor cores cut off their sums instead of rounding them. So they sum the products of the
    // leading parts over only one k-tile, which the plain cores add to the rest, and they keep the
    // small products apart (Ootomo and Yokota, 2022). The smallest three of the nine are left out.
    template <typename Acquire, typename Release>
    INLINE void accumulate_parts(int count, const Acquire& acquire, const Release& release) {
        f32 leading[ACROSS][4], small[ACROSS][4] = {};
        const auto add = [&](const f32(&terms)[ACROSS][4]) {
#pragma unroll
            for (int i = 0; i < 4 * ACROSS; ++i) sums[0][0][i / 4][i % 4] += terms[i / 4][i % 4];
        };
#pragma unroll 1
        for (int k_tile = 0; k_tile < count; ++k_tile) {
            const KTiles k_tiles = k_tiles_of(acquire());
            start(leading, k_tiles, 0, 0, false);
            start(small, k_tiles, 0, 2), start(small, k_tiles, 2, 0), start(small, k_tiles, 1, 1);
            start(small, k_tiles, 0, 1), start(small, k_tiles, 1, 0);
            await_warpgroup_mma<0>(leading), await_warpgroup_mma<0>(small);
            release();
            add(leading);
        }
        add(small);
    }
};
