// The steps of scattering and counting.
//
// Parameters: the STEP; HOW values are combined; the unsigned Word of the output's size; RUN_LEN.

// COUNT adds each point to the output. COUNT_IN_SHARED first counts a block's points by itself.
INLINE void count(const Arguments& args) {
    const Key rows = args.rows.len;
    const auto add = [&](Key row, Word count) {
        atomicAdd(reinterpret_cast<Word*>(&args.at(row, 0)), count);
    };
    if (STEP == COUNT)
        return for_each_point(args, [&](Index, Key row) {
            if (row < rows) add(row, 1);
        });
    u32* const counts = shared_memory<u32>();
    for (u32 row = threadIdx.x; row < rows; row += THREADS) counts[row] = 0;
    __syncthreads();
    for_each_point(args, [&](Index, Key row) {
        if (row < rows) atomicAdd(counts + row, 1u);
    });
    __syncthreads();
    for (u32 row = threadIdx.x; row < rows; row += THREADS)
        if (counts[row] > 0) add(row, counts[row]);
}

// True if `value` replaces `old` as the minimum or the maximum. The one NaN wins, so the order of
// the points does not count.
INLINE bool replaces(Out old, Out value) {
    const Word bits = bit_cast<Word>(value), old_bits = bit_cast<Word>(old);
    if (old != old || value != value) return old == old;
    return HOW == MIN ? value < old || (value == old && bits > old_bits)
                      : value > old || (value == old && bits < old_bits);
}

// COMBINE has a thread for each value.
INLINE void combine(const Arguments& args) {
    const Index own = Index(blockIdx.x) * THREADS + threadIdx.x, width = args.width;
    if (own / width >= args.count) return;
    const Offsets<2> point = args.of_point(own / width), column = args.of_column(own % width);
    const Key row = row_of(args, args.places[point.of[0]]);
    if (row >= args.rows.len) return;
    const Out value = args.values[point.of[1] + column.of[1]];
    Word* const word = reinterpret_cast<Word*>(&args.at(row, column.of[0]));
    if (HOW == ADD) return void(atomicAdd(word, bit_cast<Word>(value)));
    const Word bits = value == value ? bit_cast<Word>(value) : ~Word(0) >> 1;
    // An exchange fails only if another has succeeded, and the word only ever moves one way.
    for (Word old = *static_cast<volatile Word*>(word); replaces(bit_cast<Out>(old), value);) {
        const Word seen = atomicCAS(word, old, bits);
        if (seen == old) return;
        old = seen;
    }
}

// A thread adds one column of a run of points that are sorted by their rows. The sum for the run's
// first row and that for its last may go on in other runs, so they are left to the next step, which
// is ADD_PARTIALS. In ADD_VALUES a term is the number of a point.
INLINE void add_run(const Arguments& args) {
    const Index own = Index(blockIdx.x) * THREADS + threadIdx.x, width = args.width,
                count = args.count;
    const Index run = own / width, number = own % width;
    if (run >= ceil_div(count, RUN_LEN)) return;
    const Index first = run * RUN_LEN, end = smaller<Index>(first + RUN_LEN, count);
    const Offsets<2> column = args.of_column(number);
    const auto term = [&](Index i) -> Out {
        if (STEP == ADD_PARTIALS)
            return static_cast<const Out*>(args.terms)[u64(i) * width + number];
        return args
            .values[args.of_point(static_cast<const i64*>(args.terms)[i]).of[1] + column.of[1]];
    };
    const auto pass_on = [&](int side, Key row, Out sum) {
        if (number == 0) args.next_keys[2 * run + side] = row;
        args.next_terms[u64(2 * run + side) * width + number] = sum;
    };
    const auto add = [&](Key row, Out sum) {
        if (row < args.rows.len) args.at(row, column.of[0]) += sum;
    };
    const bool is_alone = count <= RUN_LEN;
    const Key first_row = args.keys[first];
    Key row = first_row;
    Out sum = -Out(0);
#pragma unroll 1
    for (Index start = first; start < end; start += ITEMS) {
        Key rows[ITEMS];
        Out terms[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            const Index at = smaller<Index>(start + i, end - 1);
            rows[i] = args.keys[at], terms[i] = term(at);
        }
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            if (rows[i] != row) {
                row == first_row && !is_alone ? pass_on(0, row, sum) : add(row, sum);
                row = rows[i], sum = -Out(0);
            }
            if (start + i < end) sum += terms[i];
        }
    }
    if (is_alone) return add(row, sum);
    if (row == first_row) pass_on(0, row, -Out(0));
    pass_on(1, row, sum);
}

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    if constexpr (STEP == COUNT || STEP == COUNT_IN_SHARED)
        count(args);
    else if constexpr (STEP == COMBINE)
        combine(args);
    else if constexpr (STEP == LIST_ROWS)
        for_each_point(args, [&](Index point, Key row) { args.next_keys[point] = row; });
    else
        add_run(args);
}
