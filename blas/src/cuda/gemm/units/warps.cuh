// Code shared by the MMA units, which are the kinds of hardware that multiply k-tiles. Each kernel
// is compiled with one unit.
//
// A unit's `Sums` are those of one thread, and say where in the tile they belong. They `start` on
// the first KTiles, `multiply` each in turn, and `finish`. `multiply` calls `fetch` once it has
// given the hardware something to do, and `advance` for the next KTiles once it has read all of
// these.
//
// A thread has ROWS by COLUMNS sums, in runs of RUN neighbouring columns.
//
// Parameters: the rows and columns of the block's TILE, and the WARPS down and across it.

constexpr int WARP_ROWS = TILE[0] / WARPS[0], WARP_COLUMNS = TILE[1] / WARPS[1],
              WARPS_ACROSS = WARPS[1];

struct KTiles {
    const In *a, *b;
};

INLINE int lane() {
    return threadIdx.x % WARP;
}
INLINE int warp_top() {
    return threadIdx.x / WARP / WARPS_ACROSS * WARP_ROWS;
}
INLINE int warp_left() {
    return threadIdx.x / WARP % WARPS_ACROSS * WARP_COLUMNS;
}

// Sums in the 16 x 8 fragments of the tensor cores. HEIGHT is a parameter so that NVRTC does not
// check the array's size for a unit without fragments, whose warps may have fewer rows.
template <typename T, int HEIGHT = WARP_ROWS>
struct Fragments {
    static constexpr int DOWN = HEIGHT / 16, ACROSS = WARP_COLUMNS / 8;
    static constexpr int ROWS = 2 * DOWN, COLUMNS = 2 * ACROSS, RUN = 2;
    // The real parts, and then any imaginary ones.
    T sums[1 + IS_COMPLEX][DOWN][ACROSS][4] = {};

    INLINE static int row(int i) { return warp_top() + i * 8 + lane() / 4; }
    INLINE static int column(int j) { return warp_left() + j / 2 * 8 + lane() % 4 * 2 + j % 2; }
    INLINE Scalar sum(int i, int j) const {
        const int entry = i % 2 * 2 + j % 2;
        return scalar(sums[0][i / 2][j / 2][entry], sums[IS_COMPLEX][i / 2][j / 2][entry]);
    }
};
