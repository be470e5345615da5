// Sorts short lines by Batcher's bitonic network. Each is padded to a power of two, and a block
// takes as many as fill its tile.
//
// A thread has ITEMS neighbouring entries in its registers. Steps between threads go through
// shuffles, and those between warps through shared memory.
//
// Parameters: ITEMS; whether the batch IS_ACROSS, with its lines side by side.

constexpr int TILE = THREADS * ITEMS;

// Positions make all entries of a line differ, so the result is that of a stable sort.
struct Entry {
    Key key;
    u32 position;

    INLINE bool precedes(Entry other) const {
        return key < other.key || (HAS_POSITIONS && key == other.key && position < other.position);
    }
};

// The tile in shared memory. A gap after each warp's worth of entries spreads a thread's over the
// banks.
struct Tile {
    static INLINE Key* keys() { return shared_memory<Key>(); }
    static INLINE u32* positions() { return reinterpret_cast<u32*>(keys() + TILE + TILE / WARP); }

    static INLINE Entry get(u32 slot) {
        return {keys()[slot + slot / WARP], HAS_POSITIONS ? positions()[slot + slot / WARP] : 0};
    }

    static INLINE void put(u32 slot, Entry entry) {
        keys()[slot + slot / WARP] = entry.key;
        if (HAS_POSITIONS) positions()[slot + slot / WARP] = entry.position;
    }
};

// Calls `visit` for this thread's share of the slots, in an order that follows global memory.
template <typename Visit>
INLINE void for_each_slot(const Arguments& args, const Visit& visit) {
    const u32 bits = args.line_bits, lines = TILE >> bits;
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
        const u32 turn = i * THREADS + threadIdx.x;
        const u32 line = IS_ACROSS ? turn & (lines - 1) : turn >> bits,
                  index = IS_ACROSS ? turn >> (__ffs(lines) - 1) : turn & ((1 << bits) - 1);
        const Index number = Index(blockIdx.x) * lines + line;
        visit(line << bits | index, Line(args, number), index,
              number < args.lines && index < args.line.len);
    }
}

// A step between threads. Each keeps the first or the last of its entry and the other's.
INLINE void exchange(Entry (&own)[ITEMS], u32 distance, bool keeps_first) {
    const u32 first = threadIdx.x * ITEMS, lanes = distance / ITEMS;
    const auto keep = [&](Entry& entry, Entry other) {
        if (other.precedes(entry) == keeps_first) entry = other;
    };
    if (lanes < WARP) {
#pragma unroll
        for (Entry& entry : own)
            keep(entry, {shuffle_xor(entry.key, lanes),
                         HAS_POSITIONS ? shuffle_xor(entry.position, lanes) : 0});
        return;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) Tile::put(first + i, own[i]);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) keep(own[i], Tile::get((first ^ distance) + i));
}

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    for_each_slot(args, [](u32 slot, const Line& line, u32 index, bool exists) {
        Tile::put(slot, {exists ? sorting_key(line.at<Bits>(KEY_ARRAY, index)) : LAST_KEY, index});
    });
    __syncthreads();
    const u32 first = threadIdx.x * ITEMS, padded = 1 << args.line_bits;
    Entry own[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) own[i] = Tile::get(first + i);

#pragma unroll 1
    for (u32 size = 2; size <= padded; size *= 2) {
        // Runs of this size go up and down in turn, until one is the whole line.
        const auto ascends = [&](u32 slot) { return (slot & size & (padded - 1)) == 0; };
#pragma unroll 1
        for (u32 distance = size / 2; distance >= ITEMS; distance /= 2)
            exchange(own, distance, ((first & distance) == 0) == ascends(first));
#pragma unroll
        for (u32 distance = ITEMS / 2; distance > 0; distance /= 2) {
            if (distance >= size) continue;
#pragma unroll
            for (u32 i = 0; i < ITEMS; ++i) {
                if (i & distance) continue;
                const Entry a = own[i], b = own[i + distance];
                if (b.precedes(a) == ascends(first + i)) own[i] = b, own[i + distance] = a;
            }
        }
    }

    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) Tile::put(first + i, own[i]);
    __syncthreads();
    for_each_slot(args, [](u32 slot, const Line& line, u32 index, bool exists) {
        if (!exists) return;
        const Entry entry = Tile::get(slot);
        line.write_key(
            index, HAS_POSITIONS ? line.at<Bits>(KEY_ARRAY, entry.position) : bits_of(entry.key));
        line.write_position(index, entry.position);
    });
}
