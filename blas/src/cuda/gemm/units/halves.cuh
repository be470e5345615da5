// The tensor cores in f16 and bf16, a warp at a time.

struct Sums : Fragments<f32> {
    // 16 lines by 16 steps. Word i has the later lines if i is odd, and the later steps if i >= 2.
    template <typename KTile>
    INLINE static void read(u32 (&words)[4], const In* k_tile, int line, int step) {
        const int row = lane() % 8;
        line += lane() / 8 % 2 * 8 + (KTile::ALONG_K ? row : 0);
        step += lane() / 16 * 8 + (KTile::ALONG_K ? 0 : row);
        load_squares<!KTile::ALONG_K>(words, k_tile + KTile::place(line, step));
    }

    INLINE void start(KTiles) {}
    INLINE void finish() {}

    template <typename Fetch, typename Advance>
    INLINE void multiply(KTiles k_tiles, const Fetch& fetch, const Advance& advance) {
#pragma unroll
        for (int step = 0; step < STEPS; step += 16) {
            u32 from_a[DOWN][4], from_b[ACROSS / 2][4];
#pragma unroll
            for (int i = 0; i < DOWN; ++i)
                read<KTileOfA>(from_a[i], k_tiles.a, warp_top() + 16 * i, step);
#pragma unroll
            for (int j = 0; j < ACROSS / 2; ++j)
                read<KTileOfB>(from_b[j], k_tiles.b, warp_left() + 16 * j, step);
#pragma unroll
            for (int n = 0; n < DOWN * ACROSS; ++n) {
                const int i = n / ACROSS, j = n % ACROSS;
                mma<In>(sums[0][i][j], from_a[i], {from_b[j / 2][j % 2], from_b[j / 2][j % 2 + 2]});
            }
            if (step == 0) fetch();
        }
        advance();
    }
};
