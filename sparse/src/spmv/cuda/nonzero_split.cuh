// A row block times several columns, by nonzero splitting (Yang, Buluc and Owens, 2018). Each team
// of LANES threads takes an equal run of the entries, whatever rows they are in, and leaves a
// partial sum for each row that it meets. Then a team adds up each row.
//
// Parameters: the entries in a thread's ROUND.

constexpr int TEAMS = THREADS / LANES;

// The parts of shared memory. A row block with the most entries has a single row, so the parts are
// packed for each.
struct Staged {
    // Team j's sum for row i is in slot i + j. Teams take the rows in order, so none collide.
    Columns* partial_sums;
    Stored* values;
    u32 *columns, *numbers;
    u16* ends;

    INLINE explicit Staged(const RowBlockView& block) {
        partial_sums = shared_memory<Columns>();
        values = reinterpret_cast<Stored*>(partial_sums + (block.rows + TEAMS) * LANES);
        // An even count keeps the columns aligned after 16-bit values.
        columns = reinterpret_cast<u32*>(values + ceil_div(block.entries, 2) * 2);
        numbers = columns + block.entries;
        ends = reinterpret_cast<u16*>(numbers + block.rows);
    }

    INLINE Columns& partial_sum(u32 row, u32 team) const {
        return partial_sums[(row + team) * LANES + threadIdx.x % LANES];
    }
};

INLINE void stage(const RowBlockView& block, const Staged& staged) {
    if (const u32 row = threadIdx.x; row < block.rows)
        staged.numbers[row] = block.numbers[row], staged.ends[row] = block.ends[row];
    block.prefetch_entries();
    wait_for_previous_kernel();
    constexpr int AT_ONCE = 4;
    for (u32 first = threadIdx.x; first < block.entries; first += AT_ONCE * THREADS) {
        u32 columns[AT_ONCE];
        Stored values[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; ++i) {
            const u32 at = smaller<u32>(first + i * THREADS, block.entries - 1);
            columns[i] = block.columns[at], values[i] = block.values[at];
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; ++i) {
            if (const u32 at = first + i * THREADS; at < block.entries)
                staged.columns[at] = columns[i], staged.values[at] = values[i];
        }
    }
}

// A binary search for the row that holds `entry`.
INLINE u32 row_of(const u16* ends, u32 rows, u32 entry) {
    u32 row = 0;
    for (u32 left = rows; left > 1; left -= left / 2) {
        if (ends[row + left / 2 - 1] <= entry) row += left / 2;
    }
    return row;
}

// Leaves the partial sums of the entries from `begin` up to `end`, which are at least one.
INLINE void multiply_run(const Operands& operands, const Staged& staged, u32 rows, u32 begin,
                         u32 end) {
    const u32 team = threadIdx.x / LANES;
    u32 row = row_of(staged.ends, rows, begin), row_end = staged.ends[row];
    Columns sums = {};
    for (u32 first = begin; first < end; first += ROUND) {
        Columns x[ROUND];
#pragma unroll
        for (int i = 0; i < ROUND; ++i)
            x[i] = operands.read(operands.wide_x, staged.columns[smaller(first + i, end - 1)]);
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            if (first + i >= end) break;
            if (first + i == row_end) {
                staged.partial_sum(row, team) = sums, sums = {};
                while (row_end == first + i) row_end = staged.ends[++row];
            }
            operands.accumulate(sums, staged.values[first + i], x[i]);
        }
    }
    staged.partial_sum(row, team) = sums;
}

INLINE void multiply_columns(const Operands& operands, const RowBlockView& block) {
    const Staged staged(block);
    stage(block, staged);
    __syncthreads();

    // An odd length keeps the teams in different banks.
    const u32 team = threadIdx.x / LANES, run = ceil_div(block.entries, TEAMS) | 1;
    if (const u32 begin = team * run; begin < block.entries)
        multiply_run(operands, staged, block.rows, begin, smaller(begin + run, block.entries));
    __syncthreads();

    for (u32 row = team; row < block.rows; row += TEAMS) {
        const u32 begin = row > 0 ? staged.ends[row - 1] : 0, end = staged.ends[row];
        Columns sums = {};
        const u32 end_part = begin < end ? ceil_div(end, run) : 0;
#pragma unroll 4
        for (u32 part = begin / run; part < end_part; ++part) {
            const Columns terms = staged.partial_sum(row, part);
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) sums.at[i] = sums.at[i] + terms.at[i];
        }
        finish_row_or_piece(operands, staged.numbers[row], sums);
    }
}
