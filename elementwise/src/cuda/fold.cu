// The GPU kernel of reductions and scans. A group of up to a warp takes one chunk of one line.
//
// Parameters:
// - COMBINE, the list of calls that combines two states, and its IDENTITY.
// - Whether it SCANS, and then whether it STORES_PREFIXES or only the last one.
// - Whether it JOINS the chunks of its one line, with up to JOINED_PER_THREAD blocks for a thread.
// - Whether it HAS_CARRIES and HAS_CHUNK_TOTALS, and the operands FIRST_CARRY and
//   FIRST_CHUNK_TOTAL.
// - LEVELS, the most partial results of a lane's pairwise summation.
// - CHECK, the list of calls that tests a sum for overflow; the CHECK_SIZE of its result, or 0; and
//   the operand of its FLAG.

INLINE State combine(State earlier, State later) {
    constexpr int COUNT = 1;
    const State states[] = {earlier, later};
    State results[COUNT];
    COMBINE
    return results[0];
}

// Raises the flag if an integer sum does not fit its type. All threads that do so store the same
// value.
INLINE void check(const Arguments& args, State sum, State value) {
    constexpr int COUNT = 1;
    [[maybe_unused]] const State states[] = {sum, value};
    State results[COUNT]{};
    CHECK
    if (CHECK_SIZE > 0 && results[0].words[0] >> (CHECK_SIZE == 8 ? 63 : 31))
        *args.origin<u32>(FLAG) = 1;
}

INLINE State identity() {
    State state;
#pragma unroll
    for (int i = 0; i < WORDS; ++i) state.words[i] = IDENTITY[i];
    return state;
}

INLINE State from_lane(State state, u32 lane) {
#pragma unroll
    for (int i = 0; i < WORDS; ++i) {
        u64& word = state.words[i];
        word = WORD_SIZES[i] == 8 ? __shfl_sync(ALL_LANES, word, lane % WARP)
                                  : __shfl_sync(ALL_LANES, u32(word), lane % WARP);
    }
    return state;
}

// The lanes that share a chunk. A group that has no chunk repeats the last one, since shuffles need
// the whole warp.
struct LaneGroup {
    int size, lane;
    bool is_spare;
    Point line;
    Index chunk, begin, end;

    INLINE explicit LaneGroup(const Arguments& args)
        : size(1 << args.group_bits), lane(threadIdx.x & (size - 1)) {
        const Index lines = Index(args.lines), groups = lines * Index(args.chunks);
        const Index own =
            Index(blockIdx.x) * (THREADS >> args.group_bits) + (threadIdx.x >> args.group_bits);
        const Index number = smaller<Index>(own, groups - 1);
        is_spare = own >= groups;
        line = args.start_of(number % lines);
        chunk = number / lines;
        begin = chunk * Index(args.chunk);
        end = smaller<Index>(begin + Index(args.chunk), Index(args.len));
    }

    // This lane's values of one round. Values beyond the chunk are the identity.
    INLINE void fetch(const Arguments& args, Index first, Point (&points)[ITEMS],
                      State (&values)[ITEMS]) const {
        evaluate(args, line, first, size, end, points, values);
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) {
            if (first + item * size >= end) values[item] = identity();
        }
    }
};

template <int COUNT>
INLINE State combine_pairwise(State (&values)[COUNT]) {
#pragma unroll
    for (int apart = 1; apart < COUNT; apart *= 2) {
#pragma unroll
        for (int item = 0; item < COUNT; item += 2 * apart)
            values[item] = combine(values[item], values[item + apart]);
    }
    return values[0];
}

INLINE State combine_lanes(State total, int lanes) {
#pragma unroll 1
    for (int apart = 1; apart < lanes; apart *= 2)
        total = combine(total, from_lane(total, threadIdx.x ^ apart));
    return total;
}

// Pairwise summation of a round's items, then of the rounds, and then of the lanes. `pending` holds
// a partial result for each set bit of the number of rounds so far.
INLINE State chunk_total(const Arguments& args, const LaneGroup& group) {
    State pending[LEVELS]{};
    int rounds = 0;
#pragma unroll 1
    for (Index first = group.begin + group.lane; first < group.end; first += group.size * ITEMS) {
        Point points[ITEMS];
        State values[ITEMS];
        group.fetch(args, first, points, values);
        combine_pairwise(values);
        const int carries = __ffs(++rounds) - 1;
#pragma unroll
        for (int level = 0; level < LEVELS; ++level) {
            if (level < carries) values[0] = combine(pending[level], values[0]);
            pending[level] = level == carries ? values[0] : pending[level];
        }
    }
    State total = identity();
#pragma unroll
    for (int level = 0; level < LEVELS; ++level) {
        if (rounds >> level & 1) total = combine(pending[level], total);
    }
    return combine_lanes(total, group.size);
}

// Combines the totals of the block's warps.
INLINE State block_total(State of_warp) {
    State* const slots = shared_memory<State>();
    if (threadIdx.x % WARP == 0) slots[threadIdx.x / WARP] = of_warp;
    __syncthreads();
    return combine_lanes(slots[threadIdx.x % (THREADS / WARP)], THREADS / WARP);
}

