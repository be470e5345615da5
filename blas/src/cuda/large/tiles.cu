// A triangular solve or a Cholesky factorisation of large matrices, as a left-looking task graph
// (Buttari et al., 2009). Both make c = beta c b^-1 for an upper triangle b, which in Cholesky is
// the adjoint of c itself. The operand a is c too.
//
// A block takes one square tile of c. It multiplies the tiles to its left by those of b as soon as
// they are finished, which is look-ahead of any depth, and then solves with the tile of b on the
// diagonal, or factorises its own. Tickets go column by column, from the top. A task waits only for
// tiles of earlier columns and for the diagonal one of its own, so task_graph.cuh's argument holds.
// Each row of tiles has a counter of those that are finished.
//
// Parameters: whether it FACTORISES; the DIAG of a solve.

constexpr int SIDE = TILE[0], PITCH = SIDE + 16 / sizeof(Scalar);
// MEMBERS neighbouring threads share a row of the tile, in runs. A thread has parts of OWN rows.
constexpr int MEMBERS = 4, RUN = 16 / sizeof(Scalar), SPAN = MEMBERS * RUN, RUNS = SIDE / SPAN;
constexpr int OWN = SIDE * MEMBERS / THREADS;
using Run = Vector<Scalar, RUN>;

struct Arguments {
    Task task;
    Blend blend;
    u32* status;
    i64 status_step;
    u32* counters;
};

struct Workspace {
    Scalar tile[SIDE][PITCH];
    // The reciprocal of each entry on the diagonal, once that has been scaled.
    Scalar inverses[SIDE];
    Real scales[SIDE];
};

struct TileTask {
    u32 matrix, row, column;
    int rows, columns;

    INLINE TileTask(const Task& task, u32 ticket, u32 down)
        : matrix(ticket % u32(task.count)),
          row(ticket / u32(task.count) % down),
          column(ticket / u32(task.count) / down),
          rows(smaller<u64>(SIDE, task.rows(C) - top())),
          columns(smaller<u64>(SIDE, task.columns(C) - left())) {}

    INLINE i64 top() const { return i64(row) * SIDE; }
    INLINE i64 left() const { return i64(column) * SIDE; }
    INLINE bool is_diagonal() const { return FACTORISES && row == column; }
};

// The rows of the tile, in registers. The steps are a loop, since unrolled code that runs once
// would wait for its instructions. So each finished span of columns leaves, and the others move up.
struct Rows {
    const Task& task;
    const TileTask& place;
    Workspace& shared;
    Run own[OWN][RUNS];

    static INLINE int member() { return threadIdx.x % MEMBERS; }
    static INLINE int row(int r) { return threadIdx.x / MEMBERS + r * (THREADS / MEMBERS); }
    static INLINE int column(int run, int i) { return run * SPAN + member() * RUN + i; }

    INLINE Scalar* entry(int r, int column) const {
        const bool exists = row(r) < place.rows && column < place.columns &&
                            !(place.is_diagonal() && column > row(r));
        return exists ? task.entry<Scalar, C>(place.matrix, place.top() + row(r),
                                              place.left() + column)
                      : nullptr;
    }

    // Takes beta c - sums.
    INLINE void load(const Sums& sums, Scalar beta) {
#pragma unroll
        for (int at = 0; at < OWN * RUNS * RUN; ++at) {
            const int r = at / (RUNS * RUN), run = at / RUN % RUNS;
            const Scalar* const from = entry(r, column(run, at % RUN));
            own[r][run].at[at % RUN] = from ? *from : Scalar{};
        }
#pragma unroll
        for (int at = 0; at < Sums::ROWS * Sums::COLUMNS; ++at) {
            const int i = at / Sums::COLUMNS, j = at % Sums::COLUMNS;
            shared.tile[Sums::row(i)][Sums::column(j)] = sums.sum(i, j);
        }
        __syncthreads();
#pragma unroll
        for (int at = 0; at < OWN * RUNS * RUN; ++at) {
            const int r = at / (RUNS * RUN), run = at / RUN % RUNS;
            Scalar& value = own[r][run].at[at % RUN];
            value = times(beta, value) - shared.tile[row(r)][column(run, at % RUN)];
        }
    }

