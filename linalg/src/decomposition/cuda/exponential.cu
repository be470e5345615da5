// The matrix exponential of ../exponential.rs, as a series of steps, each on all entries of a
// matrix.
//
// A TEAM takes a small matrix through all steps in shared memory. Large ones are IN_TILES, in
// global memory. There blocks take tickets for the tiles of a step until no matrix has a step left,
// so the host need not know their number. A tile waits only for the step before, whose tickets are
// lower, and so task_graph.cuh's argument holds.
//
// Parameters: the DEGREE and the LARGEST_NORM of the polynomial; the NORM_UNIT; the
// MAX_BALANCING_SWEEPS.

// What the threads of a matrix find out together. Each is a maximum.
struct State {
    // The bits of its norm, in units of NORM_UNIT.
    u64 norm;
    // The complement of the bits of its smallest entry that is not zero.
    u64 smallest;
    // The sweeps of the balancing that have moved an index.
    u64 sweeps;
    u64 has_overflowed;

    INLINE bool is_finite() const { return norm < 0x7ffull << 52; }
    INLINE int squarings() const {
        const f64 ratio = bit_cast<f64>(norm) * (2 / LARGEST_NORM[0]);
        const int fewest = sweeps > 0;
        return is_finite() && ratio > 0 ? larger(fewest, ilogb(ratio) + ilogb(NORM_UNIT[0]))
                                        : fewest;
    }
    INLINE bool underflows() const {
        return squarings() > 0 && ilogb(bit_cast<f64>(~smallest)) - squarings() < ilogb(f64(LEAST));
    }
    INLINE void include(const State& other) {
        atomicMax(&norm, other.norm);
        atomicMax(&smallest, other.smallest);
    }
};

// The words with which the tiles of a launch are dealt out.
struct Progress {
    u32 tickets, ended;
    u64 most_squarings;
};

struct Arguments {
    Operands operands;
    f64 coefficients[17];
    // The Scalars of each matrix's memory.
    u64 size;
    // The rest is only for tiles. The states and the progress start as zeros.
    Scalar* workspace;
    State* states;
    Progress* progress;
};

// The steps. The first finds the norm, and the last two check and write the result.
constexpr int BALANCE = 1, SCALE = 2, HORNER = SCALE + 4, SQUARING = HORNER + DEGREE / 4 - 1;

struct Exponential {
    const Member& member;
    const f64* taylor;
    // The first four powers, two matrices E in turn, and their diagonals D. All are column-major.
    // Then come the exponents of the balance, and their next values.
    Scalar* memory;
    State& state;
    const Index n = member.operands.columns;

    INLINE Scalar* matrix(int number) const { return memory + number * n * (n | 1); }
    INLINE Scalar& at(int number, Index i, Index j) const {
        return matrix(number)[j * (n | 1) + i];
    }
    // The E that a step writes, and its D.
    static INLINE int e_of(int step) { return 4 + step % 2; }
    INLINE Scalar& d(int step, Index i) const { return matrix(6)[step % 2 * n + i]; }
    INLINE int& balance(Index i, bool is_next = false) const {
        return reinterpret_cast<int*>(matrix(6) + 2 * n)[is_next * n + i];
    }
    // The exponent by which the balance multiplies an entry.
    INLINE int shift(Index i, Index j) const {
        return state.sweeps > 0 ? balance(j) - balance(i) : 0;
    }

    // The factors of a step's product.
    static INLINE int left(int step) {
        return step < HORNER ? step - SCALE - 1 : step < SQUARING ? 3 : e_of(step - 1);
    }
    static INLINE int right(int step) { return step < HORNER ? 0 : e_of(step - 1); }

    INLINE State range_of_column(Index j) const {
        Real sum = 0, smallest = 1;
        const bool is_balanced = state.sweeps > 0;
        for (Index i = 0; i < n; ++i) {
            Scalar entry = member.at(A, i, j);
            if (is_balanced) entry = Scale::of_exponent(shift(i, j)).times(entry);
            sum += l1_norm(entry * Real(1 / NORM_UNIT[0]));
            if (size_of(entry) > 0) smallest = smaller(smallest, size_of(entry));
        }
        return {bit_cast<u64>(fabs(f64(sum))), ~bit_cast<u64>(f64(smallest)), 0, 0};
    }

