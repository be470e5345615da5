// The scalars of a chain of sweeps; sweep.rs explains them.

constexpr u32 REACHED = 0, RESIDUAL = 1, RHO = 3, ONE = REACHED;
constexpr int MAX_VECTORS = 6, MAX_COEFFICIENTS = 3, WARPS = THREADS / WARP;

struct Coefficient {
    Given constant;
    u32 quotients[2][2];
    u32 is_root, is_pivot;
};

struct Aim {
    f64 target, noise;
};

struct Link {
    f64 after, number;
    Aim aim;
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

INLINE Wide quotient(const Wide* slots, const u32 (&pair)[2]) {
    const Wide over = pair[0] == ONE ? Wide{1, 0} : slots[pair[0]];
    if (is_zero(over) || pair[1] == ONE) return over;
    const Wide under = slots[pair[1]];
    if (!IS_COMPLEX || under.im == 0)
        return {over.re / under.re, IS_COMPLEX ? over.im / under.re : 0};
    // It divides as the CPU does, so that ranks with either device halt at the same sweep.
    const Wide product = over * conjugate(under);
    const f64 square = (under * conjugate(under)).re;
    return {product.re / square, product.im / square};
}

// Whether the sweep runs. All threads of the grid agree, although one of them moves REACHED on.
template <int COUNT>
INLINE bool enter(const Link& link, Wide* slots, Scalar* coefficients) {
    const f64 residual = slots[RESIDUAL].re;
    const Wide rho = slots[RHO];
    bool runs = slots[REACHED].re >= link.after && !(residual <= link.aim.target) &&
                !(rho.re * rho.re + rho.im * rho.im < link.aim.noise * residual);
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
        const Coefficient& own = link.coefficients[i];
        const Wide first = quotient(slots, own.quotients[0]);
        // In a conditional, NVRTC 13.0 does not zero a member that the braces leave out.
        const Wide value =
            own.is_root ? Wide{sqrt(first.re), 0} : first * quotient(slots, own.quotients[1]);
        coefficients[i] = nearest(value * Wide{own.constant.re, own.constant.im});
        runs &= is_finite(real_part(coefficients[i])) && is_finite(imaginary_part(coefficients[i]));
        runs &= !(own.is_pivot && is_zero(value));
    }
    if (runs && blockIdx.x == 0 && threadIdx.x == 0) slots[REACHED].re = link.number;
    return runs;
}

// The real and imaginary parts of both sums.
using Sums = Vector<f64, 4>;

// The sums of all threads, which only the first one gets.
INLINE Sums sum_of_block(Sums sums) {
    Sums* const of_warps = shared_memory<Sums>();
#pragma unroll
    for (int part = 0; part < 4; part += IS_COMPLEX ? 1 : 2)
        sums.at[part] = sum_of_lanes(sums.at[part]);
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = sums;
    __syncthreads();
    for (int warp = 1; warp < WARPS && threadIdx.x == 0; ++warp) {
#pragma unroll
        for (int part = 0; part < 4; part += IS_COMPLEX ? 1 : 2)
            sums.at[part] += of_warps[warp].at[part];
    }
    return sums;
}

// Each block leaves its sums in `scratch`, after a count of those that have. The last one adds them
// up in a fixed order, and leaves the count at zero.
INLINE void leave(const Link& link, Wide* slots, Sums* scratch, u32 blocks, Sums sums) {
    bool& is_last = *reinterpret_cast<bool*>(shared_memory<Sums>() + WARPS);
    sums = sum_of_block(sums);
    if (threadIdx.x == 0) {
        scratch[1 + blockIdx.x] = sums;
        __threadfence();
        is_last = atomicInc(reinterpret_cast<u32*>(scratch), blocks - 1) == blocks - 1;
        __threadfence();
    }
    __syncthreads();
    if (!is_last) return;

    sums = {};
    for (u32 block = threadIdx.x; block < blocks; block += THREADS) {
        const volatile f64* const parts = scratch[1 + block].at;
#pragma unroll
        for (int part = 0; part < 4; part += IS_COMPLEX ? 1 : 2) sums.at[part] += parts[part];
    }
    sums = sum_of_block(sums);
    if (threadIdx.x == 0) {
        slots[link.sums[0]] = {sums.at[0], sums.at[1]};
        slots[link.sums[1]] = {sums.at[2], sums.at[3]};
    }
}
