// Multiplies k-tiles by plain multiply-adds, without tensor cores. A warp's lanes form a grid of
// 4 by 8, and read whole vectors.

struct Sums {
    static constexpr int ROWS = WARP_ROWS / 4, COLUMNS = WARP_COLUMNS / 8,
                         RUN = 16 / sizeof(Scalar);
    Scalar sums[ROWS][COLUMNS] = {};
    // One step is read while the one before is multiplied.
    Scalar from_a[2][ROWS], from_b[2][COLUMNS];

    // Neighbouring lanes that share their vectors cost shared memory less.
    INLINE static int top() { return warp_top() + (lane() / 16 * 2 + lane() % 2) * RUN; }
    INLINE static int left() { return warp_left() + lane() / 2 % 8 * RUN; }
    INLINE static int row(int i) { return top() + i / RUN * 4 * RUN + i % RUN; }
    INLINE static int column(int j) { return left() + j / RUN * 8 * RUN + j % RUN; }
    INLINE Scalar sum(int i, int j) const { return sums[i][j]; }

    template <typename KTile, int LANES, int COUNT>
    INLINE static void read(Scalar (&values)[COUNT], const In* k_tile, int line, int step) {
#pragma unroll
        for (int i = 0; i < COUNT; i += RUN) {
            const auto run = *reinterpret_cast<const Vector<In, RUN>*>(
                KTile::at(k_tile, line, 0, i * LANES, step));
#pragma unroll
            for (int j = 0; j < RUN; ++j)
                values[i + j] = conjugate_if<KTile::CONJUGATE>(widened(run.at[j]));
        }
    }

    INLINE void start(KTiles k_tiles, int step = 0) {
        read<KTileOfA, 4>(from_a[step % 2], k_tiles.a, top(), step);
        read<KTileOfB, 8>(from_b[step % 2], k_tiles.b, left(), step);
    }

    template <typename Fetch, typename Advance>
    INLINE void multiply(KTiles k_tiles, const Fetch& fetch, const Advance& advance) {
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            if (step + 1 < STEPS)
                start(k_tiles, step + 1);
            else
                start(advance());
            if (step == 0) fetch();
#pragma unroll
            for (int n = 0; n < ROWS * COLUMNS; ++n) {
                // Back and forth, so that each product shares a factor with the one before.
                const int i = n / COLUMNS, j = i % 2 ? COLUMNS - 1 - n % COLUMNS : n % COLUMNS;
                sums[i][j] = multiply_add(from_a[step % 2][i], from_b[step % 2][j], sums[i][j]);
            }
        }
    }

    INLINE void finish() {}
};
