// Reduces rows. A team takes one `part` of a row, which has so many `parts`.
//
// Several parts go to the `table`, and a second launch that is FINISHING joins them. If rows lie
// side by side, so do the teams' threads (ACROSS). If `offset` is not 0, the exponents of an
// equilibration follow a determinant's pivots.
//
// Parameters: the Second element type, of x; the entries in one access (WIDTH); ACROSS; FINISHING.

constexpr int OUT = 0, A = 1, X = 2, TEAMS = THREADS / TEAM;
constexpr bool READS_X = REDUCTION == DOT || REDUCTION >= DETERMINANT;
// The accesses that a thread has under way.
constexpr int IN_FLIGHT = READS_X && !ACROSS ? 4 : 8;

template <typename T>
INLINE T conjugate_x(T value) {
    constexpr bool CONJUGATE = CONJUGATES[X];
    return CONJUGATE ? conjugate(value) : value;
}

template <typename Product, typename Word>
INLINE void add_exponents(Product& product, const Word* pivot, u64 len) {
    product.exponent += i32(pivot[len]) + i32(pivot[2 * len]);
}

// A member's share of the columns from `first` to `end`.
INLINE Partial reduce_columns(const Arguments& args, Index row, u32 member, u64 first, u64 end) {
    const In* const a = args.entry<In, A>(row);
    const Second* const x = args.entry<Second, X>(row);
    const i64 a_stride = WIDTH > 1 ? 1 : args.strides[A].column,
              x_stride = WIDTH > 1 ? 1 : args.strides[X].column;
    Partial partial;
    const auto add = [&](In from_a, Second from_x, u64 column) {
        partial.add(conjugate_if<CONJUGATES[A]>(from_a), conjugate_x(from_x), column, args.k);
        if constexpr (REDUCTION >= DETERMINANT) {
            if (args.offset != 0) add_exponents(partial, x + column, args.k);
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
            if (READS_X)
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
            if (at < end) add(a[at * a_stride], READS_X ? x[at * x_stride] : Second{}, at);
        }
    }
    return partial;
}

KERNEL(const Arguments args) {
    const u32 member = ACROSS ? threadIdx.x / TEAMS : threadIdx.x % TEAM;
    const u32 parts = FINISHING ? 1 : args.parts, part = blockIdx.x % parts;
    const Index wanted =
        Index(blockIdx.x / parts) * TEAMS + (ACROSS ? threadIdx.x % TEAMS : threadIdx.x / TEAM);
    const Index row = smaller<Index>(wanted, args.count - 1);
    Partial* const table = static_cast<Partial*>(args.table) + row * args.parts;

    Partial partial;
    if constexpr (FINISHING) {
        for (u32 i = member; i < args.parts; i += TEAM) partial.join(table[i]);
    } else {
        partial = reduce_columns(args, row, member, part * args.part,
                                 smaller(args.k, (part + 1) * args.part));
    }

    if constexpr (ACROSS) {
        Partial* const partials = shared_memory<Partial>();
        partials[threadIdx.x] = partial;
        __syncthreads();
        for (int other = 1; other < TEAM && member == 0; ++other)
            partial.join(partials[threadIdx.x + other * TEAMS]);
    } else {
        Team<32> team{shared_memory<void>()};
        partial = team.all(partial, [](Partial a, Partial b) { return a.join(b), a; });
    }
    if (member != 0 || row != wanted) return;
    if (parts > 1)
        table[part] = partial;
    else
        partial.write(args, args.entry<Out, OUT>(row), args.batch.offsets<DEPTH>(row).of[X]);
}
