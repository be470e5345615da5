// The partition method (Wang, 1981), for systems that are diagonally dominant by rows.
//
// Eliminating the inner rows of a run leaves its first and its last row as a tridiagonal system of
// their own. Each thread does that to its run in registers, and a TEAM of threads merges its runs
// in pairs, until two rows remain. Substitution goes back the same way. A system that is longer
// than a team's rows is cut into chunks: one launch REDUCEs each to two rows, another solves those,
// and a third SUBSTITUTEs.
//
// No row grows while each pivot dominates its own row. A pivot that does not, or that is within the
// row's running error bound, makes the first row's diagonal NaN. That reaches the root, which
// leaves the system PENDING.
//
// Parameters: the STAGE; TEAM; the most ROWS of a thread; whether neighbouring threads have
// neighbouring systems (ACROSS); whether rows are divided by their diagonal first (NORMALIZES);
// the BOUNDS of tuning.rs.

constexpr int TEAMS = THREADS / TEAM, STEP = ACROSS ? TEAMS : 1;
constexpr Real MAX_GROWTH = BOUNDS[0], MAX_ROW_SUM = BOUNDS[1];
// Threads whose runs would be far apart in memory exchange them through shared memory.
constexpr bool STAGES = !ACROSS && TEAM > 1;

struct Arguments {
    Systems systems;
    // The chunks of a system. The first `longer_chunks` have one row more than `chunk_rows`.
    u64 chunks, chunk_rows, longer_chunks;
    // The three diagonals and b of the reduced systems, which have two rows for each chunk.
    Scalar* reduced;
};

struct Row {
    // The entries in the order of the operands LOWER, DIAGONAL, UPPER and B.
    Scalar lower, diagonal, upper, b;
    // A bound on the error of the row, in rounding errors.
    Real error = 1;

    INLINE Scalar& operator[](int i) {
        return i == 0 ? lower : i == 1 ? diagonal : i == 2 ? upper : b;
    }
};

INLINE Real modulus(Scalar value) {
    return IS_COMPLEX ? sqrt(norm_sqr(value)) : l1_norm(value);
}

// Divides a row by its diagonal, and returns true if that is a good pivot.
INLINE bool pivot_on(Row& row) {
    const Scalar inverse = reciprocal(row.diagonal);
    row.lower = row.lower * inverse, row.upper = row.upper * inverse, row.b = row.b * inverse;
    row.error *= modulus(inverse);
    return row.error < SINGULAR_GROWTH && modulus(row.lower) + modulus(row.upper) < MAX_ROW_SUM;
}

// Eliminates the rows from 1 to `inner`, which the last of `rows` follows. Each then says
// x[i] + lower x[first] + upper x[i + 1] = b.
template <int COUNT>
INLINE void eliminate(Row (&rows)[COUNT], int inner, bool is_stable = true) {
    Row &first = rows[0], &last = rows[COUNT - 1];
    Row previous{};
    const auto eliminate_previous = [&](Row& row) {
        row.diagonal = row.diagonal - row.lower * previous.upper;
        row.b = row.b - row.lower * previous.b;
        row.error += modulus(row.lower) * previous.error;
        row.lower = -row.lower * previous.lower;
    };
#pragma unroll
    for (int i = 1; i < COUNT - 1; ++i) {
        if (i > inner) continue;
        if (i > 1) eliminate_previous(rows[i]);
        is_stable &= pivot_on(rows[i]);
        previous = rows[i];
        first.diagonal = first.diagonal - first.upper * previous.lower;
        first.b = first.b - first.upper * previous.b;
        first.error += modulus(first.upper) * previous.error;
        first.upper = -first.upper * previous.upper;
    }
    if (inner > 0) eliminate_previous(last);
    if (!is_stable) first.diagonal = not_a_number();
}

// Puts each unknown in the `b` of its row, where the first and the last row have theirs already.
template <int COUNT>
INLINE void substitute(Row (&rows)[COUNT], int inner) {
    Scalar next = rows[COUNT - 1].b;
#pragma unroll
    for (int i = COUNT - 2; i > 0; --i) {
        if (i <= inner)
            next = rows[i].b = rows[i].b - rows[i].lower * rows[0].b - rows[i].upper * next;
    }
}

