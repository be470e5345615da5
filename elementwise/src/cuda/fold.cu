// Reductions and scans. A team of up to a warp takes one chunk of one line.
//
// Parameters: COMBINE, the list of calls that joins two states, and its IDENTITY;
// whether it SCANS, and then STORES_PREFIXES or only the last; whether it HAS_CARRIES and HAS_PINS,
// and the operands of the FIRST_CARRY and the FIRST_PIN; the LEVELS of a binary counter that can
// count a lane's rounds; CHECK, the list of calls that tests a sum, the CHECK_SIZE of its result or
// 0, and the operand of its FLAG.

INLINE State combine(State earlier, State later) {
    constexpr int COUNT = 1;
    const State states[] = {earlier, later};
    State results[COUNT];
    COMBINE
    return results[0];
}

// Raises the flag if an integer sum does not fit its type. All who do so store the same value.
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

// A team that has no chunk repeats the last one, since shuffles need the whole warp.
struct Team {
    int size, lane;
    bool is_spare;
    Point line;
    Index chunk, begin, end;

    INLINE explicit Team(const Arguments& args)
        : size(1 << args.team_bits), lane(threadIdx.x & (size - 1)) {
        const Index lines = Index(args.lines), teams = lines * Index(args.chunks);
        const Index own =
            Index(blockIdx.x) * (THREADS >> args.team_bits) + (threadIdx.x >> args.team_bits);
        const Index number = smaller<Index>(own, teams - 1);
        is_spare = own >= teams;
        line = args.start_of(number % lines);
        chunk = number / lines;
        begin = chunk * Index(args.chunk);
        end = smaller<Index>(begin + Index(args.chunk), Index(args.len));
    }

    // This lane's values of one round. Those beyond the chunk are the identity.
    INLINE void fetch(const Arguments& args, Index first, Point (&points)[ITEMS],
                      State (&values)[ITEMS]) const {
        evaluate(args, line, first, size, end, points, values);
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) {
            if (first + item * size >= end) values[item] = identity();
        }
    }
};

// Pairwise: a round's items, then the rounds as a binary counter carries, then the lanes.
INLINE void reduce(const Arguments& args, const Team& team) {
    State pending[LEVELS]{};
    int rounds = 0;
#pragma unroll 1
    for (Index first = team.begin + team.lane; first < team.end; first += team.size * ITEMS) {
        Point points[ITEMS];
        State values[ITEMS];
        team.fetch(args, first, points, values);
#pragma unroll
        for (int apart = 1; apart < ITEMS; apart *= 2) {
#pragma unroll
            for (int item = 0; item < ITEMS; item += 2 * apart)
                values[item] = combine(values[item], values[item + apart]);
        }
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
    for (int apart = 1; apart < team.size; apart *= 2)
        total = combine(total, from_lane(total, threadIdx.x ^ apart));
    if (team.lane == 0 && !team.is_spare) {
        store(args, team.line, team.chunk, total);
        check(args, total, total);
    }
}

// The state that the operands from `first` on have for a chunk of the team's line.
INLINE State of_chunk(const Arguments& args, const Team& team, int first, Index chunk) {
    State state;
#pragma unroll
    for (int i = 0; i < WORDS; ++i) {
        const int operand = first + i;
        const i64 at = args.offset(operand, team.line) + chunk * args.own_stride(operand);
        state.words[i] =
            WORD_SIZES[i] == 8 ? args.origin<u64>(operand)[at] : args.origin<u32>(operand)[at];
    }
    return state;
}

// Keeps `sum` on the side of the chunk's `end` on which its `own` part is of the chunk's `total`.
template <typename T>
INLINE u64 pinned(u64 sum, u64 own, u64 total, u64 end) {
    const T s = from_word<T>(sum), o = from_word<T>(own);
    const T t = from_word<T>(total), e = from_word<T>(end);
    return (s > e && o <= t) || (s < e && o >= t) ? end : sum;
}

// What turns the sums within a chunk into those of its line. plan/folds.rs explains the pins.
struct Ends {
    State start = identity(), total = identity(), end = identity();

    INLINE Ends(const Arguments& args, const Team& team) {
        if (HAS_CARRIES && team.chunk > 0)
            start = of_chunk(args, team, FIRST_CARRY, team.chunk - 1);
        if (HAS_PINS) {
            total = of_chunk(args, team, FIRST_PIN, team.chunk);
            end = of_chunk(args, team, FIRST_CARRY, team.chunk);
        }
    }

    INLINE State of_line(State own) const {
        if (!HAS_PINS) return own;
        State sum = combine(start, own);
#pragma unroll
        for (int i = 0; i < WORDS; ++i) {
            u64& word = sum.words[i];
            word = WORD_SIZES[i] == 8
                       ? pinned<f64>(word, own.words[i], total.words[i], end.words[i])
                       : pinned<f32>(word, own.words[i], total.words[i], end.words[i]);
        }
        return sum;
    }
};

// Sklansky's scan across the lanes: the upper half of each group adds the last sum of the lower.
INLINE void scan(const Arguments& args, const Team& team) {
    const Ends ends(args, team);
    State carry = HAS_PINS ? identity() : ends.start;
    const Index longest = Index(smaller(args.chunk, args.len));
#pragma unroll 1
    for (Index done = 0; done < longest; done += team.size * ITEMS) {
        const Index first = team.begin + done + team.lane;
        Point points[ITEMS];
        State values[ITEMS], sums[ITEMS];
        team.fetch(args, first, points, values);
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) sums[item] = values[item];
        for (int half = 1; half < team.size; half *= 2) {
#pragma unroll
            for (State& sum : sums) {
                const State before = from_lane(sum, (threadIdx.x & ~half) | (half - 1));
                if (team.lane & half) sum = combine(before, sum);
            }
        }
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) {
            carry = combine(carry, sums[item]);
            if (STORES_PREFIXES && first + item * team.size < team.end && !team.is_spare) {
                store(args, points[item], 0, ends.of_line(carry));
                check(args, carry, values[item]);
            }
            if (team.size > 1) carry = from_lane(carry, threadIdx.x | (team.size - 1));
        }
    }
    if (!STORES_PREFIXES && team.lane == 0 && !team.is_spare)
        store(args, team.line, team.chunk, carry);
}

KERNEL(const Arguments args) {
    if (SCANS)
        scan(args, Team(args));
    else
        reduce(args, Team(args));
}
