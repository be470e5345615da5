// A k-tile as the tensor memory accelerator leaves it: swizzled rows of 128 bytes. They are either
// its lines, or in bands the steps of so many lines.

constexpr int STEPS = 128 / sizeof(In);

template <int SLOT, int LINES>
struct Boxes {
    static constexpr bool ALONG_K = (SLOT == A) != BY_COLUMNS[SLOT];
    static constexpr int SIZE = LINES * STEPS;

    struct Corner {
        int line, step, part, matrix;
    };

    // Fetches this block's share of one part of a k-tile, for all of so many BLOCKS.
    template <int BLOCKS>
    static INLINE void fetch(In* parts, const TensorMap& map, Corner corner,
                             TransactionBarrier& barrier) {
        constexpr int SHARE = LINES / BLOCKS;
        const int first = BLOCKS > 1 ? cluster_rank() * SHARE : 0;
#pragma unroll
        for (int line = 0; line < SHARE; line += ALONG_K ? SHARE : STEPS) {
            const int at = corner.line + first + line;
            copy_box<(BLOCKS > 1)>(parts + corner.part * SIZE + (first + line) * STEPS, map,
                                   {ALONG_K ? corner.step : at, ALONG_K ? at : corner.step,
                                    corner.part, corner.matrix},
                                   barrier);
        }
    }
};

using BoxesOfA = Boxes<A, TILE[0]>;
using BoxesOfB = Boxes<B, TILE[1]>;

constexpr int STAGE_SIZE = PARTS * (BoxesOfA::SIZE + BoxesOfB::SIZE);

// A stage is passed around as its number, which keeps the compiler sure that it is in shared
// memory.
INLINE KTiles k_tiles_of(u32 stage) {
    const In* const a = shared_memory<In>() + stage * STAGE_SIZE;
    return {a, a + PARTS * BoxesOfA::SIZE};
}
