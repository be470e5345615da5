// The product with DIA. Neighbouring threads have neighbouring rows, so every load is coalesced.
//
// Parameters: BAND_ROWS, and the diagonals in a DIA_ROUND, whose loads are in flight together.

// Multiplies this thread's row, if it is in one of the `count` bands.
INLINE void multiply_bands(const Operands& operands, const Band* bands, u64 count,
                           const Diagonal* all_diagonals) {
    const u32 number = operands.thread() / (BAND_ROWS * LANES);
    if (number >= count) return;
    const Band band = bands[number];
    const u32 lane = operands.thread() / LANES % BAND_ROWS, row = band.first_row + lane;
    if (row >= operands.rows) return;
    const Diagonal* diagonals = all_diagonals + band.first_diagonal;
    const Stored* values = operands.values + band.first_diagonal * BAND_ROWS + lane;

    Columns sums = {};
    for (int left = band.diagonals; left > 0; left -= DIA_ROUND) {
        Stored entries[DIA_ROUND];
        Columns x[DIA_ROUND];
#pragma unroll
        for (int i = 0; i < DIA_ROUND; ++i)
            entries[i] = i < left ? load_once(values + i * BAND_ROWS) : Stored{};
#pragma unroll
        for (int i = 0; i < DIA_ROUND; ++i) {
            const Diagonal diagonal = i < left ? diagonals[i] : Diagonal{};
            const bool is_entry = diagonal.rows >> lane & 1;
            x[i] = is_entry ? operands.read(operands.x, row + diagonal.offset) : Columns{};
        }
#pragma unroll
        for (int i = 0; i < DIA_ROUND; ++i) operands.accumulate(sums, entries[i], x[i]);
        diagonals += DIA_ROUND;
        values += DIA_ROUND * BAND_ROWS;
    }
    operands.finish(row, sums);
}
