// One pass of the four-step FFT, for lines that are too long for a block.
//
// A line is seen as an array with an axis for each of its FACTORS, of which there may be more than
// two. A pass transforms the subsequences along axis number PASS, a tile of them in each block, and
// multiplies them by the four-step twiddles. Passes work in place in a workspace, except that the
// first reads the input, and the last writes the output transposed.
//
// With USES_BLUESTEIN, the passes compute Bluestein's correlation: the innermost pass transforms,
// multiplies by the weights and transforms again, and the others are then repeated BACKWARDS.
//
// With a FOLDING, the workspace has only the KEPT part of each axis: see
// plan/algorithms/folding.rs.
//
// If lines lie SIDE_BY_SIDE, `neighbours` of them stay adjacent in the workspace and in a block.
//
// A ring takes a STRIP of that many of them as its signal. For a line of three factors, its signal
// is the first two axes at a STRIP of columns, which are the indices on the third.
//
// A block keeps four-step twiddles in shared memory, after the TILE_SLOTS.

using PassTile = Tile<0>;
using LineStep = Step<0>;

INLINE constexpr Point product(int first, int end) {
    return first == end ? 1 : Point(FACTORS[first]) * product(first + 1, end);
}

INLINE constexpr Point kept(int first, int end) {
    return first == end ? 1 : Point(KEPT[first]) * kept(first + 1, end);
}

constexpr Point FIRST = FACTORS[0], LAST = FACTORS[PASSES - 1];
constexpr Point KEPT_FIRST = KEPT[0], KEPT_LAST = KEPT[PASSES - 1],
                KEPT_BELOW = kept(PASS + 1, PASSES), KEPT_HERE = KEPT[PASS];
constexpr Point TOTAL = product(0, PASSES), BELOW = product(PASS + 1, PASSES),
                SUBSEQUENCES = TOTAL / PassTile::LEN;
constexpr bool INNERMOST = PASS == PASSES - 1, READS_INPUT = PASS == 0 && !BACKWARDS;
constexpr bool WRITES_OUTPUT = USES_BLUESTEIN ? PASS == 0 && BACKWARDS : INNERMOST;

// Untangling a real transform combines two points whose indices add up to SUM. So the last pass
// takes their subsequences in PAIRS, as adjacent lines of the tile.
constexpr bool MIRRORED = WRITES_OUTPUT && LineStep::UNTANGLES && !FOLDING;
constexpr Point SUM = USES_BLUESTEIN ? 2 * (TOTAL - 1) - LineStep::LEN : LineStep::LEN;
constexpr Point FIRST_PAIR = (SUM % SUBSEQUENCES + 1) / 2,
                PAIRS = (SUM % SUBSEQUENCES + SUBSEQUENCES) / 2 + 1 - FIRST_PAIR;

constexpr bool IN_COLUMNS = STRIP > 0 && !SIDE_BY_SIDE;

// The row of the innermost axis that holds the outputs congruent to `subsequence` modulo
// SUBSEQUENCES.
template <int AXIS = 0>
INLINE Index row_of(Index subsequence) {
    constexpr Index FACTOR = product(AXIS, AXIS + 1), ROWS = product(AXIS + 1, PASSES - 1);
    if constexpr (AXIS + 2 == PASSES)
        return subsequence;
    else
        return subsequence % FACTOR * ROWS + row_of<AXIS + 1>(subsequence / FACTOR);
}

// Converts the `index` of a subsequence in the order of the strips of columns to that in the order
// of the lines, which have COUNT each. A strip is padded with some that lie beyond the last line.
template <Index COUNT>
INLINE Index from_strips(Index index, Index lines) {
    constexpr Index WIDTH = larger(STRIP, 1), STRIPS = ceil_div(LAST, WIDTH);
    const Index strip = index / LINES_OF_SIGNAL, place = index % LINES_OF_SIGNAL;
    const Index row = place / WIDTH, column = strip % STRIPS * WIDTH + place % WIDTH;
    return row < COUNT / LAST ? strip / STRIPS * COUNT + row * LAST + column : lines * COUNT;
}

// The points of one line that a pass transforms together, and their place in the workspace.
struct Subsequence {
    Index item;
    Point number;
    Line<Value> work;

