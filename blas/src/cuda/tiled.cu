// Products of any size. A block computes one tile of one c.
//
// It walks along k a slab at a time. While one slab is multiplied, the next few are on their way
// into the other STAGES of shared memory.
//
// If it is GROUPED, the `table` has the Arguments of `parts` products, each with its first block as
// its `offset`.
//
// Parameters: STAGES; the PART of c, and whether it is HERMITIAN; GROUPED.

constexpr int TILE_ROWS = TILE[0], TILE_COLUMNS = TILE[1],
              STAGE_SIZE = SlabOfA::SIZE + SlabOfB::SIZE;
constexpr int AHEAD = STAGES - (UNIT == WARPGROUPS ? 2 : 1);
// Tiles are dealt out in bands of so many rows, so that those under way share their slabs in L2.
constexpr u32 BAND = 8;

INLINE const Arguments& product_of_block(const Arguments& args) {
    if constexpr (!GROUPED) return args;
    const Arguments* products = static_cast<const Arguments*>(args.table);
    for (u32 left = args.parts; left > 1; left -= left / 2) {
        if (products[left / 2].offset <= blockIdx.x) products += left / 2;
    }
    return *products;
}

INLINE void accumulate(Sums& sums, SlabOfA a, SlabOfB b, i64 k) {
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
            b.fetch(shared + free + SlabOfA::SIZE, smaller<i64>(unfetched, STEPS));
        }
        commit_copies();
        unfetched -= STEPS, free = after(free);
    };
    const auto slabs = [&] { return Slabs{shared + current, shared + current + SlabOfA::SIZE}; };
    const auto advance = [&] {
        await_copies<AHEAD - 1>();
        if constexpr (UNIT == WARPGROUPS) show_to_warpgroups();
        __syncthreads();
        current = after(current);
        return slabs();
    };

#pragma unroll 1
    for (int slab = 0; slab < AHEAD; ++slab) fetch();
    sums.start(advance());
#pragma unroll 1
    while (unfetched > -AHEAD * STEPS) sums.multiply(slabs(), fetch, advance);
    sums.finish();
}

// The tile starts at `corner`, which is `below` rows under the diagonal.
INLINE void store(const Arguments& args, const Sums& sums, Out* corner, int rows, int columns,
                  i64 below) {
    constexpr int WIDTH = WIDTHS[C];
    using Run = Vector<Out, WIDTH>;
    const i64 column_stride = WIDTH > 1 ? 1 : args.strides[C].column;
#pragma unroll
    for (int i = 0; i < Sums::ROWS; ++i) {
        const int row = Sums::row(i);
        const auto exists = [&](int j) {
            return row < rows && Sums::column(j) < columns &&
                   is_in<PART, i64>(below + row, Sums::column(j));
        };
        const auto run = [&](int j) -> Run& {
            return *reinterpret_cast<Run*>(corner + row * args.strides[C].row +
                                           Sums::column(j) * column_stride);
        };
        Run runs[Sums::COLUMNS / WIDTH] = {};
#pragma unroll
        for (int j = 0; j < Sums::COLUMNS; j += WIDTH) {
            if (args.reads_output() && exists(j)) runs[j / WIDTH] = run(j);
        }
#pragma unroll
        for (int j = 0; j < Sums::COLUMNS; ++j) {
            Out& entry = runs[j / WIDTH].at[j % WIDTH];
            const Scalar value = args.blend(sums.sum(i, j), widened(entry));
            const bool is_real = HERMITIAN && below + row == Sums::column(j);
            store_rounded(&entry, is_real ? scalar(real_part(value)) : value);
            if ((j + 1) % WIDTH == 0 && exists(j)) run(j + 1 - WIDTH) = runs[j / WIDTH];
        }
    }
}

KERNEL(const Arguments launched) {
    const Arguments& args = product_of_block(launched);
    const u32 block = blockIdx.x - (GROUPED ? args.offset : 0);
    const u32 down = ceil_div(args.m, TILE_ROWS), across = ceil_div(args.n, TILE_COLUMNS);
    const u32 matrix = block / (down * across), tile = block % (down * across);
    const u32 band = tile / across / BAND * BAND, height = smaller(BAND, down - band),
              in_band = tile - band * across;
    const i64 top = i64(band + in_band % height) * TILE_ROWS,
              left = i64(in_band / height) * TILE_COLUMNS;
    const int rows = smaller<u64>(TILE_ROWS, args.m - top),
              columns = smaller<u64>(TILE_COLUMNS, args.n - left);
    if (!is_in<PART>(top + rows - 1, left) && !is_in<PART>(top, left + columns - 1)) return;

    Sums sums;
    accumulate(
        sums,
        {args.entry<In, A>(matrix, top, 0), args.strides[A].row, args.strides[A].column, rows},
        {args.entry<In, B>(matrix, 0, left), args.strides[B].column, args.strides[B].row, columns},
        args.k);
    store(args, sums, args.entry<Out, C>(matrix, top, left), rows, columns, top - left);
}
