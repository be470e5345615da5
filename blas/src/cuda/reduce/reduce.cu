// Reduces rows: dot, gemv, norms, iamax and determinants. A team of threads takes one segment of a
// row. If a row has several, its last block joins their results, or else a second launch that is
// FINISHING.
//
// Parameters: TEAM; the Second element type, which is that of x or of the pivots; the entries in
// one access (WIDTH); whether the rows lie side by side, so that the teams' threads do too
// (ACROSS); FINISHING.

struct Arguments {
    Task task;
    Blend blend;
    // The columns of a segment, and the segments of a row.
    u64 segment_len, segments;
    // The result of each segment, if a row has several.
    Partial* partials;
    // The blocks of each row that have ended, or null if a second launch joins the segments.
    u32* counters;
};

// The slot of the row that is read beside a.
constexpr int SECOND = IS_DETERMINANT ? PIVOTS : X;
constexpr int TEAMS = THREADS / TEAM;
constexpr bool READS_SECOND = REDUCTION == DOT || IS_DETERMINANT;
// The accesses that a thread has under way.
constexpr int IN_FLIGHT = READS_SECOND && !ACROSS ? 4 : 8;

template <typename T>
INLINE T conjugate_x(T value) {
    constexpr bool CONJUGATE = CONJUGATES[X];
    return CONJUGATE ? conjugate(value) : value;
}

// Undoes the equilibration of one row and one column of a determinant's matrix.
template <typename Product>
INLINE void add_exponents(Product& product, const Task& task, Index matrix, u64 index) {
    product.exponent += *task.entry<i32, EXPONENTS>(matrix, 0, index) +
                        *task.entry<i32, EXPONENTS>(matrix, 1, index);
}

// A member's share of the columns from `first` to `end`.
INLINE Partial reduce_columns(const Task& task, Index row, u32 member, u64 first, u64 end) {
    const In* const a = task.entry<In, A>(row);
    const Second* const x = READS_SECOND ? task.entry<Second, SECOND>(row) : nullptr;
    const i64 a_stride = WIDTH > 1 ? 1 : task.strides(A).column,
              x_stride = WIDTH > 1 ? 1 : task.strides(SECOND).column;
    Partial partial;
    const auto add = [&](In from_a, Second from_x, u64 column) {
        partial.add(conjugate_if<CONJUGATES[A]>(from_a), conjugate_x(from_x), column,
                    task.columns(A));
        if constexpr (IS_DETERMINANT) {
            if (task.has(EXPONENTS)) add_exponents(partial, task, row, column);
        }
    };
    constexpr u64 STEP = TEAM * WIDTH;
    u64 column = first + member * WIDTH;
    for (; column + (IN_FLIGHT - 1) * STEP + WIDTH <= end; column += IN_FLIGHT * STEP) {
        Vector<In, WIDTH> from_a[IN_FLIGHT];
        Vector<Second, WIDTH> from_x[IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; ++i) {
            const i64 at = column + i * STEP;
            from_a[i] = *reinterpret_cast<const Vector<In, WIDTH>*>(a + at * a_stride);
            if (READS_SECOND)
                from_x[i] = *reinterpret_cast<const Vector<Second, WIDTH>*>(x + at * x_stride);
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * WIDTH; ++i)
            add(from_a[i / WIDTH].at[i % WIDTH], from_x[i / WIDTH].at[i % WIDTH],
                column + i / WIDTH * STEP + i % WIDTH);
    }
    for (; column < end; column += STEP) {
#pragma unroll
        for (i64 at = column, i = 0; i < WIDTH; ++i, ++at) {
            if (at < end) add(a[at * a_stride], READS_SECOND ? x[at * x_stride] : Second{}, at);
        }
    }
    return partial;
}

// A member's share of the segments of a row.
INLINE Partial join_segments(const Partial* of_row, u32 segments, u32 member) {
    Partial partial;
#pragma unroll 4
    for (u32 i = member; i < segments; i += TEAM) partial.join(of_row[i]);
    return partial;
}

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const u32 member = ACROSS ? threadIdx.x / TEAMS : threadIdx.x % TEAM;
    const u32 segments = FINISHING ? 1 : args.segments, segment = blockIdx.x % segments;
    const Index wanted =
        Index(blockIdx.x / segments) * TEAMS + (ACROSS ? threadIdx.x % TEAMS : threadIdx.x / TEAM);
    const Index row = smaller<Index>(wanted, task.count - 1);
    Partial* const of_row = args.partials + row * args.segments;
    wait_for_previous_kernel();

    Partial partial;
    if constexpr (FINISHING) {
        partial = join_segments(of_row, args.segments, member);
    } else {
        partial = reduce_columns(task, row, member, segment * args.segment_len,
                                 smaller(task.columns(A), (segment + 1) * args.segment_len));
    }

    if constexpr (ACROSS) {
        Partial* const partials = shared_memory<Partial>();
        partials[threadIdx.x] = partial;
        __syncthreads();
        for (int other = 1; other < TEAM && member == 0; ++other)
            partial.join(partials[threadIdx.x + other * TEAMS]);
    } else {
        ThreadGroup<TEAM, 32> team{shared_memory<void>()};
        const auto joined = [](Partial a, Partial b) { return a.join(b), a; };
        partial = team.all_reduce(partial, joined);
        if (TEAMS == 1 && !FINISHING && args.counters) {
            if (member == 0) of_row[segment] = partial;
            bool& verdict = shared_memory<bool>()[2 * team.WARPS * 32];
            if (!is_last_block(args.counters + row, segments, verdict)) return;
            partial = team.all_reduce(join_segments(of_row, segments, member), joined);
        }
    }
    if (member != 0 || row != wanted) return;
    if (segments > 1 && !args.counters)
        of_row[segment] = partial;
    else
        partial.write(args.blend, task.entry<Out, OUT>(row), task.offset(DIAGONAL, row));
}
