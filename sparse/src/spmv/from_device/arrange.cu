// From CSR to the formats of the product. A block has one window, and a warp one band or slice.
//
// Parameters: the types From and To, the enums Step, Storage and ColumnCoding, the STEP of this
// launch, and MAX_DIAGONALS.

constexpr int WARPS = THREADS / WARP;

struct Survey {
    u64 entries;
    u32 short_entries, not_least, greatest, unused;
    u32 diagonals[WARPS];
};

struct Placement {
    u64 first_slot, first_code;
    u32 number, storage;
};

struct Arguments {
    Rows csr;
    const From* from;
    Survey* surveys;
    const Placement* placements;
    // The ends of so many `runs` among the entries of CSR-adaptive, and then among the matrix's.
    const u64* run_ends;
    u64 runs, first_listed_slot;
    To* to;
    Band* bands;
    Diagonal* diagonals;
    Window* windows;
    u16* codes;
    u32* columns;
    f64 scale;
    u32 rows, longest_row;

    INLINE void move(u64 entry, u64 slot) const { store_narrowed(to + slot, from[entry], scale); }
};

// The entries of a row that are still to come. A row beyond the matrix has none.
struct Cursor {
    u32 row;
    u64 entry, end;

    INLINE Cursor(const Arguments& args, u32 place) : row(blockIdx.x * THREADS + place) {
        entry = args.csr.starts[smaller(row, args.rows)];
        end = args.csr.starts[smaller(row + 1, args.rows)];
    }

    // Finds the next diagonal of the warp's rows, whose mask is empty if there is none.
    INLINE Diagonal next_diagonal(const Arguments& args) const {
        // The key falls as the offset grows, and is 0 only at the end.
        const u32 key = entry < end ? 0x80000000 + row - args.csr.columns[entry] : 0;
        const u32 first = warp_max(key);
        return {i32(0x80000000 - first), __ballot_sync(ALL_LANES, key == first && key != 0)};
    }
};

INLINE void look(const Arguments& args) {
    Survey& survey = *shared_memory<Survey>();
    Cursor cursor(args, threadIdx.x);
    const u32 lane = threadIdx.x % WARP, len = cursor.end - cursor.entry;
    if (threadIdx.x == 0) {
        survey = {};
        survey.entries = Cursor(args, THREADS - 1).end - cursor.entry;
    }
    __syncthreads();
    const bool is_short = len > 0 && len <= args.longest_row;
    const u32 not_least = warp_max(is_short ? ~args.csr.columns[cursor.entry] : 0);
    const u32 greatest = warp_max(is_short ? args.csr.columns[cursor.end - 1] : 0);
    atomicAdd(&survey.short_entries, is_short ? len : 0);

    // With more diagonals than this, most of the band would be padding.
    const u32 limit = smaller(4 * warp_max(smaller(len, u32(MAX_DIAGONALS))), u32(MAX_DIAGONALS));
    u32 diagonals = 0;
    for (; diagonals <= limit; ++diagonals) {
        const u32 rows = cursor.next_diagonal(args).rows;
        if (rows == 0) break;
        cursor.entry += rows >> lane & 1;
    }
    if (lane == 0) {
        atomicMax(&survey.not_least, not_least);
        atomicMax(&survey.greatest, greatest);
        survey.diagonals[threadIdx.x / WARP] = diagonals > limit ? 0xffffffff : diagonals;
    }
    __syncthreads();
    if (threadIdx.x == 0) args.surveys[blockIdx.x] = survey;
}

