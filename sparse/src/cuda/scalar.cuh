// What differs between real and complex kernels.
//
// Parameters: Scalar, and its Real.

constexpr bool IS_COMPLEX = sizeof(Scalar) > sizeof(Real);

// A Complex64 in a kernel's arguments, which Rust aligns only as an f64.
struct Given {
    f64 re, im;
};

// The nearest Scalar. A real one takes the real part.
template <typename Result = Scalar, typename Wide>
INLINE Result nearest(Wide value) {
    if constexpr (IS_COMPLEX)
        return Result{Real(value.re), Real(value.im)};
    else
        return Result(value.re);
}

// The sum over the lanes whose numbers differ only in the bits from `least` to below `bound`, in a
// fixed order. The whole warp calls it.
template <typename T>
INLINE T sum_of_lanes(T value, int least = 1, int bound = WARP) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        if (distance >= least && distance < bound) value = value + shuffle_xor(value, distance);
    }
    return value;
}
