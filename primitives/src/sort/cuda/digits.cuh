// What the two kernels of the radix sort share.
//
// The workspace has one copy of the `keys`, two of their `positions`, and `counters` that start as
// zeros: a ticket for each pass, then each line's count of each digit in each pass, and then the
// words of the look-back, for each digit of each tile.
//
// Parameters: the values that a digit has (DIGITS); the ITEMS of a thread; the type of a Position.

constexpr int TILE = THREADS * ITEMS;

INLINE u32 digit_of(Bits bits, u32 pass) {
    return u32(sorting_key(bits) >> 8 * pass) % DIGITS;
}

INLINE u64* counts_of(const Arguments& args, u64 line, u32 pass) {
    return args.counters + args.passes + (line * args.passes + pass) * DIGITS;
}
