// The product with SELL-C-sigma, for C = 32. With one vector, a block is one window, a warp one
// slice, and a thread one row.
//
// Nothing is padded, so a warp counts its rows that have not ended to find each step's entries.
//
// Parameters: SEGMENT, the enum ColumnCoding, the steps in a ROUND, whose loads are in
// flight together, and whether a window STAGES its segments of x in shared memory.

static_assert(THREADS == WINDOW_ROWS, "LANES blocks make a window");

struct Arguments {
    Operands operands;
    const Window* windows;
    const u16* codes;
    const u32* segments;
    const u32* columns;
};

// The sums of the sorted row `rank`, where `x_of` turns a code into its row of x.
template <typename Code, typename Lookup>
INLINE Columns sum_row(const Operands& operands, const Window& window, u32 rank, const Code* codes,
                       const Lookup& x_of) {
    const u32 slice = rank / WARP, len = window.lens[rank], longest = window.lens[slice * WARP];
    const u32 vote = window.lens[slice * WARP + threadIdx.x % WARP];
    u32 at = (slice == 0 ? 0 : window.ends[slice - 1]) + rank % WARP;
    const Stored* const values = operands.values + window.first_slot;
    codes += window.first_code;

    Columns sums = {};
    for (u32 step = 0; step < longest; step += ROUND) {
        Stored entries[ROUND];
        Code own[ROUND];
        Columns x[ROUND];
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            own[i] = step + i < len ? load_once(codes + at) : 0;
            entries[i] = step + i < len ? load_once(values + at) : Stored{};
            at += __popc(__ballot_sync(ALL_LANES, step + i < vote));
        }
#pragma unroll
        for (int i = 0; i < ROUND; ++i) x[i] = step + i < len ? x_of(own[i]) : Columns{};
#pragma unroll
        for (int i = 0; i < ROUND; ++i) operands.accumulate(sums, entries[i], x[i]);
    }
    return sums;
}

KERNEL(const Arguments args) {
    const Operands& operands = args.operands;
    const Window& window = args.windows[operands.block() / LANES];
    const u32 rank = operands.thread() / LANES % WINDOW_ROWS, reach = window.reach;
    const u32 row = window.first_row + window.places[rank];
    const u32* const segments = args.segments + window.first_segment;
    const auto column_of = [&](u32 code) { return segments[code / SEGMENT] + code % SEGMENT; };

    Columns sums;
    if (window.coding == WIDE) {
        sums = sum_row(operands, window, rank, args.columns,
                       [&](u32 column) { return operands.read(operands.wide_x, column); });
    } else if (STAGES && window.coding == GATHERED) {
        Columns* const staged = shared_memory<Columns>();
#pragma unroll 4
        for (u32 code = threadIdx.x; code < reach * SEGMENT; code += THREADS)
            staged[code] = operands.read(operands.x, column_of(code));
        __syncthreads();
        sums = sum_row(operands, window, rank, args.codes, [&](u32 code) { return staged[code]; });
    } else {
        const bool is_near = STAGES || window.coding == NEAR;
        sums = sum_row(operands, window, rank, args.codes, [&](u32 code) {
            return operands.read(operands.x, is_near ? reach + code : column_of(code));
        });
    }
    if (rank < window.rows) operands.finish(row, sums);
}
