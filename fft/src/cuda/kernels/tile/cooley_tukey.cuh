// Mixed-radix Cooley-Tukey passes on a tile: a few lines that stay in one block's shared memory.
//
// A line is seen as an array with an axis for each radix. A pass transforms one axis in place, so a
// thread can take any number of butterflies, and passes need only one barrier between them.
// Decimation in frequency (DIF) leaves the digits reversed, which the last pass undoes as it
// stores. A correlation, for rader.cuh and bluestein.cuh, goes back by decimation in time and never
// reorders.
//
// Points come from `source(line, first)(offset)` and go to `sink(line, first)(offset, value)`. The
// point is `first + offset`, and the offset is a constant multiple of `load_stride()` or
// `store_stride()`.
//
// Parameters, each with an entry for each step of the kernel: see `Tile` in plan/cuda/tile.rs.
// Others: whether the tile is IN_RING, and whether it PREFETCHES_MIDWAY.

struct TileTables {
    // A twiddle for each pass but the last, each output but the first, and each butterfly.
    const Value* twiddles;
    const Value* weights;   // The weights of Rader's or Bluestein's correlation.
    const Value* chirp;     // Bluestein's chirp.
    const u32* logarithms;  // Rader's permutation.
};

// A line of global memory that a later block will read, or none.
struct LaterLine {
    const u8* start;
    u32 bytes;

    INLINE void fetch() const { prefetch(start, bytes); }
};

template <int STEP>
struct Tile {
    static constexpr int METHOD = METHODS[STEP], LEN = TILE_LENS[STEP], LINES = TILE_LINES[STEP];
    static constexpr int FIRST = FIRST_PASSES[STEP], LAST = FIRST_PASSES[STEP + 1] - FIRST - 1;
    static constexpr int PITCH = PITCHES[STEP], LINE_PITCH = LINE_PITCHES[STEP];
    static constexpr bool LOAD_ACROSS = LOADS_ACROSS[STEP], STORE_ACROSS = STORES_ACROSS[STEP];
    // True if the points pass through shared memory on their way in, and on their way out.
    static constexpr bool STAGED_LOAD = STAGED_LOADS[STEP], STAGED_STORE = STAGED_STORES[STEP];
    // Two fused steps hand their points over in the shared memory that they work in, and so do the
    // phases of a cluster.
    static constexpr Barrier SOURCE_BARRIER = STEP > 0     ? THE_BLOCK
                                              : TAKES_OVER ? THE_CLUSTER
                                                           : NOBODY,
                             SINK_BARRIER = STEP + 1 < STEPS || HANDS_OVER ? THE_BLOCK : NOBODY;

    static INLINE constexpr int radix(int pass) { return RADICES[FIRST + pass]; }
    // The product of the radices before a pass.
    static INLINE constexpr int above(int pass) {
        return pass == 0 ? 1 : above(pass - 1) * radix(pass - 1);
    }
    // The product of the radices after a pass.
    static INLINE constexpr int below(int pass) {
        return pass == LAST ? 1 : below(pass + 1) * radix(pass + 1);
    }
    static INLINE constexpr int first_root(int pass) {
        return FIRST + pass == 0 ? 0 : first_root(pass - 1) + radix(pass - 1);
    }

    TileTables tables;
    // This thread prefetches it after the second pass, if the tile PREFETCHES_MIDWAY.
    LaterLine later;

    // The length that the passes work on: that of the line, or of its correlation.
    static INLINE constexpr int points() { return above(LAST + 1); }
    static INLINE constexpr bool is_long() {
        return points() > 20 * THREADS && points() > 8192 && LAST > 2;
    }
    static INLINE constexpr int load_stride() {
        return STAGED_LOAD || METHOD != COOLEY_TUKEY ? LEN : below(0);
    }
    static INLINE constexpr int store_stride() {
        return STAGED_STORE || METHOD != COOLEY_TUKEY ? LEN : above(LAST);
    }

    // Transforms the tile's lines from `source` to `sink`.
    template <typename Source, typename Sink>
    INLINE void transform(Source source, Sink sink) const {
        if constexpr (STAGED_STORE) {
            compute(source);
            distribute<LINES, LEN, 1, STORE_ACROSS, SINK_BARRIER>(
                [&](int line, int k, Value* value) { *value = result(line, k); },
                [&](int line, int k, Value* value) { sink(line, k)(0, *value); });
        } else if constexpr (METHOD == COOLEY_TUKEY) {
            cooley_tukey<true>(source, sink);
        } else {
            bluestein<true>(source, [&](int line, int first) {
                return [&, line, first](int offset, Value value) {
                    constexpr int END = points() - 1;
                    const int k = END - first - offset;
                    if (k < LEN) sink(line, k)(0, value * load_constant(tables.chirp + k));
                };
            });
        }
    }

