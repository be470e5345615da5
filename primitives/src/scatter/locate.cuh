// The arguments of scatter.cu, and the row of the output that each point names.
//
// Parameters: the types of a Place, a Value, the output (Out) and the number of a row (Key); DEPTH
// and ROW_DEPTH; the ITEMS of a thread; Index.

struct Arguments {
    const Place* places;
    const Value* values;
    Out* out;
    // The bins of places that are floats, as in edges.rs.
    const f64* edges;
    f64 low, scale, margin;
    // It is not zero if a negative index counts from the end.
    u64 wraps;
    // The launch has `count` points from the first on, each with `width` values.
    u64 first, count, width;
    u64 blocks;
    // The sorted rows and their terms, and where a step leaves those for the next.
    const Key* keys;
    const void* terms;
    Key* next_keys;
    Out* next_terms;
    // The first axis of the output. Then the loops over the places and the values, and those over a
    // row of the output and of the values.
    Loop<1> rows;
    LoopNest<2> points, row;

    INLINE Offsets<2> of_point(Index point) const {
        return points.offsets<DEPTH>(Index(first) + point);
    }
    INLINE Offsets<2> of_column(Index column) const { return row.offsets<ROW_DEPTH>(column); }
    INLINE Out& at(Key number, i64 column) const {
        return out[i64(number) * rows.strides[0] + column];
    }
};

template <typename Real>
INLINE Key bin_of(const Arguments& args, Real value) {
    const Key count = args.rows.len;
    const Real margin = args.margin;
    // The number of edges that are not above the value.
    Key reached = 0;
    if (margin < Real(0.5)) {
        const Real place = (value - Real(args.low)) * Real(args.scale), below = floor(place);
        if (!(place > -1 && place < Real(count) + 1)) return count;
        if (fabs(place - below - Real(0.5)) < Real(0.5) - margin)
            return below < 0 ? count : Key(below);
        reached = smaller(Key(larger(place + Real(0.5), Real(0))), count);
        reached += args.edges[reached] <= value;
    } else {
        for (u64 left = u64(count) + 1; left > 0; left /= 2)
            if (args.edges[reached + (left - 1) / 2] <= value) reached += left - left / 2;
    }
    return value == args.edges[count] ? count - 1 : smaller<Key>(reached - 1, count);
}

// The row that a place names, or the number of rows if it names none.
template <typename T>
INLINE Key row_of(const Arguments& args, T place) {
    if constexpr (T(0.5) != 0)
        return bin_of(args, place);
    else
        return place_of(as_index(place), args.rows.len, args.wraps);
}

// Calls `visit` with each of this thread's points and its row.
template <typename Visit>
INLINE void for_each_point(const Arguments& args, const Visit& visit) {
    const Index count = args.count;
#pragma unroll 1
    for (Index first = Index(blockIdx.x) * (THREADS * ITEMS) + threadIdx.x; first < count;
         first += args.blocks * (THREADS * ITEMS)) {
        Place places[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; ++i)
            places[i] =
                args.places[args.of_point(smaller<Index>(first + i * THREADS, count - 1)).of[0]];
#pragma unroll
        for (int i = 0; i < ITEMS; ++i)
            if (first + i * THREADS < count) visit(first + i * THREADS, row_of(args, places[i]));
    }
}
