// The right-looking LU factorisation with complete pivoting, as in LAPACK's getc2. A block takes
// one dense row-major matrix, and each step searches the entries that it updates.
//
// Parameters: the status of a matrix that is SWAMPED; the CANCELLATION.

struct Arguments {
    Task task;
    f64 tolerance, least_normal;
    u64 truncates;
};

// What a search of the trailing matrix has found.
struct Search {
    // The first largest entry, and its index in the whole matrix.
    Real largest = 0;
    u64 place = 0;
    Real largest_term = 0;

    // A NaN is never the largest, since no two threads would agree on it.
    static INLINE Search of(Scalar value, u64 place, Real term) {
        return {l1_norm(value) > 0 ? l1_norm(value) : 0, place, term > 0 ? term : 0};
    }

    static INLINE Search join(Search a, Search b) {
        const bool takes_b = b.largest > a.largest || (b.largest == a.largest && b.place < a.place);
        return {takes_b ? b.largest : a.largest, takes_b ? b.place : a.place,
                larger(a.largest_term, b.largest_term)};
    }
};

KERNEL(const Arguments args) {
    const Task& task = args.task;
    ThreadGroup<THREADS, 32> block{shared_memory<void>()};
    const u64 m = task.rows(A), n = task.columns(A);
    Scalar* const a = task.entry<Scalar, A>(blockIdx.x);
    Real* const terms = reinterpret_cast<Real*>(task.entry<Scalar, TERMS>(blockIdx.x));
    // Exchanges two rows or two columns, whose `count` entries are `stride` apart.
    const auto exchange = [&](u64 first, u64 other, u64 count, u64 stride) {
        for (u64 at = threadIdx.x * stride; at < count * stride; at += THREADS * stride) {
            const Scalar value = a[first + at];
            const Real term = terms[first + at];
            a[first + at] = a[other + at];
            terms[first + at] = terms[other + at];
            a[other + at] = value;
            terms[other + at] = term;
        }
        __syncthreads();
    };

    Search search;
    for (u64 own = threadIdx.x; own < m * n; own += THREADS) {
        terms[own] = 0;
        search = Search::join(search, Search::of(a[own], own, 0));
    }
    // Each term starts at the product of the scales of its row and its column.
    if (args.truncates) {
        const Real largest =
            block.all_reduce(search.largest, [](Real a, Real b) { return larger(a, b); });
        __syncthreads();
        for (u64 i = threadIdx.x; i < m; i += THREADS) {
            Real row = 0;
            for (u64 j = 0; j < n; ++j) row = larger(row, l1_norm(a[i * n + j]));
            for (u64 j = 0; j < n; ++j) terms[i * n + j] = row;
        }
        __syncthreads();
        for (u64 j = threadIdx.x; j < n; j += THREADS) {
            Real column = 0;
            for (u64 own = j; own < m * n; own += n)
                if (terms[own] > 0) column = larger(column, l1_norm(a[own]) / terms[own]);
            for (u64 own = j; own < m * n; own += n)
                terms[own] = smaller(largest, CANCELLATION * terms[own] * column);
        }
    }
    for (u64 step = 0; step < n; ++step) {
        search = block.all_reduce(search, [](Search a, Search b) { return Search::join(a, b); });
        __syncthreads();
        const u64 row = larger(search.place / n, step), column = larger(search.place % n, step);
        if (threadIdx.x == 0) {
            *task.entry<u32, PIVOTS>(blockIdx.x, step, 0) = row;
            *task.entry<u32, PIVOTS>(blockIdx.x, step, 1) = column;
            u32& status = *task.entry<u32, STATUS>(blockIdx.x);
            if (args.truncates)
                status = (step == 0 ? 0 : status) + (search.largest > 0);
            else if (status == 0 && search.largest <= args.tolerance * search.largest_term)
                status = SWAMPED;
        }
        exchange(step * n, row * n, n, 1);
        exchange(step, column, m, n);

        const u64 pivot = step * n + step, height = m - step - 1, width = n - step - 1;
        // What the search has passed over is noise, and must not exceed the pivot.
        if (args.truncates) {
            for (u64 at = threadIdx.x; at <= height + width; at += THREADS) {
                Scalar& own = a[pivot + (at <= width ? at : (at - width) * n)];
                if (l1_norm(own) > search.largest) own = {};
            }
            __syncthreads();
        }
        const Divisor divide = Divisor::of(a[pivot]);
        for (u64 own = pivot + (1 + threadIdx.x) * n; own < m * n; own += THREADS * n) {
            const Real lost = l1_norm(a[own]) / args.tolerance / args.tolerance;
            a[own] = divide(a[own]);
            // The multiplier's own term is of no more use, so it passes something on to its row:
            // what its rounding error is relative to, or what it has lost.
            if (args.truncates && search.largest > 0)
                terms[own] = larger(terms[own], l1_norm(a[own]) * terms[pivot]) / search.largest;
            else
                terms[own] = l1_norm(a[own]) < args.least_normal ? lost : 0;
        }
        __syncthreads();

        search = {};
        // The most that rounding leaves of an entry that should be zero, as a fraction of its term.
        const Real noise =
            args.truncates ? args.tolerance * (2 + step * sqrt(f64(step)) / 4 + n / 2.0) : 0;
        for (u64 entry = threadIdx.x; entry < height * width; entry += THREADS) {
            const u64 down = (1 + entry / width) * n, above = pivot + 1 + entry % width;
            const Scalar factor = a[pivot + down];
            const Real beside = l1_norm(a[above]),
                       passed = terms[pivot + down] * (args.truncates ? beside : 1);
            const Real term = larger(larger(terms[above + down], passed),
                                     l1_norm(factor) * larger(beside, terms[above]));
            const Scalar value = a[above + down] - factor * a[above];
            a[above + down] = value;
            terms[above + down] = term;
            if (args.truncates && l1_norm(value) <= noise * term) continue;
            search = Search::join(search, Search::of(value, above + down, term));
        }
    }
    if (!args.truncates) return;
    __syncthreads();
    for (u64 own = threadIdx.x; own < n * n; own += THREADS) {
        const bool is_pivot = own % (n + 1) == 0, counts = is_pivot && l1_norm(a[own]) != 0;
        task.entry<Scalar, TERMS>(blockIdx.x)[own] = scalar(counts);
        if (is_pivot && !counts) a[own] = scalar(1);
    }
}
