// How the phases of a cluster hand a signal over: the lines of one are the points of the next. A
// block leaves its own lines in its shared memory, and those of the next phase fetch from them all.
//
// Parameters: whether this phase TAKES_OVER, and whether it HANDS_OVER; Between, the type of the
// points. TAKEN and HANDED give the lines in a block, the distance between them, and that between
// their points, for the phase before and for this one.

// A line whose points lie in the blocks of the cluster.
struct TakenLine {
    const Between* start;

    INLINE explicit TakenLine(u32 line) : start(shared_memory<Between>() + line * TAKEN[2]) {}

    INLINE Between get(u32 j) const {
        return load_from_block(j / TAKEN[0], start + j % TAKEN[0] * TAKEN[1]);
    }
};

// One of this block's lines, or if it has planes of so many COLUMNS, a column of one.
template <int COLUMNS = 1>
INLINE Line<Between> handed_line(u32 line) {
    return {shared_memory<Between>() + line / COLUMNS * HANDED[1] + line % COLUMNS,
            COLUMNS * HANDED[2]};
}