    // Takes from each row its factor times row j of the shared tile, right of column j, which is
    // COLUMN of the registers.
    template <int COLUMN, bool CONJUGATE>
    INLINE void eliminate(int spans, const Scalar (&factors)[OWN]) {
        const Run* const above =
            reinterpret_cast<const Run*>(shared.tile[spans * SPAN + COLUMN] + column(spans, 0));
#pragma unroll
        for (int run = 0; run < RUNS; ++run) {
            if (run + spans >= RUNS) continue;
            const Run values = above[run * MEMBERS];
#pragma unroll
            for (int at = 0; at < OWN * RUN; ++at) {
                Scalar& value = own[at / RUN][run].at[at % RUN];
                const Scalar term = conjugate_if<CONJUGATE>(values.at[at % RUN]);
                if (run > 0 || column(0, at % RUN) > COLUMN)
                    value = multiply_add(-factors[at / RUN], term, value);
            }
        }
    }

    template <int COLUMN>
    INLINE void solve_step(int spans) {
        const int j = spans * SPAN + COLUMN, owner = lane() - member() + COLUMN / RUN;
        Scalar factors[OWN];
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            Scalar& value = own[r][0].at[COLUMN % RUN];
            if (DIAG != UNIT && lane() == owner)
                value = value * shared.inverses[j] * shared.scales[j];
            factors[r] = shuffle(value, owner);
        }
        eliminate<COLUMN, false>(spans, factors);
    }

    // Column j goes to the others as row j of the shared tile, where its pivot then stays.
    template <int COLUMN>
    INLINE void cholesky_step(int spans) {
        const int j = spans * SPAN + COLUMN;
        const bool is_owner = member() == COLUMN / RUN;
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const Scalar value = own[r][0].at[COLUMN % RUN];
            if (is_owner) shared.tile[j][row(r)] = row(r) == j ? scalar(real_part(value)) : value;
        }
        __syncthreads();
        const Real scale = rsqrt(real_part(shared.tile[j][j]));
        Scalar factors[OWN];
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const Scalar value = shared.tile[j][row(r)] * scale;
            if (is_owner) own[r][0].at[COLUMN % RUN] = value;
            factors[r] = value * scale;
        }
        eliminate<COLUMN, true>(spans, factors);
    }

    // Takes each `step`, and writes the columns as they are finished.
    template <typename Step>
    INLINE void finish(const Step& step) {
#pragma unroll 1
        for (int spans = 0; spans * SPAN < place.columns; ++spans) {
            unrolled<SPAN>([&](auto column) { step(column, spans); });
#pragma unroll
            for (int r = 0; r < OWN; ++r) {
#pragma unroll
                for (int i = 0; i < RUN; ++i) {
                    if (Scalar* const to = entry(r, column(spans, i))) *to = own[r][0].at[i];
                }
#pragma unroll
                for (int run = 0; run + 1 < RUNS; ++run) own[r][run] = own[r][run + 1];
            }
        }
    }
};

// Copies the tile of b on the diagonal to shared memory, and inverts its diagonal.
INLINE void stage_triangle(const Task& task, const TileTask& place, Workspace& shared) {
    constexpr int EACH = SIDE * SIDE / THREADS;
    constexpr bool DOWN = BY_COLUMNS[B], CONJUGATE = CONJUGATES[B];
    const Scalar* const corner = task.entry<Scalar, B>(place.matrix, place.left(), place.left());
    const auto row = [](int i) {
        return DOWN ? threadIdx.x % SIDE : threadIdx.x / SIDE + i * (THREADS / SIDE);
    };
    const auto column = [](int i) {
        return DOWN ? threadIdx.x / SIDE + i * (THREADS / SIDE) : threadIdx.x % SIDE;
    };
    Scalar values[EACH];
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        const bool exists = row(i) + (DIAG == UNIT) <= column(i) && column(i) < place.columns;
        values[i] = exists
                        ? corner[row(i) * task.strides(B).row + column(i) * task.strides(B).column]
                        : scalar(0);
    }
