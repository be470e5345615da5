// The arrays of y = alpha A x + beta y, for a vector or for a row-major block of columns.
//
// A row of the matrix belongs to LANES neighbouring threads, each with WIDTH columns. Where a block
// has more columns than those, neighbouring blocks of the grid share them out.
//
// Parameters: the Stored type of an entry, whether it CONJUGATES, LANES and WIDTH.

constexpr bool IS_VECTOR = LANES * WIDTH == 1;

// A thread's share of a row of x or y.
using Columns = Vector<Scalar, WIDTH>;

// A narrow entry is stored divided by `scale`.
template <typename T>
INLINE Real to_scalar(T entry, Real scale) {
    return sizeof(T) < sizeof(Real) ? widened(entry) * scale : widened(entry);
}

template <typename T>
INLINE Complex<Real> to_scalar(Complex<T> entry, Real scale) {
    const Real im = to_scalar(entry.im, scale);
    return {to_scalar(entry.re, scale), CONJUGATES ? -im : im};
}

// Adds up the sums of all threads of the warp that have the same columns.
INLINE Columns sum_of_warp(Columns sums) {
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) sums.at[i] = warp_sum_descending(sums.at[i], LANES);
    return sums;
}

struct Operands {
    Complex64 alpha, beta;
    f64 scale;
    const Stored* values;
    const Scalar* x;
    // The array that 32-bit columns index: x, or a copy of it in the order of use.
    const Scalar* wide_x;
    Scalar* y;
    Scalar* pieces;
    u32 rows, width;

    // The number of groups of LANES * WIDTH columns.
    INLINE u32 groups() const { return IS_VECTOR ? 1 : ceil_div(width, LANES * WIDTH); }

    // The number of this block and this thread, among those that have the same group of columns.
    INLINE u32 block() const { return blockIdx.x / groups(); }
    INLINE u64 thread() const { return u64(block()) * THREADS + threadIdx.x; }

    INLINE u32 group() const { return blockIdx.x % groups(); }
    INLINE u32 column() const { return (group() * LANES + threadIdx.x % LANES) * WIDTH; }

    // Reads this thread's columns of a row. A thread beyond the last column reads that one, and
    // writes nothing.
    INLINE Columns read(const Scalar* array, u32 row) const {
        const u64 at = IS_VECTOR ? row : u64(row) * width + smaller(column(), width - WIDTH);
        return *reinterpret_cast<const Columns*>(array + at);
    }

    INLINE void write(Scalar* array, u32 row, Columns values) const {
        if (!IS_VECTOR && column() >= width) return;
        *reinterpret_cast<Columns*>(array + (IS_VECTOR ? row : u64(row) * width + column())) =
            values;
    }

    INLINE void accumulate(Columns& sums, Stored entry, Columns terms) const {
        const Scalar value = to_scalar(entry, Real(scale));
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) sums.at[i] = multiply_add(value, terms.at[i], sums.at[i]);
    }

    // Sets a row of y to alpha sums + beta y.
    INLINE void finish(u32 row, Columns sums) const {
        const bool reads_y = beta.re != 0 || beta.im != 0;
        const Columns old = reads_y ? read(y, row) : Columns{};
#pragma unroll
        for (int i = 0; i < WIDTH; ++i)
            sums.at[i] = multiply_add(nearest(beta), old.at[i], nearest(alpha) * sums.at[i]);
        write(y, row, sums);
    }
};
