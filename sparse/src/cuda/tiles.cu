// Balanced CSR: a block is one tile.
//
// All threads multiply the tile's entries into shared memory, whatever rows those belong to, so the
// loads are coalesced and balanced. Then a thread sums each short row, and a warp each long one.
//
// Parameters: the most TILE_ENTRIES.

constexpr int PER_THREAD = TILE_ENTRIES / THREADS, WARPS = THREADS / WARP;
constexpr u32 SHORT_ROW = 48;

struct alignas(16) Tile {
    u64 first_entry;
    u32 first;
    u16 rows;
    u16 entries;
};

struct Arguments {
    Vectors vectors;
    const Tile* tiles;
    const u16* row_ends;
    const u32* columns;
    const Real* values;
    Real* pieces;
};

INLINE void multiply_entries(const Arguments& args, Tile tile, Real* products) {
    u32 columns[PER_THREAD];
    Real values[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        if (const u32 entry = i * THREADS + threadIdx.x; entry < tile.entries) {
            columns[i] = load_once(args.columns + tile.first_entry + entry);
            values[i] = load_once(args.values + tile.first_entry + entry);
        }
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        if (i * THREADS + threadIdx.x < tile.entries) values[i] *= args.vectors.x[columns[i]];
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
        if (const u32 entry = i * THREADS + threadIdx.x; entry < tile.entries)
            products[entry] = values[i];
    }
}

KERNEL(const Arguments args) {
    const Tile tile = args.tiles[blockIdx.x];
    Real* const products = shared_memory<Real>();
    multiply_entries(args, tile, products);
    __syncthreads();

    const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    if (tile.rows == 0) {
        if (warp > 0) return;
        const Real sum = warp_sum(products, 0, tile.entries);
        if (lane == 0) args.pieces[tile.first] = sum;
        return;
    }

    const auto end = [&](u32 row) -> u32 { return args.row_ends[tile.first + row]; };
    const auto begin = [&](u32 row) { return row == 0 ? 0 : end(row - 1); };
    for (u32 row = threadIdx.x; row < tile.rows; row += THREADS) {
        if (end(row) - begin(row) > SHORT_ROW) continue;
        Real sum = 0;
        for (u32 entry = begin(row), last = end(row); entry < last; ++entry) sum += products[entry];
        args.vectors.finish(tile.first + row, sum);
    }
    // Long rows tend to be neighbours, so the warps take turns.
    for (u32 first = warp; first < tile.rows; first += THREADS) {
        const u32 candidate = first + lane * WARPS;
        const bool is_long = candidate < tile.rows && end(candidate) - begin(candidate) > SHORT_ROW;
        for (u32 votes = __ballot_sync(ALL_LANES, is_long); votes != 0; votes &= votes - 1) {
            const u32 row = first + (__ffs(votes) - 1) * WARPS;
            const Real sum = warp_sum(products, begin(row), end(row));
            if (lane == 0) args.vectors.finish(tile.first + row, sum);
        }
    }
}