// Solves the two rows that remain of a system. Returns true if it is stable.
INLINE bool solve_root(Row& first, Row& last) {
    // Each row's outer neighbour is the other row. Unless the system is periodic, its entry is
    // zero.
    first.upper = first.upper + first.lower, first.lower = {};
    const bool is_stable = pivot_on(first);
    const Scalar factor = last.lower + last.upper;
    last = {{},
            last.diagonal - factor * first.upper,
            {},
            last.b - factor * first.b,
            last.error + modulus(factor) * first.error};
    const bool is_regular = pivot_on(last);
    first.b = first.b - first.upper * last.b;
    return is_stable && is_regular;
}

// A thread's part of a chunk.
struct Run {
    u32 member, begin, count, chunk_rows;

    INLINE Run(u32 member, u32 rows)
        : member(member),
          begin(member * rows / TEAM),
          count((member + 1) * rows / TEAM - begin),
          chunk_rows(rows) {}

    // The row in register i. The last register has the last row, and so has any that is spare.
    INLINE u32 row(int i) const {
        return begin + (i == ROWS - 1 ? count - 1 : smaller<u32>(i, count - 1));
    }
    INLINE bool is_spare(int i) const { return i != ROWS - 1 && i >= count - 1; }
    // The row that it moves between global memory and register i.
    INLINE u32 moved_row(int i) const { return STAGES ? i * TEAM + member : row(i); }
    INLINE bool moves(int i) const { return STAGES ? moved_row(i) < chunk_rows : !is_spare(i); }

    // The padding keeps the threads' runs in different banks.
    INLINE Scalar& staged(u32 row) const {
        return shared_memory<Scalar>()[(threadIdx.x - member) * (ROWS + 1) + row + row / ROWS];
    }

    // The first and the last row of the member that is `distance` from this one.
    INLINE Scalar& slot(int distance, bool is_last, int entry) const {
        return shared_memory<Scalar>()[(5 * is_last + entry) * THREADS + threadIdx.x +
                                       distance * STEP];
    }
    INLINE Row get(int distance, bool is_last) const {
        return {slot(distance, is_last, 0), slot(distance, is_last, 1), slot(distance, is_last, 2),
                slot(distance, is_last, 3), real_part(slot(distance, is_last, 4))};
    }
    INLINE void set(int distance, bool is_last, Row row) const {
#pragma unroll
        for (int entry = 0; entry < 4; ++entry) slot(distance, is_last, entry) = row[entry];
        slot(distance, is_last, 4) = scalar(row.error);
    }
    INLINE Scalar& unknown(int distance, bool is_last) const { return slot(distance, is_last, 3); }
    INLINE bool& team_is_stable() const {
        return reinterpret_cast<bool*>(shared_memory<Scalar>() +
                                       10 * THREADS)[threadIdx.x - member * STEP];
    }
};

// Reads a thread's rows of the chunk that begins at `start`. Returns false if they are unfit.
INLINE bool read(const System& system, u64 start, const Run& run, Row (&rows)[ROWS]) {
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        const u64 row = start + smaller(run.moved_row(i), run.chunk_rows - 1);
#pragma unroll
        for (int entry = 0; entry < 4; ++entry) rows[i][entry] = system.at(LOWER + entry, row);
    }
#pragma unroll
    for (int entry = 0; entry < 4 && STAGES; ++entry) {
#pragma unroll
        for (int i = 0; i < ROWS; ++i) run.staged(run.moved_row(i)) = rows[i][entry];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ROWS; ++i) rows[i][entry] = run.staged(run.row(i));
        __syncthreads();
    }
    if (!system.all.is_periodic) {
        if (start + run.begin == 0) rows[0].lower = {};
        if (start + run.begin + run.count == system.all.rows.len) rows[ROWS - 1].upper = {};
    }
    bool is_fit = true;