INLINE void fill_bands(const Arguments& args, const Placement& placement) {
    const u32 *const counts = args.surveys[blockIdx.x].diagonals, warp = threadIdx.x / WARP;
    const u32 lane = threadIdx.x % WARP;
    Cursor cursor(args, threadIdx.x);
    if (cursor.row - lane >= args.rows) return;
    u64 first = placement.first_slot / WARP;
    for (u32 other = 0; other < warp; ++other) first += counts[other];
    if (lane == 0) args.bands[placement.number + warp] = {first, cursor.row, counts[warp]};
    for (u64 number = first; number < first + counts[warp]; ++number) {
        const Diagonal diagonal = cursor.next_diagonal(args);
        if (lane == 0) args.diagonals[number] = diagonal;
        if (diagonal.rows >> lane & 1)
            args.move(cursor.entry++, number * WARP + lane);
        else
            args.to[number * WARP + lane] = {};
    }
}

INLINE void fill_slices(const Arguments& args, const Placement& placement) {
    u32 *const keys = shared_memory<u32>(), *const sorted = keys + THREADS;
    u32* const sums = sorted + THREADS;
    // A stable sort by counting, longest first. A key has the length plus 1, or 0 for a row that is
    // left out, above the complement of the place.
    const Cursor own(args, threadIdx.x);
    const bool is_short = own.row < args.rows && own.end - own.entry <= args.longest_row;
    const u32 key = (is_short ? own.end - own.entry + 1 : 0) * THREADS + THREADS - 1 - threadIdx.x;
    keys[threadIdx.x] = key;
    __syncthreads();
    u32 rank = 0, rows = 0;
#pragma unroll 8
    for (int other = 0; other < THREADS; ++other) {
        rank += keys[other] > key;
        rows += keys[other] >= THREADS;
    }
    sorted[rank] = key;
    __syncthreads();

    const u32 place = THREADS - 1 - sorted[threadIdx.x] % THREADS, warp = threadIdx.x / WARP;
    const u32 len = larger(sorted[threadIdx.x] / THREADS, 1u) - 1, lane = threadIdx.x % WARP;
    u32 sum = len, at = lane;
    for (int distance = 1; distance < WARP; distance *= 2) sum += shuffle_xor(sum, distance);
    if (lane == 0) sums[warp] = sum;
    __syncthreads();
    for (u32 other = 0; other < warp; ++other) at += sums[other];

    const bool is_near = placement.storage == NEAR_SLICES;
    const u32 least = ~args.surveys[blockIdx.x].not_least;
    Window& window = args.windows[placement.number];
    window.places[threadIdx.x] = place;
    window.lens[threadIdx.x] = len;
    if (lane == 0) window.ends[warp] = at + sum;
    if (threadIdx.x == 0) {
        window.first_slot = placement.first_slot;
        window.first_code = placement.first_code;
        window.first_segment = 0;
        window.first_row = own.row;
        window.reach = is_near ? least : 0;
        window.coding = is_near ? NEAR : WIDE;
        window.rows = rows;
    }
    const u64 first = Cursor(args, place).entry;
    for (u32 step = 0, longest = warp_max(len); step < longest; ++step) {
        if (step < len) {
            const u32 column = args.csr.columns[first + step];
            if (is_near)
                args.codes[placement.first_code + at] = column - least;
            else
                args.columns[placement.first_code + at] = column;
            args.move(first + step, placement.first_slot + at);
        }
        at += __popc(__ballot_sync(ALL_LANES, step < len));
    }
}

// A thread has one entry.
INLINE void fill_row_blocks(const Arguments& args) {
    const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
    const u32 run = lower_bound(args.run_ends, args.runs, at + 1);
    if (run == args.runs) return;
    const u64 entry = args.run_ends[args.runs + run] - (args.run_ends[run] - at);
    args.columns[at] = args.csr.columns[entry];
    args.move(entry, args.first_listed_slot + at);
}

KERNEL(const Arguments args) {
    if (STEP == LOOK) return look(args);
    if (STEP == FILL_ROW_BLOCKS) return fill_row_blocks(args);
    const Placement placement = args.placements[blockIdx.x];
    if (placement.storage == BANDS)
        fill_bands(args, placement);
    else if (placement.storage != LISTED)
        fill_slices(args, placement);
}