// Replaces each warp's `total` with that of the grid, in the one block for which it returns true.
INLINE bool join_blocks(const Arguments& args, State& total) {
    const u32 blocks = ceil_div(u32(args.chunks), THREADS / WARP);
    State* const partials = static_cast<State*>(args.partials);
    total = block_total(total);
    if (blocks == 1) return true;
    if (threadIdx.x == 0) partials[blockIdx.x] = total;
    bool& verdict = *reinterpret_cast<bool*>(shared_memory<State>() + THREADS / WARP);
    if (!is_last_block(args.counter, blocks, verdict)) return false;
    State own[JOINED_PER_THREAD];
#pragma unroll
    for (int i = 0; i < JOINED_PER_THREAD; ++i) {
        const u32 block = threadIdx.x + i * THREADS;
        own[i] = block < blocks ? partials[block] : identity();
    }
    total = block_total(combine_lanes(combine_pairwise(own), WARP));
    return true;
}

INLINE void reduce(const Arguments& args, const LaneGroup& group) {
    State total = chunk_total(args, group);
    bool stores = group.lane == 0 && !group.is_spare;
    if constexpr (JOINS) {
        if (group.is_spare) total = identity();
        stores = join_blocks(args, total) && threadIdx.x == 0;
    }
    if (stores) {
        store(args, group.line, JOINS ? 0 : group.chunk, total);
        check(args, total, total);
    }
}

// The state that the operands from `first` on have for a chunk of the group's line.
INLINE State of_chunk(const Arguments& args, const LaneGroup& group, int first, Index chunk) {
    State state;
#pragma unroll
    for (int i = 0; i < WORDS; ++i) {
        const int operand = first + i;
        const i64 at = args.offset(operand, group.line) + chunk * args.own_stride(operand);
        state.words[i] =
            WORD_SIZES[i] == 8 ? args.origin<u64>(operand)[at] : args.origin<u32>(operand)[at];
    }
    return state;
}

// Clamps `sum` to at most the chunk's `end` where its `own` part is at most the chunk's `total`,
// and to at least `end` where `own` is at least `total`.
template <typename T>
INLINE u64 clamped(u64 sum, u64 own, u64 total, u64 end) {
    const T s = from_word<T>(sum), o = from_word<T>(own);
    const T t = from_word<T>(total), e = from_word<T>(end);
    return (s > e && o <= t) || (s < e && o >= t) ? end : sum;
}

// What turns the sums within a chunk into those of its line. execute/fold.rs explains the clamping.
struct ChunkBounds {
    State start = identity(), total = identity(), end = identity();

    INLINE ChunkBounds(const Arguments& args, const LaneGroup& group) {
        if (HAS_CARRIES && group.chunk > 0)
            start = of_chunk(args, group, FIRST_CARRY, group.chunk - 1);
        if (HAS_CHUNK_TOTALS) {
            total = of_chunk(args, group, FIRST_CHUNK_TOTAL, group.chunk);
            end = of_chunk(args, group, FIRST_CARRY, group.chunk);
        }
    }

    INLINE State of_line(State own) const {
        if (!HAS_CHUNK_TOTALS) return own;
        State sum = combine(start, own);
#pragma unroll
        for (int i = 0; i < WORDS; ++i) {
            u64& word = sum.words[i];
            word = WORD_SIZES[i] == 8
                       ? clamped<f64>(word, own.words[i], total.words[i], end.words[i])
                       : clamped<f32>(word, own.words[i], total.words[i], end.words[i]);
        }
        return sum;
    }
};

// Sklansky's scan across the lanes: the upper half of each group adds the last sum of the lower.
INLINE void scan(const Arguments& args, const LaneGroup& group) {
    const ChunkBounds bounds(args, group);
    State carry = HAS_CHUNK_TOTALS ? identity() : bounds.start;
    const Index longest = Index(smaller(args.chunk, args.len));
#pragma unroll 1
    for (Index done = 0; done < longest; done += group.size * ITEMS) {
        const Index first = group.begin + done + group.lane;
        Point points[ITEMS];
        State values[ITEMS], sums[ITEMS];
        group.fetch(args, first, points, values);
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) sums[item] = values[item];
        for (int half = 1; half < group.size; half *= 2) {
#pragma unroll
            for (State& sum : sums) {
                const State before = from_lane(sum, (threadIdx.x & ~half) | (half - 1));
                if (group.lane & half) sum = combine(before, sum);
            }
        }
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) {
            carry = combine(carry, sums[item]);
            if (STORES_PREFIXES && first + item * group.size < group.end && !group.is_spare) {
                store(args, points[item], 0, bounds.of_line(carry));
                check(args, carry, values[item]);
            }
            if (group.size > 1) carry = from_lane(carry, threadIdx.x | (group.size - 1));
        }
    }
    if (!STORES_PREFIXES && group.lane == 0 && !group.is_spare)
        store(args, group.line, group.chunk, carry);
}

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    if (SCANS)
        scan(args, LaneGroup(args));
    else
        reduce(args, LaneGroup(args));
}
