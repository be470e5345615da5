// The unblocked factorisations of a panel that fits the registers of a team of threads:
// right-looking LU with partial pivoting, right-looking Cholesky, and Householder QR.
//
// Each member has every TEAM-th row. A row that all of them need goes through the matrix's place in
// shared memory, where it was staged. LU renumbers rows instead of moving them.
//
// The steps are unrolled, since registers cannot be chosen at run time. A ROLLED kernel unrolls
// only those of one run of columns, and then rotates the next run into its registers.
//
// Parameters: the KIND; the most rows M; the columns N, or if it is ROLLED the most; TEAM.

constexpr int OWN = ceil_div(M, TEAM), RUN = 16 / sizeof(Scalar), RUNS = ceil_div(N, RUN);
using Run = Vector<Scalar, RUN>;
using Staged = SharedMatrices<Scalar, A, M, N, KIND == CHOLESKY ? LOWER : WHOLE, RUN>;

struct Panel {
    ThreadGroup<TEAM, KIND == QR ? larger(RUNS, 2) * 16 : 16> team;
    Scalar* shared;
    int rows;
    Run own[OWN][RUNS];
    // Where each row belongs, or -1 if it does not exist. Pivoting moves only these.
    int places[OWN];

    INLINE Scalar& at(int r, int column) { return own[r][column / RUN].at[column % RUN]; }
    INLINE Run* staged(int row) const {
        return reinterpret_cast<Run*>(shared + row * Staged::PITCH);
    }

