// LU with partial pivoting or Householder QR of a tall panel, which the blocks of a cluster share
// by rows. They wait for each other only in exchanges, where each sends before it waits. The blocks
// of a cluster run together, so none can deadlock.
//
// A thread keeps OWN rows in its registers. The steps are a loop, so each one moves the rows a
// column to the left as it updates them, and its own column is always the first. What is finished
// goes back to where the rows were staged in shared memory. LU renumbers rows instead of moving
// them.
//
// Parameters: the KIND; the most columns N, which is a power of two; OWN; SHARED_BYTES.

constexpr int WARPS = THREADS / WARP, BLOCK_ROWS = OWN * THREADS;

// What a block tells all the others in an exchange.
struct alignas(16) Message {
    Scalar row[N];
    alignas(16) u8 header[32];
};

struct Workspace {
    // Exchanges take turns. A block sends its next message only once all its threads have read the
    // last ones, and the one after that only once every block has sent the next.
    Message messages[2][CLUSTER];
    TransactionBarrier barriers[2];
    Scalar sums[WARPS][N], totals[WARPS][N], pivots[N];
    alignas(16) u8 slots[2 * WARPS * 32];
    Scalar rows[BLOCK_ROWS][N + 1];
    int places[BLOCK_ROWS];
};

static_assert(sizeof(Workspace) <= SHARED_BYTES, "the plan has room for it");

INLINE u32 lane() {
    return threadIdx.x % WARP;
}

// Sums N values over groups of N lanes. Each exchange halves those that a lane keeps, until its
// first is the sum of number lane % N.
template <int HALF>
INLINE void halve(Scalar (&values)[N]) {
    const bool is_high = lane() & HALF;
#pragma unroll
    for (int i = 0; i < HALF; ++i) {
        const Scalar low = values[i], high = values[i + HALF];
        values[i] = (is_high ? high : low) + shuffle_xor(is_high ? low : high, HALF);
    }
    if constexpr (HALF > 1) halve<HALF / 2>(values);
}

// All the threads of the cluster.
struct Team {
    Workspace& shared;
    ThreadGroup<THREADS, 32> block{shared.slots};
    // The number of the exchange whose messages are under way or being read.
    u32 turn = ~0u;

    INLINE Message& message(u32 rank) const { return shared.messages[turn % 2][rank]; }

    template <typename T>
    INLINE T& header(u32 rank) const {
        static_assert(sizeof(T) <= sizeof(Message::header), "it must fit");
        return *reinterpret_cast<T*>(message(rank).header);
    }

    template <typename T>
    INLINE void send(u32 rank, T* place, T value) const {
        shared.barriers[turn % 2].send(rank, place, value);
    }

    // Waits for a message of so many `bytes` from every block.
    INLINE void receive(u32 bytes) const {
        if (threadIdx.x == 0) shared.barriers[turn % 2].arrive_expecting(CLUSTER * bytes);
        shared.barriers[turn % 2].await(turn / 2 % 2);
    }

    // Gives every thread the reduction of all their values. `op` must be commutative.
    template <typename T, typename Op>
    INLINE T all_reduce(T value, const Op& op) {
        value = block.all_reduce(value, op);
        turn += 1;
        if (threadIdx.x < CLUSTER) send(threadIdx.x, &header<T>(cluster_rank()), value);
        receive(sizeof(T));
        return warp_all_reduce<CLUSTER>(header<T>(lane() % CLUSTER), op);
    }

    // Gives every thread the sums of all their `values`, until the next call.
    INLINE const Scalar* all_sums(Scalar (&values)[N]) {
        halve<N / 2>(values);
        const u32 warp = threadIdx.x / WARP;
        const Scalar own = warp_sum_descending(values[0], N);
        if (lane() < N) shared.sums[warp][lane()] = own;
        __syncthreads();
        turn += 1;
        for (u32 rank = warp; rank < CLUSTER && lane() < N; rank += WARPS) {
            Scalar sum{};
#pragma unroll
            for (int i = 0; i < WARPS; ++i) sum = sum + shared.sums[i][lane()];
            send(rank, message(cluster_rank()).row + lane(), sum);
        }
        receive(N * sizeof(Scalar));
        if (lane() < N) {
            Scalar sum{};
#pragma unroll
            for (int rank = 0; rank < CLUSTER; ++rank) sum = sum + message(rank).row[lane()];
            shared.totals[warp][lane()] = sum;
        }
        __syncwarp();
        return shared.totals[warp];
    }
};

