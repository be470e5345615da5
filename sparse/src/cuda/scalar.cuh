// What differs between real and complex kernels.
//
// Parameters: Scalar, and its Real.

constexpr bool IS_COMPLEX = sizeof(Scalar) > sizeof(Real);

using Wide = Complex<f64>;

// A Complex64 in a kernel's arguments, which Rust aligns only as an f64.
struct Given {
    f64 re, im;
};

// The nearest Scalar. A real one takes the real part.
template <typename Result = Scalar, typename Pair>
INLINE Result nearest(Pair value) {
    if constexpr (IS_COMPLEX)
        return Result{Real(value.re), Real(value.im)};
    else
        return Result(value.re);
}

// Adds to a sum that is too long to keep in single precision.
INLINE void add_wide(Wide& sum, Scalar term) {
    sum.re += real_part(term);
    if (IS_COMPLEX) sum.im += imaginary_part(term);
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
