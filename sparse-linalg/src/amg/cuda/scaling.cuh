// The steps that measure a matrix against its diagonal.

// The real part of the diagonal entry, and the sum of |re| + |im| over the whole row.
struct RowSums {
    f64 diagonal = 0, sum = 0;

    INLINE RowSums(const Arguments& args, u32 row) {
        args.for_each(row, [&](u64 entry, u32 column) {
            const Wide value = wide(args.values[entry]);
            diagonal = column == row ? value.re : diagonal;
            sum += fabs(value.re) + fabs(value.im);
        });
    }
};

// A pseudo-random sign for each row, with which the estimate of the largest eigenvalue starts.
INLINE f64 start_sign(u32 row) {
    const u32 mixed = row * 0x9e3779b9;
    return (mixed ^ mixed >> 15) * 0x85ebca6b >> 31 == 0 ? 1 : -1;
}

// The findings are the bits of Gershgorin's bound, and the rows from the first bad one on.
template <bool IS_FINEST>
INLINE void pivots(const Arguments& args, u32 row) {
    const RowSums own(args, row);
    const f64 size = IS_FINEST ? own.diagonal : args.sizes[row];
    const f64 pivot = own.diagonal > NOISE * size ? own.diagonal : size;
    const f64 ratio = own.sum == 0 ? 0 : own.sum / pivot;
    const Real inverse = pivot > 0 ? 1 / pivot : 0;
    if (IS_FINEST) args.sizes[row] = size;
    args.inverse[row] = scalar(inverse);
    args.result[row] = scalar(start_sign(row) * sqrt(pivot));
    if (!(pivot >= 0 && 0 * inverse == 0 && 0 * ratio == 0))
        atomicMax(args.findings + 1, u64(args.rows - row));
    else if (bit_cast<u64>(ratio) > *static_cast<volatile u64*>(args.findings))
        atomicMax(args.findings, bit_cast<u64>(ratio));
}

INLINE void coarse_sizes(const Arguments& args, u32 row) {
    f64 sum = 0;
    args.for_each(row, [&](u64 entry, u32 column) {
        sum += norm_sqr(args.values[entry]) * args.sizes[column];
    });
    args.coarse_sizes[row] = sum;
}

INLINE void weights(const Arguments& args, u32 row) {
    const RowSums sums(args, row);
    const f64 inverse = real_part(args.inverse[row]);
    const f64 own = (sums.sum - fabs(sums.diagonal)) * inverse > DOMINANCE ? inverse : 0;
    args.for_each(row, [&](u64 entry, u32 column) {
        const Wide value = wide(args.values[entry]);
        const Wide left = value * own, right = value * f64(real_part(args.inverse[column]));
        args.weights[entry] = left.re * right.re + left.im * right.im;
    });
}

INLINE void jacobi(const Arguments& args, u32 row) {
    const Real inverse = real_part(args.inverse[row]);
    args.for_each(row, [&](u64 entry, u32 column) {
        args.result[entry] =
            scalar(column == row) - args.values[entry] * inverse * Real(args.omega);
    });
}

INLINE void largest(const Arguments& args, u32 row) {
    f32 most = 0;
    args.for_each(row, [&](u64 entry, u32 column) {
        most = larger(most, column == row ? 0 : args.weights[entry]);
    });
    args.largest[row] = most;
}

INLINE void neighbours(const Arguments& args, u32 row) {
    const f64 own = STRENGTH_TO_THE_FOURTH * args.largest[row];
    args.for_each(row, [&](u64 entry, u32 column) {
        const f64 least = own * args.largest[column], weight = args.weights[entry];
        args.columns[entry] = least > 0 && weight * weight >= least ? column : row;
    });
}
