// The consumers in f64, which read fragments from the swizzled k-tiles.

struct Sums : Fragments<f64> {
    // An entry of a k-tile, in this lane's line of the `group`th eight from `first` on. The steps
    // of each `quarter` are dealt to the lanes so that none share a bank, whichever way the rows
    // run.
    template <typename KTile>
    static INLINE f64 read(const In* k_tile, int first, int group, int quarter) {
        const int g = lane() / 4, t = lane() % 4, step = t / 2 * 8 + (quarter ^ t) * 2 + t % 2;
        if constexpr (KTile::ALONG_K)
            return (k_tile + (first + g) * STEPS + (step ^ g * 2))[group * 8 * STEPS];
        else
            return (k_tile + (first + step) * STEPS +
                    ((group % 2 * 8 + g) ^ step % 8 * 2))[group / 2 * STEPS * STEPS];
    }

    // A turn multiplies one fragment of a by a row of those of b, while the next are read.
    static constexpr int TURNS = 2 * DOWN;
    f64 next_a[4], next_b[ACROSS][2];

    INLINE void start(u32 stage, int turn = 0) {
        const KTiles k_tiles = k_tiles_of(stage);
        const int pair = turn / DOWN * 2;
#pragma unroll
        for (int at = 0; at < 4; ++at)
            next_a[at] =
                read<BoxesOfA>(k_tiles.a, warp_top(), turn % DOWN * 2 + at % 2, pair + at / 2);
#pragma unroll
        for (int at = 0; at < 2 * ACROSS && turn % DOWN == 0; ++at)
            next_b[at / 2][at % 2] = read<BoxesOfB>(k_tiles.b, warp_left(), at / 2, pair + at % 2);
    }

    // Adds the products of so many k-tiles, each of which it must `acquire` and `release`.
    template <typename Acquire, typename Release>
    INLINE void accumulate(int count, const Acquire& acquire, const Release& release) {
        u32 stage = acquire();
        start(stage);
#pragma unroll 1
        for (int left = count - 1; left >= 0; --left) {
            f64 b[ACROSS][2];
#pragma unroll
            for (int turn = 0; turn < TURNS; ++turn) {
                const f64 a[] = {next_a[0], next_a[1], next_a[2], next_a[3]};
#pragma unroll
                for (int at = 0; at < 2 * ACROSS && turn % DOWN == 0; ++at)
                    b[at / 2][at % 2] = next_b[at / 2][at % 2];
                if (turn + 1 < TURNS) {
                    start(stage, turn + 1);
                } else {
                    // A load that is still queued must not meet the next k-tile.
                    fence_async_proxy();
                    release();
                    if (left > 0) start(stage = acquire());
                }
#pragma unroll
                for (int j = 0; j < ACROSS; ++j) mma(sums[0][turn % DOWN][j], a, b[j]);
            }
        }
    }
};