#pragma unroll
    for (int i = 0; i < ROWS && NORMALIZES; ++i) {
        Row& row = rows[i];
        const Real size = l1_norm(row.diagonal);
        const Scalar inverse = reciprocal(row.diagonal);
        row = {row.lower * inverse, scalar(1), row.upper * inverse, row.b * inverse};
        is_fit &= run.is_spare(i) || (size > 1 / RANGE && size < RANGE &&
                                      l1_norm(row.lower) + l1_norm(row.upper) < MAX_GROWTH &&
                                      !(l1_norm(row.b) > LARGEST_B));
    }
    return is_fit;
}

INLINE void write(const System& system, u64 start, const Run& run, Row (&rows)[ROWS], bool writes) {
    if constexpr (STAGES) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ROWS; ++i) {
            if (!run.is_spare(i)) run.staged(run.row(i)) = rows[i].b;
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        const u32 row = run.moved_row(i);
        if (writes && run.moves(i))
            system.at(X, start + row) = STAGES ? run.staged(row) : rows[i].b;
    }
}

KERNEL(const Arguments args) {
    const u64 count = args.systems.count, items = count * args.chunks;
    const u64 wanted =
        u64(blockIdx.x) * TEAMS + (ACROSS ? threadIdx.x % TEAMS : threadIdx.x / TEAM);
    const u64 item = smaller(wanted, items - 1), chunk = STAGE == WHOLE ? 0 : item / count;
    const u64 number = item - chunk * count;
    const u64 start = chunk * args.chunk_rows + smaller(chunk, args.longer_chunks);
    const System system(args.systems, number);
    const Run run(ACROSS ? threadIdx.x / TEAMS : threadIdx.x % TEAM,
                  args.chunk_rows + (chunk < args.longer_chunks));

    Row rows[ROWS];
    eliminate(rows, run.count - 2, read(system, start, run, rows));
    run.set(0, false, rows[0]);
    run.set(0, true, rows[ROWS - 1]);
    __syncthreads();

    // Each member but the first makes one merge: of the `half` runs before it with as many from it
    // on.
    const int half = run.member & -run.member;
    Row merged[4]{};
#pragma unroll 1
    for (int level = 1; level < TEAM; level *= 2) {
        if (level == half) {
            merged[0] = run.get(-half, false), merged[1] = run.get(-1, true);
            merged[2] = run.get(0, false), merged[3] = run.get(half - 1, true);
            eliminate(merged, 2);
            run.set(-half, false, merged[0]);
            run.set(half - 1, true, merged[3]);
        }
        __syncthreads();
    }

    if (run.member == 0) {
        Row ends[] = {run.get(0, false), run.get(TEAM - 1, true)};
        const auto reduced = [&](int end, int entry) -> Scalar& {
            return args.reduced[2 * (entry * items + number * args.chunks + chunk) + end];
        };
        if constexpr (STAGE == WHOLE) {
            run.team_is_stable() = solve_root(ends[0], ends[1]);
            if (item == wanted) system.status() = run.team_is_stable() ? SOLVED : PENDING;
        } else if constexpr (STAGE == SUBSTITUTE) {
            run.team_is_stable() = system.status() == SOLVED;
            ends[0].b = reduced(0, 3), ends[1].b = reduced(1, 3);
        } else if (item == wanted) {
            // The next launch takes each row's error for 1.
#pragma unroll
            for (int i = 0; i < 8; ++i)
                reduced(i / 4, i % 4) = ends[i / 4][i % 4] * (1 / ends[i / 4].error);
        }
        run.unknown(0, false) = ends[0].b, run.unknown(TEAM - 1, true) = ends[1].b;
    }
    if constexpr (STAGE == REDUCE) return;
    __syncthreads();

#pragma unroll 1
    for (int level = TEAM / 2; level > 0; level /= 2) {
        if (level == half) {
            merged[0].b = run.unknown(-half, false), merged[3].b = run.unknown(half - 1, true);
            substitute(merged, 2);
            run.unknown(-1, true) = merged[1].b, run.unknown(0, false) = merged[2].b;
        }
        __syncthreads();
    }
    rows[0].b = run.unknown(0, false), rows[ROWS - 1].b = run.unknown(0, true);
    substitute(rows, run.count - 2);
    write(system, start, run, rows, item == wanted && run.team_is_stable());
}
