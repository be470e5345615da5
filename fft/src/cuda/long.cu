// One pass over lines that are too long for a block.
//
// As in a tile, a line is an array with an axis for each of its FACTORS, and a pass transforms axis
// number PASS: the strands of the line. Passes work in place in a workspace, but the first reads
// the input and the last writes the output. With Bluestein's algorithm (CHIRPED), the innermost
// pass is a correlation, and the others are then repeated BACKWARDS.
//
// With a FOLDING, the workspace has only the KEPT part of each axis: see plan/folding.rs.
//
// Where lines lie side by side, that many `neighbours` do so in the workspace and in a block too.

using Strands = Tile<0>;
using Whole = Step<0>;

INLINE constexpr Point product(int first, int end) {
    return first == end ? 1 : Point(FACTORS[first]) * product(first + 1, end);
}

INLINE constexpr Point kept(int first, int end) {
    return first == end ? 1 : Point(KEPT[first]) * kept(first + 1, end);
}

enum Folding { UNFOLDED, REAL, EVEN, ODD };

constexpr Point FIRST = FACTORS[0], LAST = FACTORS[PASSES - 1];
constexpr Point KEPT_FIRST = KEPT[0], KEPT_LAST = KEPT[PASSES - 1],
                KEPT_BELOW = kept(PASS + 1, PASSES), KEPT_HERE = KEPT[PASS];
constexpr Point TOTAL = product(0, PASSES), BELOW = product(PASS + 1, PASSES),
                STRANDS = TOTAL / Strands::LEN;
constexpr bool INNERMOST = PASS == PASSES - 1, READS_INPUT = PASS == 0 && !BACKWARDS;
constexpr bool WRITES_OUTPUT = CHIRPED ? PASS == 0 && BACKWARDS : INNERMOST;

// A step that mixes two points gets their strands side by side. The points' indices add up to SUM.
constexpr bool MIRRORED = WRITES_OUTPUT && Whole::MIXES && !FOLDING;
constexpr Point SUM = CHIRPED ? 2 * (TOTAL - 1) - Whole::LEN : Whole::LEN;
constexpr Point FIRST_PAIR = (SUM % STRANDS + 1) / 2,
                PAIRS = (SUM % STRANDS + STRANDS) / 2 + 1 - FIRST_PAIR;

// The row of the innermost axis that holds the outputs that are `strand` modulo STRANDS.
template <int AXIS = 0>
INLINE Index row_of(Index strand) {
    constexpr Index FACTOR = product(AXIS, AXIS + 1), ROWS = product(AXIS + 1, PASSES - 1);
    if constexpr (AXIS + 2 == PASSES)
        return strand;
    else
        return strand % FACTOR * ROWS + row_of<AXIS + 1>(strand / FACTOR);
}

struct Strand {
    Index item;
    Point number;
    Line<Value> work;

    // The strand in `line` of this block's tile.
    INLINE Strand(const Arguments& args, int line) {
        constexpr Index COUNT = MIRRORED ? PAIRS : kept(0, PASS) * KEPT_BELOW;
        const Index neighbours = SIDE_BY_SIDE ? args.neighbours : 1;
        const Index index = (Index(blockIdx.x) * Strands::LINES + line) / (MIRRORED ? 2 : 1);
        const Index neighbour = index % neighbours, group = index / neighbours / COUNT;
        item = group * neighbours + neighbour;
        number = index / neighbours % COUNT;
        if constexpr (MIRRORED)
            number = Index(line % 2 ? SUM + STRANDS - FIRST_PAIR - number : FIRST_PAIR + number) %
                     STRANDS;

        // So far the number counts only the strands that are kept.
        const Index below = Index(number) % KEPT_BELOW;
        Index row = Index(number) / KEPT_BELOW;
        if constexpr (INNERMOST && !CHIRPED) {
            number = row / KEPT_FIRST * FIRST + row % KEPT_FIRST;
            row = row_of(number);
        } else if constexpr (KEPT_LAST < LAST) {
            number = row * BELOW + below / KEPT_LAST * LAST + below % KEPT_LAST;
        }
        const bool exists = item < args.items;
        const u64 start =
            u64(exists ? group : 0) * kept(0, PASSES) + row * (KEPT_HERE * KEPT_BELOW) + below;
        work = {args.work + start * neighbours + neighbour, i64(KEPT_BELOW) * neighbours, exists};
    }
};

// The twiddles between this axis and those below it, for the points `first + offset`: a product of
// one for `first`, and one that the block keeps in shared memory for each offset.
struct Twist {
    static constexpr int STEP = BACKWARDS ? Strands::load_step() : Strands::store_step();

    const Value* kept;
    Value base;

    static INLINE Value* table() {
        return shared_memory<Value>() + Strands::LINES * Strands::LINE_PITCH;
    }

    static INLINE Value at(const Arguments& args, const Strand& strand, int k) {
        constexpr Index ABOVE = product(0, PASS);
        return root<TOTAL>(args.twist, Index(strand.number) % BELOW * k * ABOVE);
    }

    static INLINE void prepare(const Arguments& args) {
        for (u32 i = threadIdx.x; i < Strands::LINES * (Strands::LEN / STEP); i += THREADS)
            table()[i] = at(args, Strand(args, i % Strands::LINES), i / Strands::LINES * STEP);
        // A later pass of the tile comes after a barrier anyway.
        if constexpr (BACKWARDS || Strands::LAST == 0) __syncthreads();
    }