struct Panel {
    Team team;
    Scalar own[OWN][N];
    // Where each row belongs, or -1 if it does not exist.
    int places[OWN];

    INLINE Scalar* staged(int r) const { return team.shared.rows[threadIdx.x + r * THREADS]; }

    INLINE void load(int rows) {
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const int row = cluster_rank() * BLOCK_ROWS + threadIdx.x + r * THREADS;
            places[r] = row < rows ? row : -1;
#pragma unroll
            for (int c = 0; c < N; ++c) own[r][c] = staged(r)[c];
        }
    }

    // Stages a row from its column `first` on, which is the first in its registers.
    INLINE void put(int r, int first) const {
#pragma unroll
        for (int c = 0; c < N; ++c) {
            if (first + c < N) staged(r)[first + c] = own[r][c];
        }
    }

    // Adds to each row its factor times `row`, and moves it left, so that `left` columns remain.
    // The rows that are finished are spoiled, but have been staged.
    INLINE void update(const Scalar (&factors)[OWN], const Scalar* row, int left) {
        constexpr int AT_ONCE = smaller(N, 8);
#pragma unroll
        for (int first = 0; first < N; first += AT_ONCE) {
            if (first > left) continue;
#pragma unroll
            for (int at = 0; at < AT_ONCE * OWN; ++at) {
                const int c = first + at / OWN, r = at % OWN;
                if (c > 0) own[r][c - 1] = multiply_add(factors[r], row[c], own[r][c]);
            }
        }
    }

    // Sends every block this one's best candidate for pivot j, and its row.
    INLINE void nominate(int j) {
        Candidate best;
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const Candidate next =
                places[r] >= j ? Candidate::of(own[r][0], places[r]) : Candidate{};
            best = r == 0 ? next : Candidate::better(best, next);
        }
        best =
            team.block.all_reduce_by(best, [](Candidate own, auto) { return own.best_of_warp(); });
        team.turn += 1;
        // A block with no rows left has its first thread say so.
        int found = best.row == ~0u && threadIdx.x == 0 ? 0 : -1;
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            if (places[r] >= j && places[r] == int(best.row))
                put(r, j), found = threadIdx.x + r * THREADS;
        }
        const u32 votes = __ballot_sync(ALL_LANES, found >= 0);
        if (votes == 0) return;
        __syncwarp();
        found = __shfl_sync(ALL_LANES, found, __ffs(votes) - 1);
        const Scalar value = j + lane() < N ? team.shared.rows[found][j + lane()] : Scalar{};
        __syncwarp();
#pragma unroll
        for (int rank = 0; rank < CLUSTER; ++rank) {
            if (lane() < N) team.send(rank, team.message(cluster_rank()).row + lane(), value);
        }
        if (lane() < CLUSTER) team.send(lane(), &team.header<Candidate>(cluster_rank()), best);
    }

    // Returns the row of the pivot.
    INLINE u32 lu_step(int j) {
        nominate(j);
        team.receive(N * sizeof(Scalar) + sizeof(Candidate));
        const Candidate nominee = team.header<Candidate>(lane() % CLUSTER);
        const int chosen = nominee.best_of_warp().row;
        const Scalar* const row =
            team.message(__ffs(__ballot_sync(ALL_LANES, int(nominee.row) == chosen)) - 1).row;
        if (threadIdx.x == 0) team.shared.pivots[j] = row[0];
        const Divisor divide = Divisor::of(row[0]);
        Scalar factors[OWN];
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            places[r] = places[r] == chosen ? j : places[r] == j ? chosen : places[r];
            factors[r] = -divide(own[r][0]);
            if (places[r] > j) staged(r)[j] = -factors[r];
        }
        update(factors, row, N - 1 - j);
        return chosen;
    }

    // Returns tau.
    INLINE Scalar qr_step(int j) {
        const Reflection reflection(team, Constant<false>{}, [&](const auto& visit) {
#pragma unroll
            for (int r = 0; r < OWN; ++r) {
                if (places[r] >= j) visit(own[r][0], places[r] == j);
            }
        });
        Scalar dots[N] = {}, factors[OWN];
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const Scalar v = places[r] == j ? scalar(1) : reflection.to_vector(own[r][0]);
            factors[r] = -(conjugate(reflection.tau) * v);
            if (places[r] < j) continue;
            staged(r)[j] = places[r] == j ? reflection.head : v;
#pragma unroll
            for (int c = 1; c < N; ++c) dots[c] = multiply_add(conjugate(v), own[r][c], dots[c]);
        }
        update(factors, team.all_sums(dots), N - 1 - j);
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            if (places[r] == j) put(r, j + 1);
        }
        return reflection.tau;
    }
};