    // Leaves the transforms in shared memory, for `result`.
    template <typename Source>
    INLINE void compute(Source source) const {
        if constexpr (METHOD == COOLEY_TUKEY) cooley_tukey<false>(source, InTile{});
        if constexpr (METHOD == RADER) rader(source);
        if constexpr (METHOD == BLUESTEIN) bluestein<false>(source, InTile{});
        __syncthreads();
    }

    // Point k of a line's transform, after `compute`.
    INLINE Value result(int line, int k) const {
        constexpr int END = points() - 1;
        if constexpr (METHOD == COOLEY_TUKEY) return *(row(line) + reversed<0, LAST + 1>(k));
        if constexpr (METHOD == RADER) return slot(line, load_constant(tables.logarithms + k));
        if constexpr (METHOD == BLUESTEIN)
            return slot(line, END - k) * load_constant(tables.chirp + k);
    }

    // Transforms, calls `weigh(line, k, value)` on each point, and transforms again.
    template <bool TO_SINK, typename Source, typename Weigh, typename Sink>
    INLINE void correlate(Source source, Weigh weigh, Sink sink) const {
        correlation_passes<0, TO_SINK>(source, weigh, sink);
    }

private:
    // The source or sink of a pass that reads or writes the tile itself.
    struct InTile {};
    // What a pass multiplies by: twiddles after its butterflies (DIF) or before them (DIT), or a
    // correlation's weights between two butterflies.
    enum Twiddles { AFTER, BEFORE, WEIGHTS };

    static INLINE Value* row(int line) { return shared_memory<Value>() + line * LINE_PITCH; }

    static INLINE Value& slot(int line, u32 point) {
        constexpr int BELOW = below(0);
        return row(line)[point + point / BELOW * (PITCH - BELOW)];
    }

    // The offset of digit-reversed point `k`, along the axes from PASS up to END.
    template <int PASS, int END>
    static INLINE int reversed(u32 k) {
        if constexpr (PASS == END) {
            return 0;
        } else {
            constexpr int RADIX = radix(PASS), STRIDE = PASS == 0 ? PITCH : below(PASS);
            return (PASS + 1 == END ? k : k % RADIX) * STRIDE + reversed<PASS + 1, END>(k / RADIX);
        }
    }

    // One pass of butterflies. Neighbouring butterflies differ in their first digit, so they share
    // their twiddles and, with an odd pitch, no bank. In the first pass they take neighbouring
    // inputs instead.
    template <int PASS, Twiddles TWIDDLES, bool ACROSS, Barrier BARRIER, typename Source,
              typename Sink, typename Weigh = InTile>
    INLINE void pass(Source source, Sink sink, Weigh weigh = {}) const {
        constexpr int RADIX = radix(PASS), ABOVE = above(PASS), BELOW = below(PASS),
                      POINTS = points();
        constexpr int STRIDE = PASS == 0 ? PITCH : BELOW, OUTER_STRIDE = POINTS / RADIX;
        constexpr auto UNIT_ROOTS = UnitRoots<RADIX>::at(first_root(PASS));
        const auto legs = [](int line, u32 index) {
            return row(line) + reversed<0, PASS>(index % ABOVE) + index / ABOVE;
        };
        const auto twiddled = [&](u32 index, int leg, Value value) {
            if (PASS == LAST || leg == 0) return value;
            const Value* const at =
                tables.twiddles + POINTS - BELOW * (RADIX + 1 - leg) + index / ABOVE;
            if constexpr (FACTORED_TWIDDLES[STEP] && PASS == 0) {
                // No two butterflies of a line share these twiddles, so loading them all would
                // take as long as loading the line. The products reuse a few loads.
                constexpr int BASE = RADIX > 20 ? 5 : RADIX > 9 ? 4 : 3;
                const int low = leg % BASE, high = leg - low;
                if (low != 0 && high != 0)
                    return value *
                           (load_constant(at - BELOW * low) * load_constant(at - BELOW * high));
            }
            // Seeing the same load on the way back, the compiler would spill its value to keep it.
            return value * (TWIDDLES == BEFORE ? *at : load_constant(at));
        };
        const auto read = [&](int line, int index, Value(&values)[RADIX]) {
            const auto from = open<STRIDE, OUTER_STRIDE>(source, line, index, legs(line, index));
#pragma unroll
            for (int leg = 0; leg < RADIX; ++leg) values[leg] = from(leg);
        };
        const auto work = [&](int line, int index, Value(&values)[RADIX]) {
            const auto to = open<STRIDE, OUTER_STRIDE>(sink, line, index, legs(line, index));
            Value inputs[RADIX];
            if constexpr (TWIDDLES == WEIGHTS) {
                butterfly(values, UNIT_ROOTS, [&](int k, Value value) {
                    inputs[k] = weigh(line, index + k * ABOVE, value);
                });
            } else {
#pragma unroll
                for (int leg = 0; leg < RADIX; ++leg)
                    inputs[leg] =
                        TWIDDLES == BEFORE ? twiddled(index, leg, values[leg]) : values[leg];
            }
            butterfly(inputs, UNIT_ROOTS, [&](int k, Value value) {
                to(k, TWIDDLES == AFTER ? twiddled(index, k, value) : value);
            });
        };
        // Unrolling every pass of the longest lines, or of all phases of a ring, would take over a
        // second to compile. Only the first pass loses as a loop, and a ring is bound by L2 anyway.
        constexpr bool ROLLED = IN_RING || (is_long() && PASS > 0);
        distribute<LINES, POINTS / RADIX, RADIX, ACROSS, BARRIER, ROLLED>(read, work);
    }

