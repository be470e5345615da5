// Writes the values of a generated enum. With a MISMATCH, one struct differs from its Rust twin.
//
// Parameters: the enums Mismatch and Colour, and the MISMATCH to plant.

template <int PLANTED>
struct Pair {
    u32 first, second;
};
template <>
struct Pair<SWAPPED_FIELDS> {
    u32 second, first;
};
template <>
struct Pair<NARROW_FIELD> {
    u32 first;
    u16 second;
};

struct Arguments {
    u32* to;
    Pair<MISMATCH> pairs[2];
    LoopNest<1> nest;
};

KERNEL(const Arguments args) {
    if (threadIdx.x > 0) return;
    args.to[0] = RED;
    args.to[1] = DARK_GREEN;
    args.to[2] = args.pairs[1].second;
}
