// The columns of short rows of a product, by a hash table with linear probing for each row.
//
// Parameters: the SLOTS and the CAPACITY of a table for each of its lanes, and whether the kernel
// WRITES the sorted columns or counts them.

// A lane stops at its first column beyond the capacity, so a table never fills.
static_assert(CAPACITY + 1 < SLOTS, "a probe must end");

// A row that would keep each of its lanes busy with more entries of a is deferred.
constexpr u32 MAX_TURNS = 256;

// A bitonic sort whose merges start with a flip. All its comparisons point one way, so `len` need
// not be a power of two.
INLINE void sort(u32* keys, u32 len, u32 lane, u32 lanes) {
    const u32 longest = warp_max(len);
    for (u32 size = 2; size / 2 < longest; size *= 2) {
        for (u32 distance = size / 2, mask = size - 1; distance > 0; mask = distance /= 2) {
            for (u32 pair = lane;; pair += lanes) {
                const u32 low = 2 * pair - (pair & (distance - 1)), high = low ^ mask;
                if (low >= len) break;
                if (high >= len) continue;
                const u32 first = keys[low], second = keys[high];
                keys[low] = smaller(first, second);
                keys[high] = larger(first, second);
            }
            __syncwarp();
        }
    }
}

KERNEL(const Arguments args) {
    constexpr u32 GOLDEN_RATIO = 0x9e3779b9;
    const u32 lanes = args.lanes, shift = __ffs(lanes) - 1, lane = threadIdx.x & (lanes - 1);
    const u32 slots = SLOTS * lanes, capacity = CAPACITY * lanes;
    // The odd stride spreads the rows over the banks.
    u32* const table =
        shared_memory<u32>() + (threadIdx.x >> shift) * (slots + WRITES * capacity + 1);
    u32 &found = table[slots], *const keys = table + slots + 1;
#pragma unroll 16
    for (int i = 0; i < SLOTS; ++i) table[lane + i * lanes] = NO_COLUMN;
    if (lane == 0) found = 0;
    __syncwarp();

    const u64 number = (u64(blockIdx.x) * THREADS + threadIdx.x) >> shift;
    const bool is_row = number < args.count;
    const u32 row = is_row && args.listed ? args.listed[number] : number;
    bool fits = is_row && args.a.starts[row + 1] - args.a.starts[row] <= MAX_TURNS * lanes &&
                (!WRITES || args.starts[row + 1] - args.starts[row] <= capacity);
    if (fits) {
        args.for_each_column<false>(row, lane, 0, [&](u32 column) {
            for (u32 slot = __umulhi(column * GOLDEN_RATIO, slots);;
                 slot = (slot + 1) & (slots - 1)) {
                const u32 old = atomicCAS(table + slot, NO_COLUMN, column);
                if (old == column) return true;
                if (old == NO_COLUMN) break;
            }
            const u32 place = atomicAdd(&found, 1u);
            if (WRITES) keys[place] = column;
            return place < capacity;
        });
    }
    __syncwarp();

    const u32 len = found;
    fits &= len <= capacity;
    if (is_row && !fits && lane == 0) args.deferred[atomicAdd(args.counter, u64(1))] = row;
    if (WRITES) {
        sort(keys, len, lane, lanes);
        for (u32 at = lane; at < len; at += lanes) args.columns[args.starts[row] + at] = keys[at];
    } else if (fits && lane == 0) {
        args.starts[row] = len;
    }
}
