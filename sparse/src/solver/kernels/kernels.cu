// The fused vector kernels of the solvers; kernels.rs gives the equation of each. The grid strides
// over the vectors, and a thread has a ROUND of elements in flight.
//
// Parameters: the enum VectorKernel and the OP among it, its OUTPUTS among its VECTORS, the
// FIRST_READ of those, its COEFFICIENTS, and whether it HAS_SUMS.

struct Arguments {
    ChainLink link;
    // Null outside a chain.
    Wide* scalars;
    Sums* scratch;
    Scalar* vectors[MAX_VECTORS];
    u64 len, blocks;
};

// Updates one element of each vector, and adds to the sums. `v` has the outputs, and then the
// inputs.
INLINE void update(Scalar (&v)[MAX_VECTORS], const Scalar* coefficients, const Real* factors,
                   Scalar (&sums)[2]) {
    const Scalar a = coefficients[0], b = coefficients[1], c = coefficients[2];
    const auto scaled = [&](int k) { return v[k] * factors[k]; };
    const auto dot = [&](int which, Scalar u, Scalar y) {
        sums[which] = multiply_add(conjugate(u), y, sums[which]);
    };
    if (OP == ABS_SUMS) {
        const Scalar re = nearest(Wide{fabs(real_part(v[0]))});
        const Scalar im = nearest(Wide{fabs(imaginary_part(v[0]))});
        sums[0] = sums[0] + re + im;
        sums[1] = sums[1] + a * re + a * im;
    } else if (OP == COMPUTE_RESIDUAL) {
        const Scalar difference = scaled(1) - scaled(0);
        v[0] = a * difference;
        dot(0, difference, difference);
        dot(1, scaled(1), scaled(1));
    } else if (OP == DOTS) {
        dot(0, scaled(0), scaled(0));
        dot(1, scaled(0), scaled(1));
    } else if (OP == SCALE) {
        v[0] = a * scaled(1);
    } else if (OP == APPLY_JACOBI) {
        v[0] = v[2] * v[1] * factors[2];
    } else if (OP == SUBTRACT || OP == GRAM_SCHMIDT_STEP || OP == CG_UPDATE_R_JACOBI) {
        v[0] = v[0] - a * scaled(1);
        dot(0, scaled(0), scaled(0));
        dot(1, scaled(OP == GRAM_SCHMIDT_STEP ? 2 : 0),
            OP == CG_UPDATE_R_JACOBI ? v[2] * v[0] * factors[2] : scaled(0));
    } else if (OP == CG_UPDATE_X_P || OP == CG_UPDATE_X_P_JACOBI) {
        // x += alpha p, p = z + beta p
        v[0] = v[0] + a * scaled(1);
        v[1] = (OP == CG_UPDATE_X_P ? v[2] : v[3] * v[2]) + b * v[1];
    } else if (OP == BICGSTAB_UPDATE_X_R) {
        // x += alpha M p + omega M s, r = s - omega t
        v[0] = v[0] + (a * scaled(2) + b * scaled(3));
        v[1] = v[1] - c * scaled(4);
        dot(0, scaled(1), scaled(1));
        dot(1, scaled(5), scaled(1));
    } else if (OP == BICGSTAB_UPDATE_P) {
        // p = r + beta (p - omega v)
        v[0] = v[1] + a * (v[0] - b * scaled(2));
    } else if (OP == COMBINE) {
        v[0] = a * scaled(1) + b * scaled(2) + c * v[0];
        dot(0, scaled(0), scaled(0));
        sums[1] = sums[0];
    } else if (OP == RELAX) {
        v[0] = v[0] + v[3] * (v[1] - v[2]) * factors[3];
    } else if (OP == SUBTRACT_FROM) {
        v[0] = v[1] - v[0];
    }
}

KERNEL(const Arguments args) {
    Scalar coefficients[MAX_COEFFICIENTS] = {}, sums[2] = {};
    if (args.scalars && !begin_operation<COEFFICIENTS>(args.link, args.scalars, coefficients))
        return;
    Real factors[MAX_VECTORS] = {};
#pragma unroll
    for (int k = 0; k < VECTORS; ++k) factors[k] = Real(args.link.factors[k]);

    const u64 first = u64(blockIdx.x) * ROUND * THREADS + threadIdx.x;
    for (u64 at = first; at < args.len; at += args.blocks * ROUND * THREADS) {
        Scalar elements[ROUND][MAX_VECTORS] = {};
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            if (at + i * THREADS >= args.len) continue;
#pragma unroll
            for (int k = FIRST_READ; k < VECTORS; ++k)
                elements[i][k] = args.vectors[k][at + i * THREADS];
        }
#pragma unroll
        for (int i = 0; i < ROUND; ++i) {
            if (at + i * THREADS >= args.len) continue;
            update(elements[i], coefficients, factors, sums);
#pragma unroll
            for (int k = 0; k < OUTPUTS; ++k) args.vectors[k][at + i * THREADS] = elements[i][k];
        }
    }
    if (HAS_SUMS) {
        reduce_grid(args.link, args.scalars, args.scratch, args.blocks,
                    {real_part(sums[0]), imaginary_part(sums[0]), real_part(sums[1]),
                     imaginary_part(sums[1])});
    }
}
