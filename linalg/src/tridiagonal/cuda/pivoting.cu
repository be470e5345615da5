// Gaussian elimination with scaled rows and partial pivoting, as cpu/pivoting.rs describes it. Each
// thread takes the PENDING systems in turn, or with TAKES_ALL every system.
//
// Parameters: whether the systems are PERIODIC.

constexpr int BELOW = PERIODIC ? 2 : 1, WIDTH = 2 * BELOW + 1;

struct Arguments {
    Systems systems;
    u64 takes_all;
    // The rows of U, each with its b and its probe. The threads that work have neighbouring values.
    Scalar* factors;
    u64 threads;
};

// The entries of a row in the WIDTH columns from the current one on.
struct Row {
    Scalar entries[WIDTH]{};
    // A bound on the error of each entry, in rounding errors.
    Real errors[WIDTH]{};
    Scalar b{}, probe{};

    // Eliminates the first entry, and moves on to the next column.
    INLINE Row minus_multiple_of(const Row& pivot) const {
        const Scalar factor = divide(entries[0], pivot.entries[0]);
        const Real size = size_of(factor);
        const Real factor_error = (errors[0] + size * pivot.errors[0]) / size_of(pivot.entries[0]);
        Row row;
#pragma unroll
        for (int i = 1; i < WIDTH; ++i) {
            row.entries[i - 1] = entries[i] - factor * pivot.entries[i];
            row.errors[i - 1] =
                errors[i] + size * pivot.errors[i] + factor_error * size_of(pivot.entries[i]);
        }
        row.b = b - factor * pivot.b, row.probe = probe - factor * pivot.probe;
        return row;
    }
};

struct Elimination {
    System system;
    u64 n;
    Scalar* factors;
    u64 threads;
    // The power of two that b is multiplied by.
    Real shrink = 1;
    bool is_finite = true, is_safe = true, is_singular = false, has_lost_pivot = false;

    INLINE Scalar& factor(u64 position, int i) const {
        return factors[(position * (WIDTH + 2) + i) * threads];
    }

    // The index of the row or the unknown that has this position in the band, and the reverse.
    INLINE u64 index_of(u64 position) const {
        return !PERIODIC ? position : position % 2 ? n - 1 - position / 2 : position / 2;
    }
    INLINE u64 position_of(u64 index) const {
        return PERIODIC ? smaller(2 * index, 2 * (n - index) - 1) : index;
    }

    // The scaled row at `position`, from `column` on.
    INLINE Row read(u64 position, u64 column) {
        Row row;
        if (position >= n) return row;
        const u64 index = index_of(position);
        const u64 indices[] = {index > 0 ? index - 1 : n - 1, index, index + 1 < n ? index + 1 : 0};
        const Scalar terms[] = {PERIODIC || index > 0 ? system.at(LOWER, index) : Scalar{},
                                system.at(DIAGONAL, index),
                                PERIODIC || index + 1 < n ? system.at(UPPER, index) : Scalar{}};
        Real largest = 0;
#pragma unroll
        for (const Scalar term : terms) {
            is_finite &= size_of(term) * 0 == 0;
            largest = larger(largest, size_of(term));
        }
        const Scale scale = Scale::normalizing(is_finite ? largest : 0);
#pragma unroll
        for (int i = 0; i < 3 * WIDTH; ++i) {
            const int at = i % WIDTH;
            if (position_of(indices[i / WIDTH]) != column + at) continue;
            const Scalar entry = scale.times(terms[i / WIDTH]);
            row.entries[at] = row.entries[at] + entry, row.errors[at] += size_of(entry);
        }
        row.b = scale.times(system.at(B, index) * shrink);
        return row;
    }

    INLINE void eliminate() {
        Row window[BELOW + 1];
#pragma unroll
        for (int i = 0; i < BELOW; ++i) window[i] = read(i, 0);
#pragma unroll 1
        for (u64 column = 0; column < n && is_finite && !is_singular; ++column) {
            window[BELOW] = read(column + BELOW, column);
            Row pivot = window[0];
#pragma unroll
            for (int i = 1; i <= BELOW; ++i) {
                const Row other = window[i];
                if (size_of(other.entries[0]) > size_of(pivot.entries[0]))
                    window[i] = pivot, pivot = other;
            }
            const Real size = size_of(pivot.entries[0]);
            is_singular = is_finite && size == 0;
            has_lost_pivot |= !(pivot.errors[0] < SINGULAR_GROWTH * size);
            is_safe &= size_of(pivot.b) < LARGEST_B;
            pivot.probe = pivot.probe + scalar(real_part(pivot.probe) < 0 ? -1 : 1);
#pragma unroll
            for (int i = 1; i <= BELOW; ++i) window[i - 1] = window[i].minus_multiple_of(pivot);
#pragma unroll
            for (int i = 0; i < WIDTH; ++i) factor(column, i) = pivot.entries[i];
            factor(column, WIDTH) = pivot.b, factor(column, WIDTH + 1) = pivot.probe;
        }
    }

    // Solves U for the right-hand side in entry `side` of each row, and passes on each unknown.
    template <typename Found>
    INLINE void substitute(int side, const Found& found) const {
        Scalar known[WIDTH]{};
#pragma unroll 1
        for (u64 position = n; position-- > 0;) {
            Scalar sum = factor(position, side);
#pragma unroll
            for (int i = WIDTH - 1; i > 0; --i)
                sum = sum - factor(position, i) * (known[i] = known[i - 1]);
            found(position, known[0] = divide(sum, factor(position, 0)));
        }
    }

    INLINE void solve() {
#pragma unroll 1
        for (;; shrink = SHRINK) {
            eliminate();
            if (is_safe || shrink != 1) break;
        }
        if (is_finite && !is_singular && has_lost_pivot)
            substitute(WIDTH + 1,
                       [&](u64, Scalar x) { is_singular |= !(size_of(x) < SINGULAR_GROWTH); });
        if (is_finite && !is_singular) {
            substitute(WIDTH, [&](u64 position, Scalar x) {
                system.at(X, index_of(position)) = x * (1 / shrink);
            });
        } else {
            for (u64 index = 0; index < n; ++index) system.at(X, index) = not_a_number();
        }
        system.status() = is_singular ? SINGULAR : SOLVED;
    }
};

KERNEL(const Arguments args) {
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (thread >= args.threads) return;
#pragma unroll 1
    for (u64 number = thread; number < args.systems.count; number += args.threads) {
        const System system(args.systems, number);
        if (args.takes_all || system.status() == PENDING)
            Elimination{system, args.systems.rows.len, args.factors + thread, args.threads}.solve();
    }
}
