// The order of the tiles of c, and how a block's sums go into one.
//
// Parameters: the UPLO of c, and whether it is HERMITIAN.

constexpr int TILE_ROWS = TILE[0], TILE_COLUMNS = TILE[1];

struct TilePlace {
    u32 matrix;
    i64 top, left;
};

// Tiles of so many ROWS are dealt out in bands, so that those under way share their k-tiles in L2.
template <int ROWS>
struct TileOrder {
    static constexpr u32 BAND = 8;
    u32 down, across;

    INLINE explicit TileOrder(const Task& task)
        : down(ceil_div(task.rows(C), ROWS)), across(ceil_div(task.columns(C), TILE_COLUMNS)) {}

    // The tiles of one matrix.
    INLINE u32 tiles() const { return down * across; }

    INLINE TilePlace place(u32 number) const {
        const u32 tile = number % tiles(), band = tile / across / BAND * BAND;
        const u32 height = smaller(BAND, down - band), in_band = tile - band * across;
        return {number / tiles(), i64(band + in_band % height) * ROWS,
                i64(in_band / height) * TILE_COLUMNS};
    }
};

// The rows and the columns of a tile that exist. There may be no rows.
INLINE int rows_of(const Task& task, TilePlace place) {
    return smaller<i64>(TILE_ROWS, task.rows(C) - place.top);
}

INLINE int columns_of(const Task& task, TilePlace place) {
    return smaller<i64>(TILE_COLUMNS, task.columns(C) - place.left);
}

// The tile starts at `corner`, which is `below` rows under the diagonal.
INLINE void store(const Task& task, const Blend& blend, const Sums& sums, Out* corner, int rows,
                  int columns, i64 below) {
    constexpr int WIDTH = smaller(WIDTHS[C], Sums::RUN);
    using Run = Vector<Out, WIDTH>;
    const i64 column_stride = WIDTH > 1 ? 1 : task.strides(C).column;
#pragma unroll
    for (int i = 0; i < Sums::ROWS; ++i) {
        const int row = Sums::row(i);
        const auto exists = [&](int j) {
            return row < rows && Sums::column(j) < columns &&
                   is_in<UPLO, i64>(below + row, Sums::column(j));
        };
        const auto run = [&](int j) -> Run& {
            return *reinterpret_cast<Run*>(corner + row * task.strides(C).row +
                                           Sums::column(j) * column_stride);
        };
        Run runs[Sums::COLUMNS / WIDTH] = {};
#pragma unroll
        for (int j = 0; j < Sums::COLUMNS; j += WIDTH) {
            if (blend.reads_output() && exists(j)) runs[j / WIDTH] = run(j);
        }
#pragma unroll
        for (int j = 0; j < Sums::COLUMNS; ++j) {
            Out& entry = runs[j / WIDTH].at[j % WIDTH];
            const Scalar value = blend(sums.sum(i, j), widened(entry));
            const bool is_real = HERMITIAN && below + row == Sums::column(j);
            store_rounded(&entry, is_real ? scalar(real_part(value)) : value);
            if ((j + 1) % WIDTH == 0 && exists(j)) run(j + 1 - WIDTH) = runs[j / WIDTH];
        }
    }
}

// Transposes the 4 x 4 words of four neighbouring lanes. It is a template so that other kernels
// never compile it, since even unused it changes their code, and slows f32 by a twentieth.
template <typename Word>
INLINE void transpose_among_quad(Vector<Word, 4>& words) {
#pragma unroll
    for (int bit = 1; bit < 4; bit *= 2) {
        const bool is_high = lane() & bit;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            if (i & bit) continue;
            Word &low = words.at[i], &high = words.at[i + bit];
            const Word received = shuffle_xor(is_high ? low : high, bit);
            low = is_high ? received : low, high = is_high ? high : received;
        }
    }
}

// Stores 16-bit entries from the fragments of the tensor cores. A thread has pairs, which four
// lanes exchange so that each has a whole vector.
template <typename T>
INLINE void store_exchanged(const Task& task, const Blend& blend, const Sums& sums, T* corner,
                            int rows, int columns) {
#pragma unroll
    for (int i = 0; i < Sums::ROWS; ++i) {
#pragma unroll
        for (int j = 0; j < Sums::COLUMNS; j += 8) {
            const int row = Sums::row(i), column = warp_left() + 4 * j + 8 * (lane() % 4);
            auto* const place =
                reinterpret_cast<Vector<u32, 4>*>(corner + row * task.strides(C).row + column);
            const bool exists = row < rows && column < columns;
            Vector<u32, 4> words = {};
            if (blend.reads_output()) {
                if (exists) words = *place;
                transpose_among_quad(words);
            }
            auto run = bit_cast<Vector<T, 8>>(words);
#pragma unroll
            for (int at = 0; at < 8; ++at)
                store_rounded(&run.at[at], blend(sums.sum(i, j + at), widened(run.at[at])));
            words = bit_cast<Vector<u32, 4>>(run);
            transpose_among_quad(words);
            if (exists) *place = words;
        }
    }
}

INLINE void store_tile(const Task& task, const Blend& blend, const Sums& sums, TilePlace place) {
    Out* const corner = task.entry<Out, C>(place.matrix, place.top, place.left);
    const int rows = rows_of(task, place), columns = columns_of(task, place);
    if constexpr (WIDTHS[C] > Sums::RUN)
        store_exchanged(task, blend, sums, corner, rows, columns);
    else
        store(task, blend, sums, corner, rows, columns, place.top - place.left);
}
