// Rader's algorithm on a tile: a transform of prime length as a circular correlation that is one
// point shorter. plan/algorithms/rader.rs has the formula and makes the tables.

// Permutes each line into the tile by its discrete logarithms, and correlates it in place.
// `Tile::result` undoes the permutation.
//
// Point 0 lies after the others. It is added to the correlation's DC term, which adds it to every
// output, and is replaced by the sum of all points, which is output 0.
template <int STEP>
template <typename Source>
INLINE void Tile<STEP>::rader(Source source) const {
    stage_input<LEN>(source, [&](int j) { return load_constant(tables.logarithms + j); });
    const auto weigh = [&](int line, int k, Value value) {
        const Value weighted = value * load_constant(tables.weights + k);
        if (k != 0) return weighted;
        const Value origin = slot(line, LEN - 1);
        slot(line, LEN - 1) = origin + value;
        return origin + weighted;
    };
    correlate<false>(InTile{}, weigh, InTile{});
}
