// Double-precision values, for coefficients and long sums of any Scalar.

using Wide = Complex<f64>;

// Rust's Complex64 in a kernel's arguments. Unlike Wide, it is aligned only as an f64.
struct Complex64 {
    f64 re, im;
};

// Adds to a sum that is too long to keep in single precision.
INLINE void add_wide(Wide& sum, Scalar term) {
    sum.re += real_part(term);
    if (IS_COMPLEX) sum.im += imaginary_part(term);
}
