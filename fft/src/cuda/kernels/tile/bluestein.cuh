// Bluestein's algorithm on a tile: a transform of any length as a circular correlation of a padded,
// smooth length. plan/algorithms/bluestein.rs has the formula and makes the tables. For lines that
// do not fit a block, see four_step.cuh.

// Multiplies each line by the chirp, pads it with zeros, and correlates it. `Tile::transform` or
// `Tile::result` then reverses the points and multiplies them by the chirp again.
template <int STEP>
template <bool TO_SINK, typename Source, typename Sink>
INLINE void Tile<STEP>::bluestein(Source source, Sink sink) const {
    const auto chirped = [&](int line, int first) {
        return [&, line, first](int offset) {
            // Reading the last point again, instead of branching, keeps the loads together.
            if (offset >= LEN) return Value{};
            const int j = smaller(first + offset, LEN - 1);
            const Value value = source(line, j)(0) * load_constant(tables.chirp + j);
            return first + offset < LEN ? value : Value{};
        };
    };
    const auto weigh = [&](int, int k, Value value) {
        return value * load_constant(tables.weights + k);
    };
    correlate<TO_SINK>(chirped, weigh, sink);
}
