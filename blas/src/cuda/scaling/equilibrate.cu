// Copies matrices, and scales those that need it. plan/scaling.rs describes the method.
//
// A team takes one tile of the columns of a matrix. One team would take long to copy a large tile.
// So a first launch, with a block for each band of its rows, copies it and notes the largest entry
// of each band.
//
// Parameters: the KIND; TEAM; whether both matrices are DENSE, by rows and in one tile; the number
// of BANDS, and whether this launch COPIES_BANDS; PROBES, BALANCE_LIMIT and the number of STARTS.

struct Arguments {
    Task task;
    // The least fraction of the largest entry that a probe must have.
    f64 least_fraction;
    // The columns of a tile, and the tiles of a matrix.
    u64 tile_width, tiles;
    // The largest entry of each band.
    Real* band_maxima;
};

struct ColumnTile {
    const Task& task;
    ThreadGroup<TEAM, 8> team;
    Scalar* to;
    const Scalar* from;
    i32 *rows, *columns;
    u64 m, n;
    // A team without a tile of its own, or with one that is done, still joins its warp's exchanges.
    bool is_active;

    INLINE Scalar source(i64 i, i64 j) const {
        return from[i * task.strides(FROM).row + j * task.strides(FROM).column];
    }
    INLINE Scalar& target(i64 i, i64 j) const {
        return to[i * task.strides(TO).row + j * task.strides(TO).column];
    }
    INLINE i32 row_exponent(u64 i) const { return task.has(ROW_EXPONENTS) ? rows[i] : 0; }

    // Visits this member's entries, with BATCH loads under way at a time.
    template <int BATCH, typename Visit>
    INLINE void each_entry(const Visit& visit) const {
        const u64 down = TEAM / n, across = TEAM % n;
        u64 i = team.rank() / n, j = team.rank() % n;
        while (is_active && i < m) {
            u64 is[BATCH], js[BATCH];
            Scalar values[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; ++k) {
                is[k] = i, js[k] = j;
                if (i < m) values[k] = conjugate_if<CONJUGATES[FROM]>(source(i, j));
                i += down, j += across;
                if (j >= n) i += 1, j -= n;
            }
#pragma unroll
            for (int k = 0; k < BATCH; ++k) {
                if (is[k] < m) visit(values[k], target(is[k], js[k]), is[k], js[k]);
            }
        }
    }

    // Returns the largest part of any entry.
    INLINE Real copy() {
        Real largest = 0;
        const auto visit = [&](Scalar value, Scalar& place, u64, u64) {
            if (to != from) place = value;
            largest = larger(largest, larger_part(value));
        };
        if constexpr (DENSE) {
            constexpr int BATCH = TEAM < WARP ? 4 : 64 / sizeof(Scalar);
            for (u64 first = team.rank(); is_active && first < m * n; first += BATCH * TEAM) {
                Scalar values[BATCH];
#pragma unroll
                for (int k = 0; k < BATCH; ++k) {
                    if (first + k * TEAM < m * n) values[k] = from[first + k * TEAM];
                }
#pragma unroll
                for (int k = 0; k < BATCH; ++k) {
                    if (first + k * TEAM < m * n)
                        visit(conjugate_if<CONJUGATES[FROM]>(values[k]), to[first + k * TEAM], 0,
                              0);
                }
            }
        } else {
            each_entry<4>(visit);
        }
        return team.all_reduce(largest, [](Real a, Real b) { return larger(a, b); });
    }

    INLINE void keep_band(u64 band) {
        const u64 top = m * band / BANDS;
        to += i64(top) * task.strides(TO).row, from += i64(top) * task.strides(FROM).row;
        m = m * (band + 1) / BANDS - top;
    }

    INLINE Real largest_of(const Real* bands) {
        static_assert(BANDS <= TEAM, "a member reads one band's entry");
        const Real own = team.rank() < BANDS ? bands[team.rank()] : 0;
        return team.all_reduce(own, [](Real a, Real b) { return larger(a, b); });
    }

    // True if `holds` for every index below `count`.
    template <typename Holds>
    INLINE bool for_all(u64 count, const Holds& holds) {
        u32 fails = 0;
        for (u64 i = team.rank(); is_active && i < count; i += TEAM) fails |= !holds(i);
        return team.all_reduce(fails, [](u32 a, u32 b) { return a | b; }) == 0;
    }

    // An entry on the diagonal mostly answers for both its row and its column.
    INLINE bool has_large_probes(Real least) {
        const bool has_rows = KIND == ROWS_AND_COLUMNS;
        return for_all(has_rows ? m : n, [&](u64 k) {
            if (k < n && larger_part(source(k, k)) >= least) return true;
            bool row = !has_rows, column = k >= n;
            u64 i = k, j = k < n ? k : k % n;
#pragma unroll 1
            for (int probe = 0; probe < PROBES && !(row && column); ++probe) {
                row = row || larger_part(source(k, j)) >= least;
                column = column || larger_part(source(i, k)) >= least;
                i = i + 1 == m ? 0 : i + 1, j = j + 1 == n ? 0 : j + 1;
            }
            return row && column;
        });
    }