    // Finds the subsequence that is `line` of this block's tile.
    INLINE Subsequence(const Arguments& args, int line) {
        constexpr Index COUNT = MIRRORED ? PAIRS : kept(0, PASS) * KEPT_BELOW;
        const Index neighbours = !SIDE_BY_SIDE ? 1 : STRIP > 0 ? STRIP : args.neighbours;
        Index index = (Index(args.first) + line) / (MIRRORED ? 2 : 1);
        if constexpr (IN_COLUMNS) index = from_strips<COUNT>(index, args.items);
        const Index neighbour = index % neighbours, group = index / neighbours / COUNT;
        item = group * neighbours + neighbour;
        number = index / neighbours % COUNT;
        if constexpr (MIRRORED)
            number =
                Index(line % 2 ? SUM + SUBSEQUENCES - FIRST_PAIR - number : FIRST_PAIR + number) %
                SUBSEQUENCES;

        // So far the number counts only the subsequences that are kept.
        const Index below = Index(number) % KEPT_BELOW;
        Index row = Index(number) / KEPT_BELOW;
        if constexpr (INNERMOST && !USES_BLUESTEIN) {
            number = row / KEPT_FIRST * FIRST + row % KEPT_FIRST;
            row = row_of(number);
        } else if constexpr (KEPT_LAST < LAST) {
            number = row * BELOW + below / KEPT_LAST * LAST + below % KEPT_LAST;
        }
        const bool exists = item < args.items;
        const u64 start =
            u64(exists ? group : Index(args.items - 1) / neighbours) * kept(0, PASSES) +
            row * (KEPT_HERE * KEPT_BELOW) + below;
        work = {args.work + start * neighbours + neighbour, i64(KEPT_BELOW) * neighbours, exists};
    }
};

// The twiddles between this axis and those below it. The one for point `first + offset` is the
// product of a root for `first`, and a root for `offset` that the block keeps in shared memory.
struct FourStepTwiddles {
    static constexpr int STRIDE = BACKWARDS ? PassTile::load_stride() : PassTile::store_stride();

    const Value* kept;
    Value base;

    static INLINE Value* table() { return shared_memory<Value>() + TILE_SLOTS; }

    static INLINE Value at(const Arguments& args, const Subsequence& subsequence, int k) {
        constexpr Index ABOVE = product(0, PASS);
        return root<TOTAL>(args.four_step_twiddles, Index(subsequence.number) % BELOW * k * ABOVE);
    }

    static INLINE void prepare(const Arguments& args) {
        for (u32 i = threadIdx.x; i < PassTile::LINES * (PassTile::LEN / STRIDE); i += THREADS)
            table()[i] =
                at(args, Subsequence(args, i % PassTile::LINES), i / PassTile::LINES * STRIDE);
        // A later pass of the tile comes after a barrier anyway.
        if constexpr (BACKWARDS || PassTile::LAST == 0) __syncthreads();
    }

    INLINE FourStepTwiddles(const Arguments& args, const Subsequence& subsequence, int line,
                            int first)
        : kept(table() + line), base(at(args, subsequence, first)) {}

    INLINE Value operator()(int offset, Value value) const {
        return value * (offset == 0 ? base : base * kept[offset / STRIDE * PassTile::LINES]);
    }
};

// The index in the whole transform of point `k` of a subsequence of the last pass.
INLINE Point output_point(const Subsequence& subsequence, Point k) {
    return USES_BLUESTEIN ? TOTAL - 1 - subsequence.number - k * SUBSEQUENCES
                          : subsequence.number + k * SUBSEQUENCES;
}

// Multiplies point j by Bluestein's chirp, if there is one.
INLINE Value chirped(const Arguments& args, Point j, Value value) {
    return USES_BLUESTEIN ? value * load_constant(args.chirp + j) : value;
}

template <typename Step, typename In>
INLINE Value input(const Arguments& args, const Step& step, const In& x, Point j) {
    if constexpr (FOLDING) {
        return {step.folded_input(x, j), 0};
    } else {
        const Point inside = USES_BLUESTEIN ? smaller(j, Step::LEN - 1) : j;
        const Value value = chirped(args, inside, step.input(x, inside));
        return j == inside ? value : Value{};
    }
}

template <typename Step, typename Out>
INLINE void output(const Arguments& args, const Step& step, const Out& y, Point k, Value value) {
    if constexpr (FOLDING) {
        // The first row and the middle one have their own mirror images.
        const bool is_later = 2 * k > TOTAL, has_mirror = 2 * Index(k) % FIRST == 0;
        if (!(is_later && has_mirror))
            step.folded_output(y, is_later ? TOTAL - k : k, is_later ? conjugate(value) : value);
    } else if (!USES_BLUESTEIN || k < Step::LEN) {
        step.output(y, k, chirped(args, k, value));
    }
}

// Where a subsequence comes from and where it goes, between two passes.
INLINE auto work_before(const Subsequence& subsequence) {
    if constexpr (TAKES_OVER)
        return TakenLine(subsequence.number);
    else
        return subsequence.work;
}

