// Reductions and scans. A team of up to a warp takes one chunk of one line.
//
// Parameters: COMBINE, the list of calls that joins two states, and its IDENTITY; whether it SCANS,
// whether it then HAS_CARRIES, and the operand of the FIRST_CARRY; the LEVELS of a binary counter
// that can count a lane's rounds.

INLINE State combine(State earlier, State later) {
    constexpr int COUNT = 1;
    const State states[] = {earlier, later};
    State results[COUNT];
    COMBINE
    return results[0];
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
    if (team.lane == 0 && !team.is_spare) store(args, team.line, team.chunk, total);
}

INLINE State carry_into(const Arguments& args, const Team& team) {
    State carry = identity();
    if (!HAS_CARRIES || team.chunk == 0) return carry;
#pragma unroll
    for (int i = 0; i < WORDS; ++i) {
        const int operand = FIRST_CARRY + i;
        const i64 at =
            args.offset(operand, team.line) + (team.chunk - 1) * args.own_stride(operand);
        carry.words[i] =
            WORD_SIZES[i] == 8 ? args.origin<u64>(operand)[at] : args.origin<u32>(operand)[at];
    }
    return carry;
}

INLINE void scan(const Arguments& args, const Team& team) {
    State carry = carry_into(args, team);
    const Index longest = Index(smaller(args.chunk, args.len));
#pragma unroll 1
    for (Index done = 0; done < longest; done += team.size * ITEMS) {
        const Index first = team.begin + done + team.lane;
        Point points[ITEMS];
        State sums[ITEMS];
        team.fetch(args, first, points, sums);
        for (int apart = 1; apart < team.size; apart *= 2) {
#pragma unroll
            for (State& sum : sums) {
                const State before = from_lane(sum, threadIdx.x - apart);
                if (team.lane >= apart) sum = combine(before, sum);
            }
        }
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) {
            carry = combine(carry, sums[item]);
            if (first + item * team.size < team.end && !team.is_spare)
                store(args, points[item], 0, carry);
            if (team.size > 1) carry = from_lane(carry, threadIdx.x | (team.size - 1));
        }
    }
}

KERNEL(const Arguments args) {
    if (SCANS)
        scan(args, Team(args));
    else
        reduce(args, Team(args));
}
