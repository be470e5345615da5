// Plain multiply-adds. The lanes of a warp are 4 by 8, and read whole vectors.

struct Sums {
    static constexpr int ROWS = WARP_ROWS / 4, COLUMNS = WARP_COLUMNS / 8, RUN = 16 / sizeof(In);
    In sums[ROWS][COLUMNS] = {};

    INLINE static int row(int i) {
        return warp_top() + (i / RUN * 4 + lane() / 16 * 2 + lane() % 2) * RUN + i % RUN;
    }
    INLINE static int column(int j) {
        return warp_left() + (j / RUN * 8 + lane() / 2 % 8) * RUN + j % RUN;
    }
    INLINE In sum(int i, int j) const { return sums[i][j]; }

    template <typename Slab, int COUNT>
    INLINE static void read(In (&values)[COUNT], const In* slab, int (*line)(int), int step) {
#pragma unroll
        for (int i = 0; i < COUNT; i += RUN) {
            const auto run =
                *reinterpret_cast<const Vector<In, RUN>*>(slab + Slab::slot(line(i), step));
#pragma unroll
            for (int j = 0; j < RUN; ++j) values[i + j] = conjugate_if<Slab::CONJUGATE>(run.at[j]);
        }
    }

    template <typename Meanwhile>
    INLINE void multiply(const In* a, const In* b, const Meanwhile& meanwhile) {
        In from_a[2][ROWS], from_b[2][COLUMNS];
        const auto read_both = [&](int step) {
            read<SlabOfA>(from_a[step % 2], a, row, step);
            read<SlabOfB>(from_b[step % 2], b, column, step);
        };
        read_both(0);
#pragma unroll
        for (int step = 0; step < STEPS; ++step) {
            if (step + 1 < STEPS) read_both(step + 1);
            if (step == 0) meanwhile();
#pragma unroll
            for (int n = 0; n < ROWS * COLUMNS; ++n) {
                // Back and forth, so that each product shares a factor with the one before.
                const int i = n / COLUMNS, j = i % 2 ? COLUMNS - 1 - n % COLUMNS : n % COLUMNS;
                sums[i][j] = multiply_add(from_a[step % 2][i], from_b[step % 2][j], sums[i][j]);
            }
        }
    }
};
