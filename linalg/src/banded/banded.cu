// One task for each team, as in cpu.rs: it copies a band to its workspace, and works on it there.
//
// Parameters: the numbers of the operands; DEPTH, the loops over the batch; the GOAL; the PROBES.

struct Arguments {
    void* origins[OPERANDS];
    // For each operand, the strides of a row's index and of a column's.
    i64 strides[OPERANDS][2];
    // Where the first entry of the matrix is in the band, and whether that has the conjugates.
    i64 corner;
    u64 is_conjugate;
    // The order, and the diagonals below and above the main one, and above it in the factors.
    u64 n, lower, upper, factor_upper;
    // The right-hand sides of a member, and the tasks that take them in turn.
    u64 columns, tasks;
    // The launch takes `count` tasks from `first` on.
    u64 first, count;
    Scalar* workspace;
    LoopNest<OPERANDS> batch;
};

// A number of moderate size and either sign, which looks random in `index` and in `probe`.
INLINE Real noise(Index index, int probe) {
    const u32 bits = u32(index * (PROBES + 1) + probe + 1) * 0x9e3779b9u;
    const i32 mixed = (bits ^ bits >> 15) * 0x85ebca6bu;
    return Real(mixed) * Real(0x1p-32) + Real(mixed < 0 ? -0.75 : 0.75);
}

struct Task {
    const Arguments& args;
    Offsets<OPERANDS> offsets;
    Band band;
    // The scale of each row, and two vectors.
    Strided scales, x, terms;
    Team team{};

    template <typename T = Scalar>
    INLINE T& at(int operand, Index i, Index j) const {
        const i64 offset = i64(i) * args.strides[operand][0] + i64(j) * args.strides[operand][1];
        return static_cast<T*>(args.origins[operand])[offsets.of[operand] + offset +
                                                      (operand == BAND ? args.corner : 0)];
    }

    INLINE Scalar entry(Index i, Index j) const {
        const Scalar stored = at(BAND, i, j);
        return IS_DEFINITE && i == j ? scalar(real_part(stored))
               : args.is_conjugate   ? conjugate(stored)
                                     : stored;
    }

    // An entry as it is factorised.
    INLINE Scalar scaled_entry(Index i, Index j) const {
        if (GOAL != SOLVE) return entry(i, j);
        const Scalar own = entry(i, j) * real_part(scales[i]);
        return IS_DEFINITE ? own * real_part(scales[j]) : own;
    }

    // The columns of row i in the matrix.
    INLINE Index left(Index i) const { return Band::top(i, args.lower); }
    INLINE Index right(Index i) const {
        return smaller(args.n, i + (IS_DEFINITE ? args.lower : args.upper) + 1);
    }

    // Reads the band. Returns zero, or NaN if the solutions must be NaN.
    INLINE Real read() {
        Team::share(0, GOAL == SOLVE ? args.n : 0, [&](Index i) {
            Real size = IS_DEFINITE ? sqrt(size_of(entry(i, i))) : 0;
            for (Index j = left(i); !IS_DEFINITE && j < right(i); ++j)
                size = larger(size, size_of(entry(i, j)));
            scales[i] = scalar(1 / power_of_two(size));
        });
        Team::barrier();
        const Real poison = team.sum(0, args.n, [&](Index j) {
            const Index first = Band::top(j, GOAL == SUBSTITUTE ? band.upper : args.upper);
            Real own = 0;
            for (Index i = Band::top(j, band.upper); i < band.end(j); ++i) {
                band(i, j) = i < first ? Scalar{} : scaled_entry(i, j);
                if (GOAL == SOLVE && i >= first) own += 0 * size_of(entry(i, j));
            }
            if (GOAL != SUBSTITUTE || IS_DEFINITE) return own;
            const Index row = at<u32>(PIVOTS, j, 0);
            const bool is_valid = row >= j && row < band.end(j);
            band.pivots[j] = scalar(is_valid ? row - j : 0);
            return is_valid ? own : real_part(not_a_number());
        });
        Team::barrier();
        return poison;
    }

