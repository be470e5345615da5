// The tensor cores in f64. A complex product is four real ones.

struct Sums : Fragments<f64> {
    template <int COUNT>
    struct Fragment {
        f64 re[COUNT], im[COUNT];

        template <typename KTile>
        INLINE void read(const In* k_tile, int first_line, int line, int step) {
#pragma unroll
            for (int i = 0; i < COUNT; ++i) {
                const In value = *KTile::at(k_tile, first_line + lane() / 4, lane() % 4,
                                            line + i % (COUNT / 2) * 8, step + i / (COUNT / 2) * 4);
                re[i] = real_part(value);
                im[i] = imaginary_part(conjugate_if<KTile::CONJUGATE>(value));
            }
        }
    };

    // A turn multiplies one fragment of a by a row of those of b, while the next are read.
    static constexpr int TURNS = STEPS / 8 * DOWN;
    Fragment<4> next_a;
    Fragment<2> next_b[ACROSS];

    INLINE void start(KTiles k_tiles, int turn = 0) {
        const int step = turn / DOWN * 8;
        next_a.read<KTileOfA>(k_tiles.a, warp_top(), turn % DOWN * 16, step);
#pragma unroll
        for (int j = 0; j < ACROSS && turn % DOWN == 0; ++j)
            next_b[j].read<KTileOfB>(k_tiles.b, warp_left(), 8 * j, step);
    }

    template <typename Fetch, typename Advance>
    INLINE void multiply(KTiles k_tiles, const Fetch& fetch, const Advance& advance) {
        Fragment<2> b[ACROSS];
#pragma unroll
        for (int turn = 0; turn < TURNS; ++turn) {
            const Fragment<4> a = next_a;
#pragma unroll
            for (int j = 0; j < ACROSS && turn % DOWN == 0; ++j) b[j] = next_b[j];
            if (turn == (TURNS > 1)) fetch();
            if (turn + 1 < TURNS)
                start(k_tiles, turn + 1);
            else
                start(advance());

            auto &re = sums[0][turn % DOWN], &im = sums[IS_COMPLEX][turn % DOWN];
#pragma unroll
            for (int j = 0; j < ACROSS; ++j) {
                mma(re[j], a.re, b[j].re);
                if (IS_COMPLEX) mma(im[j], a.re, b[j].im);
            }
#pragma unroll
            for (int j = 0; j < ACROSS && IS_COMPLEX; ++j) {
                mma(re[j], {-a.im[0], -a.im[1], -a.im[2], -a.im[3]}, b[j].im);
                mma(im[j], a.im, b[j].re);
            }
        }
    }

    INLINE void finish() {}
};