INLINE Line<Value> work_after(const Subsequence& subsequence, int line) {
    return HANDS_OVER ? handed_line(line) : subsequence.work;
}

INLINE auto source(const Arguments& args, int line, int first) {
    const Subsequence subsequence(args, line);
    [[maybe_unused]] const auto work = work_before(subsequence);
    if constexpr (READS_INPUT) {
        const auto x = args.weighted<0>(args.line<0, FROM>(args.from, subsequence.item, 0),
                                        subsequence.item, 0);
        return [=, &args](int offset) {
            if (USES_BLUESTEIN && offset * BELOW >= LineStep::LEN) return Value{};
            return input(args, LineStep{args.steps[0]}, x,
                         subsequence.number + (first + offset) * BELOW);
        };
    } else if constexpr (BACKWARDS) {
        return [=, twiddle = FourStepTwiddles(args, subsequence, line, first)](int offset) {
            return twiddle(offset, work.get(first + offset));
        };
    } else if constexpr (INNERMOST && KEPT_LAST < LAST) {
        return [=](int offset) {
            const Point j = first + offset;
            const Value value = work.get(smaller(j, LAST - j));
            return j < KEPT_LAST ? value : conjugate(value) * Real(FOLDING == ODD ? -1 : 1);
        };
    } else {
        return [=](int offset) { return work.get(first + offset); };
    }
}

INLINE auto sink(const Arguments& args, int line, int first) {
    const Subsequence subsequence(args, line);
    [[maybe_unused]] const auto work = work_after(subsequence, line);
    if constexpr (WRITES_OUTPUT) {
        return [=, &args, y = args.line<0, TO>(args.to, subsequence.item, 0)](int offset,
                                                                              Value value) {
            output(args, LineStep{args.steps[0]}, y, output_point(subsequence, first + offset),
                   value);
        };
    } else if constexpr (BACKWARDS || INNERMOST) {
        return [=](int offset, Value value) { work.put(first + offset, value); };
    } else {
        return [=, twiddle = FourStepTwiddles(args, subsequence, line, first)](int offset,
                                                                               Value value) {
            if (KEPT_HERE == PassTile::LEN || first + offset < KEPT_HERE)
                work.put(first + offset, twiddle(offset, value));
        };
    }
}

// Untangles the pairs of subsequences that the tile has computed, and writes the spectrum.
template <typename Step>
INLINE void untangle(const Arguments& args, const PassTile& tile, const Step& step) {
    const auto read = [&](int pair, int index, Value* values) {
        const Point mirror = SUM - Subsequence(args, 2 * pair).number - index * SUBSEQUENCES;
        values[0] = tile.result(2 * pair, index);
        values[1] = tile.result(2 * pair + 1,
                                smaller<Index>(Index(mirror) / SUBSEQUENCES, PassTile::LEN - 1));
    };
    const auto work = [&](int pair, int index, Value* values) {
        const Subsequence subsequence(args, 2 * pair);
        const Point k = output_point(subsequence, index);
        const bool is_own_mirror =
            Index(SUM + 2 * (SUBSEQUENCES - subsequence.number)) % SUBSEQUENCES == 0;
        if (k > Step::LEN || (is_own_mirror && 2 * k > Step::LEN)) return;
        const auto point = [&](int side, Point at) { return chirped(args, at, values[side]); };
        const Value a = k == Step::LEN ? point(1, 0) : point(0, k),
                    b = k == 0 ? a : point(1, Step::LEN - k);
        step.untangle(args.line<0, TO>(args.to, subsequence.item, 0), k, a, b);
    };
    distribute<PassTile::LINES / 2, PassTile::LEN, 2, true, NOBODY>(read, work);
}

// This is a template so that only the branch for this pass is compiled.
template <typename Lines>
INLINE void run_pass(const Arguments& args, const Lines& tile) {
    const auto from = [&](int line, int first) { return source(args, line, first); };
    const auto to = [&](int line, int first) { return sink(args, line, first); };
    if constexpr (!INNERMOST) FourStepTwiddles::prepare(args);
    if constexpr (MIRRORED) {
        tile.compute(from);
        untangle(args, tile, LineStep{args.steps[0]});
    } else if constexpr (USES_BLUESTEIN && INNERMOST) {
        const auto weigh = [&](int line, int k, Value value) {
            return value * load_constant(args.bluestein_weights +
                                         Subsequence(args, line).number * Lines::LEN + k);
        };
        tile.template correlate<true>(from, weigh, to);
    } else {
        tile.transform(from, to);
    }
}

INLINE void run(const Arguments& args) {
    run_pass(args, PassTile{args.tiles[0], {}});
}
