// The steps of transposition, addition, scaling and stacking, with a thread for each entry.
//
// Parameters: the enum Step, and the STEP among it.

struct Arguments {
    Complex64 alpha, beta;
    // In a transposition, b is the result.
    Rows a, b;
    const Scalar* a_values;
    const Scalar* b_values;
    // For each column of a in a transposition. In an addition, for each entry of b: 1 if a lacks
    // it, and after the scan the number of such entries before it.
    u64* counts;
    u64* starts;
    u32* columns;
    Scalar* values;
    u64 first_entry, rows, count;
};

// Where an entry of one matrix would be in the other.
struct Match {
    u32 column;
    u64 entry;
    bool is_stored;
};

INLINE Match match(Rows own, u64 entry, Rows other, u32 rows) {
    const u32 row = own.row_of(entry, rows), column = own.columns[entry];
    const u64 found = other.find(row, column);
    return {column, found, found < other.starts[row + 1] && other.columns[found] == column};
}

// Writes the start of one row of the sum, one entry of a, and one entry that only b has.
INLINE void merge(const Arguments& args, u64 at) {
    const Scalar alpha = nearest(args.alpha), beta = nearest(args.beta);
    if (at <= args.rows) args.starts[at] = args.a.starts[at] + args.counts[args.b.starts[at]];
    if (at < args.a.starts[args.rows]) {
        const Match in_b = match(args.a, at, args.b, args.rows);
        const u64 place = at + args.counts[in_b.entry];
        const Scalar own = alpha * args.a_values[at];
        args.columns[place] = in_b.column;
        args.values[place] = in_b.is_stored ? own + beta * args.b_values[in_b.entry] : own;
    }
    if (at < args.b.starts[args.rows] && args.counts[at + 1] > args.counts[at]) {
        const Match in_a = match(args.b, at, args.a, args.rows);
        const u64 place = in_a.entry + args.counts[at];
        args.columns[place] = in_a.column;
        args.values[place] = beta * args.b_values[at];
    }
}

KERNEL(const Arguments args) {
    const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= args.count) return;
    if (STEP == COUNT_COLUMNS) {
        atomicAdd(args.counts + args.a.columns[at], u64(1));
    } else if (STEP == SCATTER_ROWS) {
        const u64 place = atomicAdd(args.counts + args.a.columns[at], u64(1));
        args.columns[place] = args.a.row_of(at, args.rows);
    } else if (STEP == PLACE_VALUES || STEP == PLACE_CONJUGATES) {
        const u64 place = args.b.find(args.a.columns[at], args.a.row_of(at, args.rows));
        args.values[place] = conjugate_if < STEP == PLACE_CONJUGATES > (args.a_values[at]);
    } else if (STEP == MARK_NEW) {
        args.counts[at] = !match(args.b, at, args.a, args.rows).is_stored;
    } else if (STEP == MERGE) {
        merge(args, at);
    } else if (STEP == SCALE) {
        args.values[at] = nearest(args.alpha) * args.values[at];
    } else if (STEP == MOVE_STARTS) {
        args.starts[at] = args.first_entry + args.a.starts[at];
    }
}
