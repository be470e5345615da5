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
        auto& totals = sums[0][0];
#pragma unroll 1
        for (int k_tile = 0; k_tile < count; ++k_tile) {
            const KTiles k_tiles = k_tiles_of(acquire());
            if constexpr (PARTS == 1) {
                start(totals, k_tiles, 0, 0);
                await_warpgroup_mma<1>(totals);
                if (k_tile > 0) release();
            } else {
                add_split_product(k_tiles, release);
            }
        }
        if constexpr (PARTS == 1) await_warpgroup_mma<0>(totals), release();
    }

    // The tensor cores cut off their sums instead of rounding them. So they take the small terms
    // first and sum only one k-tile, which the plain cores add to the rest (Ootomo and Yokota,
    // 2022). The three smallest of the nine products are below a quarter of f32's rounding.
    template <typename Release>
    INLINE void add_split_product(KTiles k_tiles, const Release& release) {
        f32 terms[ACROSS][4];
        start(terms, k_tiles, 0, 2, false);
        start(terms, k_tiles, 2, 0), start(terms, k_tiles, 1, 1);
        start(terms, k_tiles, 0, 1), start(terms, k_tiles, 1, 0);
        start(terms, k_tiles, 0, 0);
        await_warpgroup_mma<0>(terms);
        release();
#pragma unroll
        for (int i = 0; i < 4 * ACROSS; ++i) sums[0][0][i / 4][i % 4] += terms[i / 4][i % 4];
    }
};