// Visits this thread's share of the block's entries, in the order of their memory.
template <typename Visit>
INLINE void for_each_entry(const Visit& visit) {
    constexpr bool DOWN = BY_COLUMNS[A];
#pragma unroll
    for (int i = 0; i < OWN * N; ++i) {
        const u32 at = threadIdx.x + i * THREADS;
        visit(i, DOWN ? at % BLOCK_ROWS : at / N, DOWN ? at / BLOCK_ROWS : at % N);
    }
}

// Sets the status, and returns one more than the first step whose pivot is zero, or else 0. The
// original matrix must still be in global memory.
INLINE u32 check_pivots(const Arguments& args, Index matrix, Workspace& shared) {
    __syncthreads();
    const u32 steps = args.task.columns(A);
    u32 failure = 0;
    if (threadIdx.x < WARP) {
        const Real tiny = l1_norm(shared.pivots[0]) * (1 / WHOLE_LIMIT);
        const bool is_suspect = lane() < steps && !(l1_norm(shared.pivots[lane()]) > tiny);
        if (__ballot_sync(ALL_LANES, is_suspect) != 0 && lane() == 0)
            failure = first_failure(steps, first_zero_minor(args.task, matrix), shared.pivots, 1);
    }
    if (threadIdx.x == 0) report(args, matrix, failure);
    return failure;
}

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const Index matrix = blockIdx.x / CLUSTER;
    const int rows = task.rows(A), columns = task.columns(A), top = cluster_rank() * BLOCK_ROWS;
    Scalar* const a = task.entry<Scalar, A>(matrix);
    const auto entry = [&](int row, int column) -> Scalar& {
        return a[row * task.strides(A).row + column * task.strides(A).column];
    };
    Workspace& shared = *shared_memory<Workspace>();
    wait_for_previous_kernel();
    Scalar values[OWN * N];
    for_each_entry([&](int i, int row, int column) {
        values[i] = top + row < rows && column < columns ? entry(top + row, column) : Scalar{};
    });
    for_each_entry([&](int i, int row, int column) { shared.rows[row][column] = values[i]; });
    if (threadIdx.x < 2) shared.barriers[threadIdx.x].init(1);
    // No block may send a message before the others have started.
    cluster_barrier();

    Panel panel{{shared}};
    panel.load(rows);
    // Thread j keeps the result of step j.
    u32 pivot = 0;
    Scalar tau{};
#pragma unroll 1
    for (int j = 0; j < columns; ++j) {
        if constexpr (KIND == LU) {
            if (const u32 row = panel.lu_step(j); threadIdx.x == j) pivot = row;
        } else {
            if (const Scalar value = panel.qr_step(j); threadIdx.x == j) tau = value;
        }
    }
#pragma unroll
    for (int r = 0; r < OWN; ++r) shared.places[threadIdx.x + r * THREADS] = panel.places[r];
    const bool reports = cluster_rank() == 0 && threadIdx.x < columns;
    u32 failure = 0;
    if constexpr (KIND == LU) {
        if (cluster_rank() == 0) failure = check_pivots(args, matrix, shared);
        // This also keeps all blocks from writing until that check has ended.
        failure = panel.team.all_reduce(failure, [](u32 a, u32 b) { return a | b; });
        if (reports) *task.entry<u32, PIVOTS>(matrix, threadIdx.x) = args.first_row + pivot;
    } else {
        __syncthreads();
        if (reports) *task.entry<Scalar, TAU>(matrix, threadIdx.x) = tau;
    }
    for_each_entry([&](int, int row, int column) {
        const int place = shared.places[row];
        const bool has_failed = place == column && place + 1 == int(failure);
        if (place >= 0 && column < columns)
            entry(place, column) = has_failed ? Scalar{} : shared.rows[row][column];
    });
}
