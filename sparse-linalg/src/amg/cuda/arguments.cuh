// The arguments of all steps of the set-up. A step uses a few, and the others are null.
//
// Parameters: the THRESHOLDS below, which tuning.rs explains.

constexpr f64 NOISE = THRESHOLDS[0], DOMINANCE = THRESHOLDS[1];
constexpr f64 STRENGTH_TO_THE_FOURTH = THRESHOLDS[2], DEPENDENCE = THRESHOLDS[3];

using Wide = Complex<f64>;

struct Arguments {
    // The pattern whose `rows` have a thread each, and its values or the near-null vectors.
    Rows a;
    const Scalar* values;
    // These four are explained in steps.rs.
    Scalar* inverse;
    f64 *sizes, *coarse_sizes;
    f32 *weights, *largest;
    // For each node: its root plus 1, or 0 while it is free; its key in the contest for the roots;
    // and the best key near it, or at the end its root plus 1.
    u32 *roots, *keys, *best;
    // The number of the aggregate of each root.
    u64* numbers;
    // The arrays of a result.
    u64* starts;
    u32* columns;
    Scalar* result;
    Scalar* triangles;
    // What the host reads afterwards. They start as zeros.
    u64* findings;
    f64 omega;
    // The unknowns of a node, and the near-null vectors.
    u32 block_size, width;
    u64 rows;

    // Visits the number and the column of each entry of a row.
    template <typename Visit>
    INLINE void for_each(u32 row, const Visit& visit) const {
        const u64 end = a.starts[row + 1];
#pragma unroll 4
        for (u64 entry = a.starts[row]; entry < end; ++entry) visit(entry, a.columns[entry]);
    }
};

INLINE Wide wide(Scalar value) {
    return {real_part(value), imaginary_part(value)};
}
