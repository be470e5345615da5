// Products of any size. A block computes one tile of one c.
//
// It is a multistage software pipeline, as in CUTLASS: the block walks along k a k-tile at a time,
// and while one is multiplied, the next few are on their way into the other STAGES of shared
// memory.
//
// Parameters: STAGES, and the k-tiles that are fetched AHEAD; the UPLO of c, and whether it is
// HERMITIAN; whether the launch is GROUPED, with products of different sizes.

struct Product {
    Task task;
    Blend blend;
};

struct GroupedProduct {
    Product product;
    u64 first_block;
};

struct Arguments {
    // The product of a launch that is not GROUPED.
    Product product;
    const GroupedProduct* group;
    u64 group_len;
};

constexpr int TILE_ROWS = TILE[0], TILE_COLUMNS = TILE[1],
              STAGE_SIZE = KTileOfA::SIZE + KTileOfB::SIZE;
// Tiles are dealt out in bands of so many rows, so that those under way share their k-tiles in L2.
constexpr u32 BAND = 8;

// A binary search for the product that this block works on.
INLINE const GroupedProduct& find_in_group(const Arguments& args) {
    const GroupedProduct* products = args.group;
    for (u32 left = args.group_len; left > 1; left -= left / 2) {
        if (products[left / 2].first_block <= blockIdx.x) products += left / 2;
    }
    return *products;
}

INLINE void accumulate(Sums& sums, KTileOfA a, KTileOfB b, i64 k) {
    // The stages take turns. Offsets keep the compiler sure that they are in shared memory.
    const auto after = [](int stage) {
        return stage == (STAGES - 1) * STAGE_SIZE ? 0 : stage + STAGE_SIZE;
    };
    In* const shared = shared_memory<In>();
    int free = 0, current = (STAGES - 1) * STAGE_SIZE;
    i64 unfetched = k;
    const auto fetch = [&] {
        if (unfetched > 0) {
            a.fetch(shared + free, smaller<i64>(unfetched, STEPS));
            b.fetch(shared + free + KTileOfA::SIZE, smaller<i64>(unfetched, STEPS));
        }
        commit_copies();
        unfetched -= STEPS, free = after(free);
    };
    const auto k_tiles = [&] {
        return KTiles{shared + current, shared + current + KTileOfA::SIZE};
    };
    const auto advance = [&] {
        await_copies<AHEAD - 1>();
        if constexpr (UNIT == WARPGROUPS) show_to_warpgroups();
        __syncthreads();
        current = after(current);
        return k_tiles();
    };

#pragma unroll 1
    for (int k_tile = 0; k_tile < AHEAD; ++k_tile) fetch();
    sums.start(advance());
#pragma unroll 1
    while (unfetched > -AHEAD * STEPS) sums.multiply(k_tiles(), fetch, advance);
    sums.finish();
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

// `block` counts from the product's first.
INLINE void multiply_tile(const Product& product, u32 block) {
    const Task& task = product.task;
    const u32 down = ceil_div(task.rows(C), TILE_ROWS),
              across = ceil_div(task.columns(C), TILE_COLUMNS);
    const u32 matrix = block / (down * across), tile = block % (down * across);
    const u32 band = tile / across / BAND * BAND, height = smaller(BAND, down - band),
              in_band = tile - band * across;
    const i64 top = i64(band + in_band % height) * TILE_ROWS,
              left = i64(in_band / height) * TILE_COLUMNS;
    const int rows = smaller<u64>(TILE_ROWS, task.rows(C) - top),
              columns = smaller<u64>(TILE_COLUMNS, task.columns(C) - left);
    // The divisions above overlap the end of the kernel before this one.
    if constexpr (!GROUPED) wait_for_previous_kernel();
    if (!is_in<UPLO>(top + rows - 1, left) && !is_in<UPLO>(top, left + columns - 1)) return;

    Sums sums;
    accumulate(
        sums,
        {task.entry<In, A>(matrix, top, 0), task.strides(A).row, task.strides(A).column, rows},
        {task.entry<In, B>(matrix, 0, left), task.strides(B).column, task.strides(B).row, columns},
        task.columns(A));
    Out* const corner = task.entry<Out, C>(matrix, top, left);
    if constexpr (WIDTHS[C] > Sums::RUN)
        store_exchanged(task, product.blend, sums, corner, rows, columns);
    else
        store(task, product.blend, sums, corner, rows, columns, top - left);
}

KERNEL(const Arguments args) {
    if constexpr (GROUPED) {
        wait_for_previous_kernel();
        const GroupedProduct& own = find_in_group(args);
        multiply_tile(own.product, blockIdx.x - own.first_block);
    } else {
        multiply_tile(args.product, blockIdx.x);
    }
}