    INLINE void write_factors() const {
        Team::share(0, args.n, [&](Index j) {
            for (Index i = Band::top(j, band.upper); i < band.end(j); ++i)
                at(BAND, i, j) = args.is_conjugate ? conjugate(band(i, j)) : band(i, j);
            if (!IS_DEFINITE) at<u32>(PIVOTS, j, 0) = j + Index(real_part(band.pivots[j]));
        });
    }

    // Solves for the right-hand side that `side` gives for each row.
    template <typename Side>
    INLINE void solve(Index above, const Side& side) const {
        Team::barrier();
        Team::share(0, args.n, [&](Index i) { x[i] = side(i); });
        Team::barrier();
        band.solve(above, x);
    }

    // True if the scaled matrix is singular to working precision. cpu/conditioning.rs explains the
    // test.
    INLINE bool probe(Index above) {
#pragma unroll 1
        for (int probe = 0; probe <= PROBES + 1; ++probe) {
            solve(above, [&](Index i) {
                if (probe > PROBES) return terms[i] * EPSILON;
                return (probe == 0 ? scalar(1) : terms[i] * (EPSILON * SINGULAR_ERRORS)) *
                       noise(i, probe);
            });
            const Real size = team.largest(0, args.n, [&](Index i) { return size_of(x[i]); });
            if (probe > 0 && size > 1) return true;
            if (probe > 0) continue;
            if (!(size * sqrt(EPSILON) > 1)) return false;
            if (0 * size != 0) return true;
            Team::share(0, args.n, [&](Index i) {
                Real sum = 0;
                for (Index j = left(i); j < right(i); ++j) {
                    const Scalar own =
                        IS_DEFINITE && j > i ? scaled_entry(j, i) : scaled_entry(i, j);
                    sum += size_of(own) * (size_of(x[j]) / size);
                }
                terms[i] = x[i] * (sum / larger(size_of(x[i]), Real(EPSILON)));
            });
        }
        return false;
    }

    INLINE void run(Index first_column) {
        const Real poison = read();
        const u32 failure = GOAL == SUBSTITUTE ? 0 : band.factorize(team, args.upper);
        const bool writes_status = Team::rank() == 0 && first_column == 0;
        if (GOAL == FACTORIZE) {
            if (writes_status) at<u32>(STATUS, 0, 0) = failure;
            return write_factors();
        }
        // Without exchanges, U has only the diagonals of the matrix.
        const bool has_exchanged = !IS_DEFINITE && team.largest(0, args.n, [&](Index j) {
            return real_part(band.pivots[j]);
        }) > 0;
        const Index above = has_exchanged ? band.upper : args.upper;
        if (GOAL == SOLVE && first_column == 0) {
            const Status status = poison != 0    ? SOLVED
                                  : failure != 0 ? (IS_DEFINITE ? NOT_DEFINITE : SINGULAR)
                                  : probe(above) ? SINGULAR
                                                 : SOLVED;
            if (writes_status) at<u32>(STATUS, 0, 0) = status;
        }
        for (Index column = first_column; column < args.columns; column += args.tasks) {
            const auto scale = [&](Index i) { return GOAL == SOLVE ? real_part(scales[i]) : 1; };
            solve(above, [&](Index i) { return at(B, i, column) * scale(i); });
            Team::share(0, args.n, [&](Index i) {
                at(X, i, column) = (IS_DEFINITE ? x[i] * scale(i) : x[i]) + scalar(poison, poison);
            });
        }
    }
};

KERNEL(const Arguments args) {
    const u64 number = (u64(blockIdx.x) * THREADS + threadIdx.x) / TEAM, task = args.first + number;
    if (number >= args.count) return;
    const Index n = args.n, height = args.lower + args.factor_upper + 1;
    const Strided memory{args.workspace + (TEAM == 1 ? number : number * n * (height + 4)),
                         args.count};
    const Band band{memory.from(4 * n), memory, n, args.lower, args.factor_upper};
    Task{args,
         args.batch.offsets<DEPTH>(task / args.tasks),
         band,
         memory.from(n),
         memory.from(2 * n),
         memory.from(3 * n)}
        .run(task % args.tasks);
}