    // The iteration of ../exponential/balance.rs, by a Team, if the matrix `exists` and needs it.
    template <typename Team, int SIZE>
    INLINE void find_balance(bool exists) const {
        const bool is_needed = exists && state.underflows();
        if (__ballot_sync(ALL_LANES, is_needed) == 0) return;
        const auto each = [&](bool is_active, const auto& body) {
            for (Index i = Team::rank(); i < n && is_active; i += SIZE) body(i);
            Team::barrier();
        };
        const auto balanced = [&](Index i, Index j) {
            const Real size = size_of(member.at(A, i, j));
            return size > 0 ? exponent_of(size) + balance(j) - balance(i) : 0;
        };
        each(is_needed, [&](Index i) { balance(i) = 0; });
        // The teams of a warp share its barriers, so they leave together.
        for (int sweep = 0; sweep < MAX_BALANCING_SWEEPS; ++sweep) {
            const bool is_active = is_needed && sweep <= int(state.sweeps);
            Team::barrier();
            if (__ballot_sync(ALL_LANES, is_active) == 0) break;
            each(is_active, [&](Index i) {
                int row = 0, column = 0;
                for (Index j = 0; j < n; ++j)
                    row = larger(row, balanced(i, j)), column = larger(column, balanced(j, i));
                balance(i, true) = balance(i) + (row - column) / 4;
                if (balance(i, true) != balance(i)) atomicMax(&state.sweeps, sweep + 1);
            });
            each(is_active, [&](Index i) { balance(i) = balance(i, true); });
        }
        each(is_needed, [&](Index i) {
            if (i == 0) state.norm = 0;
        });
        each(is_needed, [&](Index j) { state.include(range_of_column(j)); });
    }

    // The terms from the power `first` to the third after it, without that first power.
    INLINE Scalar terms(int first, Index i, Index j, Scalar sum) const {
        const f64* const coefficients = taylor + first;
#pragma unroll
        for (int k = 3; k > 0; --k) sum = sum + at(k - 1, i, j) * Real(coefficients[k]);
        return i == j ? sum + scalar(coefficients[0]) : sum;
    }

    // Stores an entry of a step, given that of its product.
    INLINE void finish(int step, Index i, Index j, Scalar product) const {
        if (step < HORNER) at(step - SCALE, i, j) = product;
        if (step < HORNER - 1) return;
        Scalar entry, own = scalar(1);
        if (step < SQUARING) {
            if (step < HORNER) product = product * Real(taylor[DEGREE]);
            entry = terms(4 * (SQUARING - 1 - step), i, j, product);
        } else {
            // (D + E)^2 = D + (D E + E D + E^2)
            own = d(step - 1, i);
            entry = multiply_add(at(e_of(step - 1), i, j), own + d(step - 1, j), product);
        }
        if (i == j && size_of(entry) > Real(0.5)) entry = entry + own, own = {};
        if (i == j) d(step, i) = own;
        // The balance is undone before the last squaring, since the balanced result could
        // underflow.
        if (state.sweeps > 0 && step == SQUARING + state.squarings() - 2)
            entry = Scale::of_exponent(shift(j, i)).times(entry);
        at(e_of(step), i, j) = entry;
    }

    // The steps that have no product. The last one that has is before `end`.
    INLINE void move(int step, int end, Index i, Index j) const {
        if (step == SCALE) {
            at(0, i, j) =
                Scale::of_exponent(SQUARING - end + shift(i, j)).times(member.at(A, i, j));
            return;
        }
        const Scalar entry = at(e_of(end - 1), i, j) + (i == j ? d(end - 1, i) : Scalar{});
        if (step == end && 0 * size_of(entry) != 0) atomicMax(&state.has_overflowed, 1);
        if (step == end) return;
        const Status status = !state.is_finite()     ? NOT_FINITE
                              : state.has_overflowed ? OUT_OF_RANGE
                                                     : DONE;
        member.at(LEFT, i, j) = status == DONE ? entry : not_a_number();
        if (i == 0 && j == 0) member.at<u32>(STATUS, 0, 0) = status;
    }
};

