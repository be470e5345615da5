// The tensor cores in f64. A complex product is four real ones.

struct Sums : Fragments<f64> {
    // The real parts, the imaginary ones, and their negatives.
    template <typename Slab, int COUNT>
    INLINE static void read(f64 (&parts)[3][COUNT], const In* slab, int line, int step) {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) {
            const int own_line = line + lane() / 4 + i % (COUNT / 2) * 8,
                      own_step = step + lane() % 4 + i / (COUNT / 2) * 4;
            const In value = conjugate_if<Slab::CONJUGATE>(slab[Slab::slot(own_line, own_step)]);
            parts[0][i] = real_part(value);
            parts[1][i] = imaginary_part(value);
            parts[2][i] = -imaginary_part(value);
        }
    }

    template <typename Meanwhile>
    INLINE void multiply(const In* a, const In* b, const Meanwhile& meanwhile) {
#pragma unroll
        for (int step = 0; step < STEPS; step += 8) {
            f64 from_a[3][4], from_b[ACROSS][3][2];
#pragma unroll
            for (int j = 0; j < ACROSS; ++j) read<SlabOfB>(from_b[j], b, warp_left() + 8 * j, step);
#pragma unroll
            for (int i = 0; i < DOWN; ++i) {
                read<SlabOfA>(from_a, a, warp_top() + 16 * i, step);
#pragma unroll
                for (int j = 0; j < ACROSS; ++j) {
                    mma(sums[0][i][j], from_a[0], from_b[j][0]);
                    if (IS_COMPLEX) mma(sums[IS_COMPLEX][i][j], from_a[0], from_b[j][1]);
                }
#pragma unroll
                for (int j = 0; j < ACROSS && IS_COMPLEX; ++j) {
                    mma(sums[0][i][j], from_a[2], from_b[j][1]);
                    mma(sums[IS_COMPLEX][i][j], from_a[1], from_b[j][0]);
                }
                if (step == 0 && i == 0) meanwhile();
            }
        }
    }
};
