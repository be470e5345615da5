// The blocks of a fill from Philox4x32-10.
//
// Parameters: CARRIES, whether the lowest word of the counter wraps within the fill.

struct Engine {
    u64 seed, stream, first[2];

    INLINE Vector<u32, 4> block(u64 index) const {
        // All threads then share three words, and so half of the first two rounds.
        if (!CARRIES)
            return philox(first[0] >> 32 << 32 | u32(first[0] + index), first[1] + stream, seed);
        const u64 low = first[0] + index;
        // A position has 128 bits, so the number of a block wraps at 126.
        const u64 high = (first[1] + (low < index)) << 2 >> 2;
        return philox(low, high + stream, seed);
    }
};