    // Gives each of the `lines` the largest `exponent(line, k)` of its `len` entries.
    template <typename Exponent>
    INLINE void fit(i32* exponents, u64 lines, u64 len, const Exponent& exponent) {
        const bool is_shared = lines < TEAM && len > 4 * lines;
        for (u64 line = is_shared ? 0 : team.rank(); line < lines; line += is_shared ? 1 : TEAM) {
            i32 largest = NONE;
#pragma unroll 4
            for (u64 k = is_shared ? team.rank() : 0; is_active && k < len;
                 k += is_shared ? TEAM : 1)
                largest = larger(largest, exponent(line, k));
            if (is_shared)
                largest = team.all_reduce(largest, [](i32 a, i32 b) { return larger(a, b); });
            if (!is_active || (is_shared && team.rank() != 0)) continue;
            if (KIND == RIGHT_SIDES) largest = right_side_shift(largest);
            exponents[line] = largest < NONE / 2 ? 0 : largest;
        }
        team.barrier();
    }

    INLINE void fit_columns(bool after_rows) {
        fit(columns, n, m, [&](u64 j, u64 i) {
            return exponent_of(source(i, j)) - (after_rows ? row_exponent(i) : 0);
        });
    }

    INLINE void balance() {
        const auto larger_of = [](i32 a, i32 b) { return larger(a, b); };
        for (u64 k = 0; k < n; ++k) {
            i32 left = NONE, above = NONE;
            for (u64 i = team.rank(); is_active && i < k; i += TEAM) {
                left = larger(left, exponent_of(source(k, i)) - columns[i]);
                above = larger(above, exponent_of(source(i, k)) - rows[i]);
            }
            left = team.all_reduce(left, larger_of), above = team.all_reduce(above, larger_of);
            if (is_active && team.rank() == 0) {
                const i32 diagonal = exponent_of(source(k, k));
                const bool has_left = left > NONE / 2, has_above = above > NONE / 2;
                i32 row = has_left ? left : 0;
                if (has_above && diagonal != NONE)
                    row = has_left ? (left - above + diagonal) >> 1 : diagonal - above;
                rows[k] = row = larger(-BALANCE_LIMIT, smaller(row, BALANCE_LIMIT));
                columns[k] = diagonal != NONE ? diagonal - row : has_above ? above : 0;
            }
            team.barrier();
        }
    }

    // Returns the sum of the exponents that the entries get.
    INLINE i64 fit_both(int start) {
        if (start == FROM_COLUMNS) fit_columns(false);
        if (start == BALANCED) balance();
        fit(rows, m, n, [&](u64 i, u64 j) {
            return exponent_of(source(i, j)) - (start == FROM_ROWS ? 0 : columns[j]);
        });
        if (start != FROM_COLUMNS) fit_columns(true);
        i64 sum = 0;
        for (u64 i = team.rank(); is_active && i < m; i += TEAM) sum += rows[i] * i64(n);
        for (u64 j = team.rank(); is_active && j < n; j += TEAM) sum += columns[j] * i64(m);
        sum = team.all_reduce(sum, [](i64 a, i64 b) { return a + b; });
        team.barrier();
        return sum;
    }

    INLINE void scale() {
        if constexpr (KIND == ROWS_AND_COLUMNS) {
            // Teams that share a warp must take the same steps. So each start is tried twice, and
            // the second time only the teams for which it was the best are active.
            const bool was_active = is_active;
            i64 least = 0;
            int best = 0;
#pragma unroll 1
            for (int turn = 0; turn < 2 * STARTS; ++turn) {
                is_active = was_active && (turn < STARTS || turn == STARTS + best);
                if (__ballot_sync(ALL_LANES, is_active) == 0) continue;
                const i64 sum = fit_both(turn % STARTS);
                if (turn == 0 || (turn < STARTS && sum < least)) least = sum, best = turn;
            }
            is_active = was_active;
        } else {
            fit_columns(true);
        }
        each_entry<1>([&](Scalar value, Scalar& place, u64 i, u64 j) {
            place = times_power_of_two(value, -row_exponent(i) - columns[j]);
        });
    }
};

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const u64 wanted = u64(blockIdx.x) * (THREADS / TEAM) + threadIdx.x / TEAM;
    const u64 wanted_tile = COPIES_BANDS ? wanted / BANDS : wanted;
    const u64 number = smaller(wanted_tile, task.count * args.tiles - 1);
    const Index matrix = DENSE ? number : number / args.tiles;
    const u64 left = DENSE ? 0 : number % args.tiles * args.tile_width;
    ColumnTile tile{task,
                    {shared_memory<void>()},
                    task.entry<Scalar, TO>(matrix, 0, left),
                    task.entry<Scalar, FROM>(matrix, 0, left),
                    task.entry<i32, ROW_EXPONENTS>(matrix),
                    task.entry<i32, COLUMN_EXPONENTS>(matrix) + left,
                    task.rows(TO),
                    smaller(args.tile_width, task.columns(TO) - left),
                    number == wanted_tile};

    Real* const bands = args.band_maxima + number * BANDS;
    if constexpr (COPIES_BANDS) {
        tile.keep_band(wanted % BANDS);
        const Real largest = tile.copy();
        if (threadIdx.x == 0) bands[wanted % BANDS] = largest;
        return;
    }
    const Real largest = BANDS > 1 ? tile.largest_of(bands) : tile.copy();
    const bool are_lines_even =
        KIND == RIGHT_SIDES ? tile.for_all(tile.m, [&](u64 i) { return tile.row_exponent(i) == 0; })
                            : tile.has_large_probes(largest * Real(args.least_fraction));
    if (tile.is_active && are_lines_even && safe_scale(largest) == 1) {
        for (u64 i = tile.team.rank(); KIND == ROWS_AND_COLUMNS && i < tile.m; i += TEAM)
            tile.rows[i] = 0;
        for (u64 j = tile.team.rank(); j < tile.n; j += TEAM) tile.columns[j] = 0;
        tile.is_active = false;
    }
    if (__ballot_sync(ALL_LANES, tile.is_active) != 0) tile.scale();
}