    INLINE void load() {
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const int row = team.rank() + r * TEAM;
            places[r] = row < rows ? row : -1;
#pragma unroll
            for (int run = 0; run < RUNS; ++run) own[r][run] = staged(smaller(row, M - 1))[run];
        }
        team.barrier();
    }

    // Moves the first run of each row to its end.
    INLINE void rotate() {
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const Run first = own[r][0];
#pragma unroll
            for (int run = 0; run < RUNS; ++run)
                own[r][run] = run + 1 < RUNS ? own[r][run + 1] : first;
        }
    }

    // Stages a row in its place, from the run that is `first` in its registers to the run `end`.
    INLINE void put(int r, int first, int end, int rotations = 0) const {
#pragma unroll
        for (int run = first; run < RUNS; ++run) {
            if (run + rotations < end) staged(places[r])[run + rotations] = own[r][run];
        }
    }

    // Takes from each row its factor times the step's staged row, right of the step's column, which
    // is COLUMN of the registers. It is cheaper to spoil the rows above than to spare them, and
    // nothing needs that part of them any more.
    template <int COLUMN, bool CONJUGATE>
    INLINE void eliminate(const Scalar (&factors)[OWN], int rotations = 0) {
        const Run* const row = staged(COLUMN + rotations * RUN) + rotations;
#pragma unroll
        for (int run = (COLUMN + 1) / RUN; run < RUNS; ++run) {
            if (run + rotations >= RUNS) continue;
            const Run values = row[run];
#pragma unroll
            for (int i = 0; i < RUN * OWN; ++i) {
                const int r = i / RUN, column = run * RUN + i % RUN;
                const Scalar value = conjugate_if<CONJUGATE>(values.at[i % RUN]);
                if (column > COLUMN && column < N)
                    at(r, column) = multiply_add(-factors[r], value, at(r, column));
            }
        }
    }

    // Returns the magnitude of the pivot.
    template <int COLUMN>
    INLINE Real lu_step(int rotations, u32& pivot_row) {
        const int j = COLUMN + rotations * RUN;
        Candidate best;
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const Candidate own =
                places[r] >= j ? Candidate::of(at(r, COLUMN), places[r]) : Candidate{};
            best = r == 0 ? own : Candidate::better(best, own);
        }
        const int chosen = pivot_row = best.chosen_by(team);
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            places[r] = places[r] == chosen ? j : places[r] == j ? chosen : places[r];
            if (places[r] == j) put(r, COLUMN / RUN, RUNS, rotations);
        }
        team.barrier();
        const Scalar pivot = staged(j)[COLUMN / RUN + rotations].at[COLUMN % RUN];
        const Divisor divide = Divisor::of(pivot);
        Scalar factors[OWN];
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            factors[r] = divide(at(r, COLUMN));
            if (places[r] > j) at(r, COLUMN) = factors[r];
        }
        eliminate<COLUMN, false>(factors, rotations);
        return l1_norm(pivot);
    }

    // Column J is staged as row J, which lies outside the lower triangle. Returns the pivot.
    template <int J>
    INLINE Real cholesky_step() {
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            if (places[r] >= J) shared[J * Staged::PITCH + places[r]] = at(r, J);
        }
        team.barrier();
        const Real pivot = real_part(shared[J * Staged::PITCH + J]), scale = rsqrt(pivot);
        Scalar factors[OWN];
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            at(r, J) = (places[r] == J ? scalar(pivot) : at(r, J)) * scale;
            factors[r] = at(r, J) * scale;
        }
        eliminate<J, true>(factors);
        return pivot;
    }

    // Returns tau.
    template <int J>
    INLINE Scalar qr_step() {
        const Reflection reflection(team, Constant<false>{}, [&](const auto& visit) {
#pragma unroll
            for (int r = 0; r < OWN; ++r) {
                if (places[r] >= J) visit(at(r, J), places[r] == J);
            }
        });
        struct Dots {
            Scalar of[larger(N - J - 1, 1)];
        } dots{};
        Scalar v[OWN];
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            v[r] = places[r] > J ? reflection.to_vector(at(r, J)) : scalar(places[r] == J);
            if (places[r] >= J) at(r, J) = places[r] == J ? reflection.head : v[r];
#pragma unroll
            for (int c = 0; c < N - J - 1; ++c)
                dots.of[c] = multiply_add(conjugate(v[r]), at(r, J + 1 + c), dots.of[c]);
        }
        dots = team.all_reduce(dots, [](Dots a, const Dots& b) {
#pragma unroll
            for (int c = 0; c < N - J - 1; ++c) a.of[c] = a.of[c] + b.of[c];
            return a;
        });
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            const Scalar factor = -(conjugate(reflection.tau) * v[r]);
#pragma unroll
            for (int c = 0; c < N - J - 1; ++c)
                at(r, J + 1 + c) = multiply_add(factor, dots.of[c], at(r, J + 1 + c));
        }
        return reflection.tau;
    }
};

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const int rows = Staged::DENSE || KIND == CHOLESKY ? M : task.rows(A);
    const int columns = ROLLED ? task.columns(A) : N, steps = smaller(rows, columns);
    const Staged a{task, shared_memory<Scalar>(), Index(blockIdx.x) * GROUP, u32(rows),
                   u32(columns)};
    typename Staged::Chunks chunks;
    a.fetch(chunks);
    a.stage(chunks);
    __syncthreads();

    const u32 member = threadIdx.x % TEAM, number = threadIdx.x / TEAM;
    Panel panel{{a.end()}, &a.staged(number, 0, 0), rows};
    panel.load();
    // A member keeps the pivots or tau of every TEAM-th step, to write them side by side.
    u32 pivots[OWN];
    Real tiny = 0;
    bool is_suspect = false;
    Scalar taus[OWN];
    const auto take_step = [&](auto column, int rotations) {
        constexpr int COLUMN = column.VALUE;
        const int j = COLUMN + rotations * RUN;
        if (j >= steps) return;
        u32 pivot = 0;
        Scalar tau{};
        Real size = 0;
        if constexpr (KIND == LU) size = panel.lu_step<COLUMN>(rotations, pivot);
        if constexpr (KIND == CHOLESKY) size = panel.cholesky_step<COLUMN>();
        if constexpr (KIND == QR) tau = panel.qr_step<COLUMN>();
        if (j == 0) tiny = size * (1 / WHOLE_LIMIT);
        is_suspect |= !(size > tiny);
#pragma unroll
        for (int r = 0; r < OWN; ++r) {
            if (r == j / TEAM && member == j % TEAM) pivots[r] = pivot, taus[r] = tau;
        }
    };
    if constexpr (ROLLED) {
#pragma unroll 1
        for (int rotations = 0; rotations < RUNS; ++rotations, panel.rotate())
            unrolled<RUN>([&](auto column) { take_step(column, rotations); });
    } else {
        unrolled<smaller(M, N)>([&](auto column) { take_step(column, 0); });
    }

    // Every pivot is still where it was staged, and the original matrix is still in global memory.
    const bool exists = number < a.count(), reports = KIND != QR && exists && member == 0;
    u32 failure = 0;
    if (reports && is_suspect)
        failure = first_failure(steps, first_zero_minor(task, a.first + number), panel.shared,
                                Staged::PITCH + 1);
    panel.team.barrier();
    if (KIND == LU && failure != 0) a.staged(number, failure - 1, failure - 1) = Scalar{};

#pragma unroll
    for (int r = 0; r < OWN; ++r) {
        // A pivot's row was staged when it was chosen, from its diagonal on.
        const int place = panel.places[r];
        if (place >= 0) panel.put(r, 0, KIND == LU && place < columns ? place / RUN : RUNS);
        const int step = member + r * TEAM;
        if (!exists || step >= steps) continue;
        if (KIND == LU)
            *task.entry<u32, PIVOTS>(a.first + number, step) = args.first_row + pivots[r];
        if (KIND == QR) *task.entry<Scalar, TAU>(a.first + number, step) = taus[r];
    }
    if (reports) report(args, a.first + number, failure);
    __syncthreads();
    a.store<false>();
}
