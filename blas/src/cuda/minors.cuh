// Finds the first pivot that fails, among them those of a whole-number matrix that are zero but for
// rounding. plan/singular.rs describes the test. It is rare, so one thread does it.
//
// Parameters: for WHOLE_NUMBERS, the largest that counts as small, and the type's epsilon.

constexpr Real WHOLE_LIMIT = WHOLE_NUMBERS[0], EPSILON = WHOLE_NUMBERS[1];

// The largest part of any entry that is read, or -1 unless all of them are small whole numbers.
INLINE Real largest_if_whole(const Arguments& args, Index matrix) {
    const Scalar* const a = args.entry<Scalar, A>(matrix);
    Real largest = 0;
#pragma unroll 1
    for (u32 i = 0; i < args.m; ++i) {
#pragma unroll 1
        for (u32 j = 0; j < (KIND == CHOLESKY ? i + 1 : N); ++j) {
            const Scalar entry = a[i * args.strides[A].row + j * args.strides[A].column];
            const Real re = fabs(real_part(entry)), im = fabs(imaginary_part(entry));
            largest = larger(largest, larger(re, im));
            if (re != floor(re) || im != floor(im) || largest > WHOLE_LIMIT) return -1;
        }
    }
    return largest;
}

// One more than the first step that failed, or else 0. The pivots are `stride` entries apart.
INLINE u32 first_failure(const Arguments& args, Index matrix, const Scalar* pivots, int stride) {
    const u32 steps = smaller<u32>(args.m, N);
    const Real largest = largest_if_whole(args, matrix);
    Real minor = 1;
#pragma unroll 1
    for (u32 j = 0; j < steps; ++j) {
        const Scalar pivot = pivots[j * stride];
        if (KIND == LU ? magnitude(pivot) == 0 : !(real_part(pivot) > 0)) return j + 1;
        const Real size = KIND == LU && IS_COMPLEX ? sqrt(square(pivot)) : fabs(real_part(pivot));
        minor *= size;
        if (largest >= 0 && (minor < Real(0.5) || size <= steps * EPSILON * largest)) return j + 1;
    }
    return 0;
}