    INLINE Twist(const Arguments& args, const Strand& strand, int line, int first)
        : kept(table() + line), base(at(args, strand, first)) {}

    INLINE Value operator()(int offset, Value value) const {
        return value * (offset == 0 ? base : base * kept[offset / STEP * Strands::LINES]);
    }
};

// Which point of the whole transform is point `k` of a strand of the last pass.
INLINE Point output_point(const Strand& strand, Point k) {
    return CHIRPED ? TOTAL - 1 - strand.number - k * STRANDS : strand.number + k * STRANDS;
}

INLINE Value chirped(const Arguments& args, Point j, Value value) {
    return CHIRPED ? value * load_constant(args.chirp + j) : value;
}

template <typename Step, typename In>
INLINE Value input(const Arguments& args, const Step& step, const In& x, Point j) {
    if constexpr (FOLDING) {
        return {step.folded_input(x, j), 0};
    } else {
        const Point inside = CHIRPED ? smaller(j, Step::LEN - 1) : j;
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
    } else if (!CHIRPED || k < Step::LEN) {
        step.output(y, k, chirped(args, k, value));
    }
}

INLINE auto source(const Arguments& args, int line, int first) {
    const Strand strand(args, line);
    if constexpr (READS_INPUT) {
        const auto x =
            args.weighted<0>(args.line<0, FROM>(args.from, strand.item, 0), strand.item, 0);
        return [=, &args](int offset) {
            if (CHIRPED && offset * BELOW >= Whole::LEN) return Value{};
            return input(args, Whole{args.steps[0]}, x, strand.number + (first + offset) * BELOW);
        };
    } else if constexpr (BACKWARDS) {
        return [=, twist = Twist(args, strand, line, first)](int offset) {
            return twist(offset, strand.work.get(first + offset));
        };
    } else if constexpr (INNERMOST && KEPT_LAST < LAST) {
        return [=](int offset) {
            const Point j = first + offset;
            const Value value = strand.work.get(smaller(j, LAST - j));
            return j < KEPT_LAST ? value : conjugate(value) * Real(FOLDING == ODD ? -1 : 1);
        };
    } else {
        return [=](int offset) { return strand.work.get(first + offset); };
    }
}

INLINE auto sink(const Arguments& args, int line, int first) {
    const Strand strand(args, line);
    if constexpr (WRITES_OUTPUT) {
        return [=, &args, y = args.line<0, TO>(args.to, strand.item, 0)](int offset, Value value) {
            output(args, Whole{args.steps[0]}, y, output_point(strand, first + offset), value);
        };
    } else if constexpr (BACKWARDS || INNERMOST) {
        return [=](int offset, Value value) { strand.work.put(first + offset, value); };
    } else {
        return [=, twist = Twist(args, strand, line, first)](int offset, Value value) {
            if (KEPT_HERE == Strands::LEN || first + offset < KEPT_HERE)
                strand.work.put(first + offset, twist(offset, value));
        };
    }
}

// Finishes the pairs of strands that the tile has computed.
template <typename Step>
INLINE void unmix(const Arguments& args, const Strands& tile, const Step& step) {
    const auto read = [&](int pair, int index, Value* values) {
        const Point mirror = SUM - Strand(args, 2 * pair).number - index * STRANDS;
        values[0] = tile.result(2 * pair, index);
        values[1] =
            tile.result(2 * pair + 1, smaller<Index>(Index(mirror) / STRANDS, Strands::LEN - 1));
    };
    const auto work = [&](int pair, int index, Value* values) {
        const Strand strand(args, 2 * pair);
        const Point k = output_point(strand, index);
        const bool is_own_mirror = Index(SUM + 2 * (STRANDS - strand.number)) % STRANDS == 0;
        if (k > Step::LEN || (is_own_mirror && 2 * k > Step::LEN)) return;
        const auto point = [&](int side, Point at) { return chirped(args, at, values[side]); };
        const Value a = k == Step::LEN ? point(1, 0) : point(0, k),
                    b = k == 0 ? a : point(1, Step::LEN - k);
        step.unmix(args.line<0, TO>(args.to, strand.item, 0), k, a, b);
    };
    phase<Strands::LINES / 2, Strands::LEN, 2, true, false>(read, work);
}

// A template, so that only the way of this pass is compiled.
template <typename Lines>
INLINE void run_pass(const Arguments& args, const Lines& tile) {
    const auto from = [&](int line, int first) { return source(args, line, first); };
    const auto to = [&](int line, int first) { return sink(args, line, first); };
    if constexpr (!INNERMOST) Twist::prepare(args);
    if constexpr (MIRRORED) {
        tile.compute(from);
        unmix(args, tile, Whole{args.steps[0]});
    } else if constexpr (CHIRPED && INNERMOST) {
        const auto weigh = [&](int line, int k, Value value) {
            return value *
                   load_constant(args.chirp_weights + Strand(args, line).number * Lines::LEN + k);
        };
        tile.template correlate<true>(from, weigh, to);
    } else {
        tile.transform(from, to);
    }
}

KERNEL(const Arguments args) {
    run_pass(args, Strands{args.tiles[0]});
}
