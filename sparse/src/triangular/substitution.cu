// Synchronisation-free substitution. Warps take slices by ticket, and poll for the unknowns that
// they need. A lower ticket belongs to a warp that runs already, so none waits for ever.
//
// An unknown is its own flag. It is published with all bits flipped in memory that starts as zeros,
// so one store and one load are all that lies between two levels.
//
// Parameters: the unsigned Word of a Real, the entries of a ROUND, and the TERMS_PER_RUN that a
// thread adds in their own type.

constexpr int PARTS = IS_COMPLEX ? 2 : 1;

struct Task {
    u64 first_entry;
    u32 first_row, rows, lanes, needs;
};

struct Arguments {
    const Task* tasks;
    const u32* order;
    const u32* lens;
    const Scalar* reciprocals;
    // Null if all are 1.
    const Scalar* scales;
    // Places in the order.
    const u32* columns;
    const Scalar* values;
    // The right-hand side, which may be the same array as x.
    const Scalar* b;
    Scalar* x;
    // The parts of the unknown at each place in the order.
    volatile Word* published;
    u32* tickets;
    u64 count;
};

INLINE void publish(volatile Word* to, Scalar value) {
    const Real parts[] = {real_part(value), imaginary_part(value)};
    // The one NaN whose bits are all set becomes another.
#pragma unroll
    for (int part = 0; part < PARTS; ++part)
        to[part] = larger(Word(~bit_cast<Word>(parts[part])), Word(1));
}

// Adds a round of every `stride`-th entry from `first` up to `end`.
INLINE Scalar add_round(const Arguments& args, u64 first, u64 end, u32 stride, Scalar sum) {
    Scalar values[ROUND];
    u32 columns[ROUND];
    Word words[ROUND][PARTS];
#pragma unroll
    for (int i = 0; i < ROUND; ++i) {
        const bool is_entry = first + i * stride < end;
        columns[i] = is_entry ? load_once(args.columns + first + i * stride) : 0;
        values[i] = is_entry ? load_once(args.values + first + i * stride) : Scalar{};
#pragma unroll
        for (Word& word : words[i]) word = is_entry ? 0 : ~Word(0);
    }
    for (bool is_missing = true; is_missing;) {
#pragma unroll
        for (int i = 0; i < ROUND * PARTS; ++i) {
            Word& word = words[i / PARTS][i % PARTS];
            if (word == 0) word = args.published[u64(columns[i / PARTS]) * PARTS + i % PARTS];
        }
        is_missing = false;
#pragma unroll
        for (int i = 0; i < ROUND * PARTS; ++i) is_missing |= words[i / PARTS][i % PARTS] == 0;
#ifndef __CUDA_ARCH__
        if (is_missing) emulator::poll();
#endif
    }
#pragma unroll
    for (int i = 0; i < ROUND; ++i) {
        const Scalar unknown =
            scalar(bit_cast<Real>(Word(~words[i][0])), bit_cast<Real>(Word(~words[i][PARTS - 1])));
        sum = multiply_add(values[i], unknown, sum);
    }
    return sum;
}

INLINE Scalar sum_in_runs(const Arguments& args, u64 first, u64 end, u32 stride) {
    Scalar sum = {};
    Wide total = {0, 0};
    u32 rounds = 0;
    for (; first < end; first += ROUND * stride) {
        sum = add_round(args, first, end, stride, sum);
        if (++rounds % (TERMS_PER_RUN / ROUND) > 0) continue;
        add_wide(total, sum);
        sum = {};
    }
    return rounds < TERMS_PER_RUN / ROUND ? sum : nearest(total) + sum;
}

KERNEL(const Arguments args) {
    const u32 lane = threadIdx.x % WARP;
    for (;;) {
        const u32 ticket = shuffle(lane == 0 ? atomicAdd(args.tickets, 1u) : 0, 0);
        if (ticket >= args.count) return;
        const Task task = args.tasks[ticket];
        const u32 place = lane >> (__ffs(task.lanes) - 1), rank = lane & (task.lanes - 1);
        const u32 at = task.first_row + smaller(place, task.rows - 1);
        const u32 len = place < task.rows ? args.lens[at] : 0, row = args.order[at];
        u32 end = len;
        for (u32 distance = task.lanes; distance < WARP; distance *= 2) {
            const u32 earlier = shuffle(end, (lane - distance) % WARP);
            end += lane >= distance ? earlier : 0;
        }
        const Scalar own = args.scales ? args.b[row] * args.scales[at] : args.b[row];
        const Scalar reciprocal = args.reciprocals[at];

        const u64 last = task.first_entry + end;
        Scalar known = sum_in_runs(args, last - len + rank, last, task.lanes);
        __syncwarp();
        known = warp_sum_descending(known, 1, task.lanes);
        if (place < task.rows && rank == 0) {
            const Scalar unknown = (own - known) * reciprocal;
            publish(args.published + u64(at) * PARTS, unknown);
            args.x[row] = unknown;
        }
    }
}