template <typename Team = ThreadGroup<TEAM, 1>>
INLINE void run_in_team(const Arguments& args) {
    const u64 number = u64(blockIdx.x) * (THREADS / TEAM) + Team::number();
    const Member member(args.operands, number);
    State* const states = shared_memory<State>();
    Scalar* const memory = reinterpret_cast<Scalar*>(states + THREADS / TEAM);
    const Exponential own{member, args.coefficients, memory + Team::number() * args.size,
                          states[Team::number()]};
    const u32 n = number < args.operands.count ? own.n : 0;
    if (Team::rank() == 0) own.state = {};
    if (Team::rank() == 0 && own.n == 0) member.at<u32>(STATUS, 0, 0) = DONE;
    Team::barrier();
    for (u32 j = Team::rank(); j < n; j += TEAM) own.state.include(own.range_of_column(j));
    Team::barrier();
    own.template find_balance<Team, TEAM>(n > 0);
    const int end = SQUARING + own.state.squarings();
    // The teams of a warp share its barriers, so they leave together.
    for (int step = SCALE; __ballot_sync(ALL_LANES, step < end + 2) != 0; ++step) {
        for (u32 index = Team::rank(); index < n * n && step < end + 2; index += TEAM) {
            const u32 i = index / n, j = index - i * n;
            if (step == SCALE || step >= end) {
                own.move(step, end, i, j);
                continue;
            }
            const Scalar *const row = &own.at(own.left(step), i, 0), *const column = &own.at(
                                                                         own.right(step), 0, j);
            Scalar sum{};
            for (u32 k = 0; k < n; ++k) sum = multiply_add(row[k * (n | 1)], column[k], sum);
            own.finish(step, i, j, sum);
        }
        Team::barrier();
    }
}

template <typename T = Scalar>
INLINE void run_tile(const Arguments& args, int step, u32 number, Index top, Index left) {
    const Member member(args.operands, number);
    const Exponential own{member, args.coefficients, args.workspace + number * args.size,
                          args.states[number]};
    const int rows = smaller<Index>(TILE, own.n - top),
              columns = smaller<Index>(TILE, own.n - left);
    if (step < BALANCE) {
        if (top == 0 && int(threadIdx.x) < columns)
            own.state.include(own.range_of_column(left + threadIdx.x));
        return;
    }
    if (step == BALANCE) {
        if (top > 0 || left > 0) return;
        own.find_balance<ThreadGroup<THREADS, 1>, THREADS>(true);
        if (threadIdx.x == 0) atomicMax(&args.progress->most_squarings, own.state.squarings());
        return;
    }
    const int end = SQUARING + own.state.squarings();
    if (step == SCALE || step >= end) {
        for (int index = threadIdx.x; index < rows * columns && step < end + 2; index += THREADS)
            own.move(step, end, top + index % rows, left + index / rows);
        return;
    }
    const T *const a = &own.at(own.left(step), top, 0), *const b =
                                                            &own.at(own.right(step), 0, left);
    multiply_tile(
        shared_memory<T>(), rows, columns, own.n,
        [&](int i, int k) { return a[k * (own.n | 1) + i]; },
        [&](int k, int j) { return b[j * (own.n | 1) + k]; },
        [&](int i, int j, T sum) { own.finish(step, top + i, left + j, sum); });
}

KERNEL(const Arguments args) {
    if constexpr (!IN_TILES) {
        run_in_team(args);
    } else {
        const u32 side = ceil_div(args.operands.columns, TILE),
                  tiles = side * side * args.operands.count;
        for (;;) {
            const u32 ticket = from_first_thread(*shared_memory<u32>(), [&] {
                const u32 ticket = atomicInc(&args.progress->tickets, ~0u), step = ticket / tiles;
                // The number of steps is known once the balancing has ended.
                await_counter(&args.progress->ended, smaller<u32>(step, SCALE) * tiles);
                if (step >= SCALE && step >= SQUARING + args.progress->most_squarings + 2)
                    return ~0u;
                await_counter(&args.progress->ended, step * tiles);
                return ticket;
            });
            if (ticket == ~0u) return;
            const u32 tile = ticket % tiles;
            run_tile(args, ticket / tiles, tile / side / side, tile % side * TILE,
                     tile / side % side * TILE);
            __syncthreads();
            if (threadIdx.x == 0) increment_release(&args.progress->ended);
        }
    }
}