#pragma unroll
    for (int i = 0; i < EACH; ++i)
        shared.tile[row(i)][column(i)] = conjugate_if<CONJUGATE>(values[i]);
    __syncthreads();
    if constexpr (DIAG == UNIT) return;
    if (const int j = threadIdx.x; j < SIDE) {
        const Scalar value = shared.tile[j][j];
        shared.scales[j] = DIAG == INVERTED ? 1 : divisor_scale(value);
        shared.inverses[j] = DIAG == INVERTED ? value : reciprocal(value * shared.scales[j]);
    }
    __syncthreads();
}

// Sets the status from the pivots of a tile on the diagonal. `zero_minor` is as in minors.cuh.
INLINE void report(const Arguments& args, const TileTask& place, const Workspace& shared,
                   u32 zero_minor) {
    if (threadIdx.x >= WARP) return;
    bool is_suspect = zero_minor != NO_STEP;
    for (int j = lane(); j < place.columns; j += WARP)
        is_suspect |= !(real_part(shared.tile[j][j]) > 0);
    if (__ballot_sync(ALL_LANES, is_suspect) == 0 && place.column > 0 || lane() != 0) return;
    const u32 failure = first_failure(place.columns, zero_minor, shared.tile[0], PITCH + 1);
    u32& status = args.status[place.matrix * args.status_step];
    if (place.column == 0 || (failure != 0 && status == 0)) status = place.left() + failure;
}

INLINE void run_task(const Arguments& args, const TileTask& place, const u32* finished, u32& slot) {
    const Task& task = args.task;
    const auto await = [&](u32 row, u32 least) { return await_counter(finished + row, least); };
    // The test of whole numbers needs the first tile as it is now.
    const bool is_first = place.is_diagonal() && place.column == 0 && threadIdx.x == 0;
    const u32 zero_minor = is_first ? first_zero_minor(task, place.matrix) : NO_STEP;

    Sums sums;
    for (u32 done = 0; done < place.column;) {
        const u32 ready = from_first_thread(slot, [&] {
            const u32 own = await(place.row, done + 1);
            return FACTORISES && place.row > place.column
                       ? smaller(own, await(place.column, done + 1))
                       : own;
        });
        const i64 k = i64(done) * SIDE;
        accumulate(sums,
                   {task.entry<In, A>(place.matrix, place.top(), k), task.strides(A).row,
                    task.strides(A).column, place.rows},
                   {task.entry<In, B>(place.matrix, k, place.left()), task.strides(B).column,
                    task.strides(B).row, place.columns},
                   i64(ready - done) * SIDE);
        done = ready;
    }
    __syncthreads();

    Workspace& shared = *shared_memory<Workspace>();
    Rows rows{task, place, shared};
    rows.load(sums, nearest(args.blend.beta));
    if (FACTORISES && place.row > place.column && threadIdx.x == 0)
        await(place.column, place.column + 1);
    __syncthreads();
    if (place.is_diagonal()) {
        rows.finish([&](auto column, int spans) { rows.cholesky_step<column.VALUE>(spans); });
        report(args, place, shared, zero_minor);
    } else {
        stage_triangle(task, place, shared);
        rows.finish([&](auto column, int spans) { rows.solve_step<column.VALUE>(spans); });
    }
}

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const u32 down = ceil_div(task.rows(C), SIDE), across = ceil_div(task.columns(C), SIDE);
    const TaskGraph graph{args.counters, u32(task.count) * down * across};
    u32& slot = shared_memory<u32>()[SHARED_BYTES / 4 - 1];
    wait_for_previous_kernel();
    const u32 ticket = from_first_thread(slot, [&] { return graph.take_ticket(); });
    const TileTask place(task, ticket, down);
    if (FACTORISES && place.row < place.column) return;
    run_task(args, place, graph.counter(place.matrix * down), slot);
    graph.finish(graph.counter(place.matrix * down + place.row));
    graph.clean_up(ticket, task.count * down,
                   [&](u32 number) { return FACTORISES ? number % down + 1 : across; });
}