    template <int STRIDE>
    struct Legs {
        Value* first;

        INLINE Value operator()(int leg) const { return first[leg * STRIDE]; }
        INLINE void operator()(int leg, Value value) const { first[leg * STRIDE] = value; }
    };

    // A butterfly's legs, which `(leg)` reads and `(leg, value)` writes.
    template <int STRIDE, int OUTER_STRIDE>
    static INLINE auto open(InTile, int, int, Value* legs) {
        return Legs<STRIDE>{legs};
    }

    template <int STRIDE, int OUTER_STRIDE, typename Outer>
    static INLINE auto open(Outer outer, int line, int index, Value*) {
        return [points = outer(line, index)](int leg, auto... value) {
            return points(leg * OUTER_STRIDE, value...);
        };
    }

    // Runs the passes from PASS on, by decimation in frequency.
    template <int PASS, bool TO_SINK, typename Source, typename Sink>
    INLINE void dif_passes(Source source, Sink sink) const {
        constexpr bool ENTERS = PASS == 0 && !STAGED_LOAD,
                       ACROSS = ENTERS ? LOAD_ACROSS : STORE_ACROSS;
        constexpr Barrier ENTRY = ENTERS ? SOURCE_BARRIER : NOBODY,
                          EXIT = TO_SINK ? SINK_BARRIER : NOBODY;
        if constexpr (PASS == LAST) {
            pass<PASS, AFTER, ACROSS, larger(ENTRY, EXIT)>(source, sink);
        } else {
            pass<PASS, AFTER, ACROSS, ENTRY>(source, InTile{});
            __syncthreads();
            if constexpr (PREFETCHES_MIDWAY && PASS == 1) later.fetch();
            dif_passes<PASS + 1, TO_SINK>(InTile{}, sink);
        }
    }

    // Runs the passes from PASS on by decimation in frequency, weighs the spectrum, and runs them
    // back by decimation in time.
    template <int PASS, bool TO_SINK, typename Source, typename Weigh, typename Sink>
    INLINE void correlation_passes(Source source, Weigh weigh, Sink sink) const {
        constexpr bool ENTERS = PASS == 0 && !STAGED_LOAD,
                       ACROSS = ENTERS ? LOAD_ACROSS : STORE_ACROSS;
        constexpr Barrier ENTRY = ENTERS ? SOURCE_BARRIER : NOBODY,
                          EXIT = TO_SINK ? SINK_BARRIER : NOBODY;
        if constexpr (PASS == LAST) {
            pass<PASS, WEIGHTS, ACROSS, larger(ENTRY, EXIT)>(source, sink, weigh);
        } else {
            pass<PASS, AFTER, ACROSS, ENTRY>(source, InTile{});
            __syncthreads();
            correlation_passes<PASS + 1, false>(InTile{}, weigh, InTile{});
            __syncthreads();
            pass<PASS, BEFORE, STORE_ACROSS, EXIT>(InTile{}, sink);
        }
    }

    // Copies COUNT points of each line to shared memory, point j to `place(j)`.
    template <int COUNT, typename Source, typename Place>
    INLINE void stage_input(Source source, Place place) const {
        distribute<LINES, COUNT, 1, LOAD_ACROSS, SOURCE_BARRIER>(
            [&](int line, int j, Value* value) { *value = source(line, j)(0); },
            [&](int line, int j, Value* value) { slot(line, place(j)) = *value; });
        __syncthreads();
    }

    template <bool TO_SINK, typename Source, typename Sink>
    INLINE void cooley_tukey(Source source, Sink sink) const {
        if constexpr (STAGED_LOAD) {
            stage_input<LEN>(source, [](int j) { return j; });
            dif_passes<0, TO_SINK>(InTile{}, sink);
        } else {
            dif_passes<0, TO_SINK>(source, sink);
        }
    }

    // Defined in rader.cuh.
    template <typename Source>
    INLINE void rader(Source source) const;

    // Defined in bluestein.cuh.
    template <bool TO_SINK, typename Source, typename Sink>
    INLINE void bluestein(Source source, Sink sink) const;
};
