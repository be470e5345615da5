// The work on lines that fit a block: one or two steps, which read and write global memory once.
//
// Two steps go along one axis, for a convolution, or along both axes of a PLANE. The first hands
// its lines to the second in shared memory, HANDOVER_PITCH elements of type Between apart.
// A block prefetches one part in PREFETCH_DIVISOR of a later line.

template <int COUNT>
struct PairCount {
    static constexpr int PAIRS = COUNT;
};

// Runs one step from the lines `input(line)` to the lines `output(line)`.
template <int STEP, typename Input, typename Output>
INLINE void run_step(const Arguments& args, Input input, Output output, LaterLine later = {}) {
    using Lines = Tile<STEP>;
    const Lines tile{args.tiles[STEP], later};
    const Step<STEP> step{args.steps[STEP]};
    const auto source = [&](int line, int first) {
        return [&, first, x = input(line)](int offset) { return step.input(x, first + offset); };
    };
    if constexpr (Step<STEP>::UNTANGLES) {
        tile.compute(source);
        const auto untangle = [&](auto count, int first) {
            const auto read = [&](int line, int k, Value* pair) {
                pair[0] = tile.result(line, first + k);
                pair[1] = tile.result(line, first + k == 0 ? 0 : Lines::LEN - first - k);
            };
            distribute<Lines::LINES, count.PAIRS, 2, Lines::STORE_ACROSS, Lines::SINK_BARRIER>(
                read, [&](int line, int k, Value* pair) {
                    step.untangle(output(line), first + k, pair[0], pair[1]);
                });
        };
        // A long line goes in a loop of runs, which compiles sooner than all of its rounds.
        constexpr int RUN = 6 * THREADS, ALL = Lines::LEN / 2 + 1;
        constexpr int LOOPED = Lines::is_long() && !Lines::SINK_BARRIER ? (ALL - 1) / RUN * RUN : 0;
        if constexpr (LOOPED > 0) {
#pragma unroll 1
            for (int first = 0; first < LOOPED; first += RUN) untangle(PairCount<RUN>{}, first);
        }
        untangle(PairCount<ALL - LOOPED>{}, LOOPED);
    } else {
        tile.transform(source, [&](int line, int first) {
            return [&, first, y = output(line)](int offset, Value value) {
                step.output(y, first + offset, value);
            };
        });
    }
}

// This is a template so that a kernel of one step never instantiates the second.
template <int LAST>
INLINE void run_steps(const Arguments& args) {
    // The number of lines that each step has in an item.
    constexpr u32 ROWS = PLANE ? Step<LAST>::INPUTS : 1, COLUMNS = PLANE ? Step<0>::OUTPUTS : 1;
    const Index first = args.first;
    const auto input = [&](u32 line) {
        const Index item = first + line / ROWS;
        if constexpr (TAKES_OVER)
            return args.weighted<0>(
                TakenLine(smaller(item, Index(args.items - 1)) % LINES_OF_SIGNAL), item, 0);
        else
            return args.weighted<0>(args.line<0, FROM>(args.from, item, line % ROWS), item,
                                    line % ROWS);
    };
    const auto output = [&](u32 line) {
        if constexpr (HANDS_OVER)
            return handed_line<COLUMNS>(line);
        else
            return args.line<LAST, TO>(args.to, first + line / COLUMNS, line % COLUMNS);
    };
    LaterLine later{};
    if constexpr (!PLANE && UNIT_STRIDES[FROM]) {
        const u64 item = first + args.lookahead + threadIdx.x;
        if (args.lookahead > 0 && threadIdx.x < Tile<0>::LINES && item < args.items) {
            const auto start = args.line<0, FROM>(args.from, item, 0).start;
            later = {reinterpret_cast<const u8*>(start),
                     u32(Step<0>::INPUTS / PREFETCH_DIVISOR * sizeof *start)};
            if constexpr (!PREFETCHES_MIDWAY) later.fetch();
        }
    }
    if constexpr (LAST == 0) {
        run_step<0>(args, input, output, later);
    } else {
        Between* const between = shared_memory<Between>();
        run_step<0>(args, input,
                    [&](u32 line) { return Line<Between>{between + line * HANDOVER_PITCH, 1}; });
        __syncthreads();
        const auto handed_over = [&](u32 line) {
            const u32 item = line / COLUMNS, column = line % COLUMNS;
            const Line<Between> points{between + item * ROWS * HANDOVER_PITCH + column,
                                       PLANE ? HANDOVER_PITCH : 1};
            return args.weighted<LAST>(points, first + item, column);
        };
        run_step<LAST>(args, handed_over, output);
    }
}

INLINE void run(const Arguments& args) {
    run_steps<STEPS - 1>(args);
}
