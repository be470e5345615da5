// The scalars of a chain of operations; chain.rs explains them.
//
// Parameters: the scalars REACHED, RESIDUAL and RHO, MAX_VECTORS and MAX_COEFFICIENTS.

constexpr u32 ONE = REACHED;
constexpr int WARPS = THREADS / WARP;

struct Coefficient {
    Complex64 constant;
    u32 quotients[2][2];
    u32 is_root, is_pivot;
};

struct StoppingCriterion {
    f64 target, rho_noise;
};

struct ChainLink {
    f64 resumes_at;
    StoppingCriterion criterion;
    Coefficient coefficients[MAX_COEFFICIENTS];
    u32 sums[2];
    f64 factors[MAX_VECTORS];
};

INLINE bool is_zero(Wide value) {
    return value.re == 0 && value.im == 0;
}

INLINE bool is_finite(Real value) {
    return 0 * value == 0;
}

INLINE Wide quotient(const Wide* scalars, const u32 (&pair)[2]) {
    const Wide over = pair[0] == ONE ? Wide{1, 0} : scalars[pair[0]];
    if (is_zero(over) || pair[1] == ONE) return over;
    const Wide under = scalars[pair[1]];
    if (!IS_COMPLEX || under.im == 0)
        return {over.re / under.re, IS_COMPLEX ? over.im / under.re : 0};
    // It divides as the CPU does, so that ranks with either device halt at the same operation.
    const Wide product = over * conjugate(under);
    const f64 square = (under * conjugate(under)).re;
    return {product.re / square, product.im / square};
}

// Evaluates the coefficients, and returns true if the operation runs. All threads of the grid
// agree, although one of them writes REACHED: it marks a halt only if all of them halt anyway.
template <int COUNT>
INLINE bool begin_operation(const ChainLink& link, Wide* scalars, Scalar* coefficients) {
    const f64 residual = scalars[RESIDUAL].re;
    const Wide rho = scalars[RHO];
    const bool resumes = link.resumes_at != 0;
    bool runs = (resumes || scalars[REACHED].im == 0) && !(residual <= link.criterion.target) &&
                !(rho.re * rho.re + rho.im * rho.im < link.criterion.rho_noise * residual);
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
        const Coefficient& own = link.coefficients[i];
        const Wide first = quotient(scalars, own.quotients[0]);
        // In a conditional, NVRTC 13.0 does not zero a member that the braces leave out.
        const Wide value =
            own.is_root ? Wide{sqrt(first.re), 0} : first * quotient(scalars, own.quotients[1]);
        coefficients[i] = nearest(value * Wide{own.constant.re, own.constant.im});
        runs &= is_finite(real_part(coefficients[i])) && is_finite(imaginary_part(coefficients[i]));
        runs &= !(own.is_pivot && is_zero(value));
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        if (runs) scalars[REACHED].re = resumes ? link.resumes_at : scalars[REACHED].re + 1;
        scalars[REACHED].im = runs ? 0 : 1;
    }
    return runs;
}

// The real and imaginary parts of both sums.
using Sums = Vector<f64, 4>;

// The sums of all threads, which only the first one gets.
INLINE Sums sum_of_block(Sums sums) {
#pragma unroll
    for (int part = 0; part < 4; part += IS_COMPLEX ? 1 : 2)
        sums.at[part] = warp_sum_descending(sums.at[part]);
    return reduce_warps_in_order(sums, shared_memory<Sums>(), [](Sums total, const Sums& more) {
#pragma unroll
        for (int part = 0; part < 4; part += IS_COMPLEX ? 1 : 2) total.at[part] += more.at[part];
        return total;
    });
}

// Adds up the sums of the whole grid. Each block leaves its own in `scratch`, after a counter of
// the blocks that have finished. The last block adds them in a fixed order, and resets the counter.
INLINE void reduce_grid(const ChainLink& link, Wide* scalars, Sums* scratch, u32 blocks,
                        Sums sums) {
    bool& verdict = *reinterpret_cast<bool*>(shared_memory<Sums>() + WARPS);
    sums = sum_of_block(sums);
    if (threadIdx.x == 0) scratch[1 + blockIdx.x] = sums;
    if (!is_last_block(reinterpret_cast<u32*>(scratch), blocks, verdict)) return;

    sums = {};
    for (u32 block = threadIdx.x; block < blocks; block += THREADS) {
        const volatile f64* const parts = scratch[1 + block].at;
#pragma unroll
        for (int part = 0; part < 4; part += IS_COMPLEX ? 1 : 2) sums.at[part] += parts[part];
    }
    sums = sum_of_block(sums);
    if (threadIdx.x == 0) {
        scalars[link.sums[0]] = {sums.at[0], sums.at[1]};
        scalars[link.sums[1]] = {sums.at[2], sums.at[3]};
    }
}
