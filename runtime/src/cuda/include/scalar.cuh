// Arithmetic on a type that is real or complex, so that one kernel serves both.
//
// Parameters: Scalar, its Real type, and IS_COMPLEX.

// A real Scalar drops the imaginary part.
template <typename Result = Scalar>
INLINE Result scalar(Real re, Real im = 0) {
    if constexpr (IS_COMPLEX)
        return Result{re, im};
    else
        return Result{re};
}

// The Scalar nearest to any value that has the members `re` and `im`.
template <typename Pair>
INLINE Scalar nearest(Pair value) {
    return scalar(Real(value.re), Real(value.im));
}

template <bool CONJUGATE>
INLINE Scalar conjugate_if(Scalar value) {
    return CONJUGATE ? conjugate(value) : value;
}

// |re| + |im|
INLINE Real l1_norm(Scalar value) {
    return IS_COMPLEX ? fabs(real_part(value)) + fabs(imaginary_part(value))
                      : fabs(real_part(value));
}

// re^2 + im^2
INLINE Real norm_sqr(Scalar value) {
    return real_part(value * conjugate(value));
}
