// Finds the first pivot that fails, among them those of a whole-number matrix that are zero but for
// rounding. plan/singular.rs describes the test. It is rare, so one thread does it.
//
// Parameters: the KIND, and the most columns N; the largest whole number that counts as small, and
// the largest such minor (WHOLE_NUMBERS); EXACT_COLUMNS; the PRIME and its IMAGINARY_UNIT.

constexpr Real WHOLE_LIMIT = WHOLE_NUMBERS[0], SMALL_MINOR = WHOLE_NUMBERS[1];
constexpr int EXACT = smaller<int>(N, EXACT_COLUMNS);
constexpr u32 NO_STEP = ~0u;

INLINE u64 residue(Real part, bool& is_small_and_whole) {
    is_small_and_whole &= fabs(part) <= WHOLE_LIMIT && part == floor(part);
    return is_small_and_whole ? i32(part) + (part < 0 ? PRIME : 0) : 0;
}

// The first step whose pivot is zero in exact arithmetic, if the matrix is made of small whole
// numbers. Each row in turn is reduced by those before it.
INLINE u32 first_zero_minor(const Task& task, Index matrix) {
    const Scalar* const a = task.entry<Scalar, A>(matrix);
    const u32 n = smaller<u32>(smaller(task.rows(A), task.columns(A)), EXACT);
    // The rows of the echelon form are packed. Row j starts at column j, or starts with zero.
    u32 echelon[EXACT * (EXACT + 1) / 2], row[EXACT], missing = 0;
    const auto at = [&](u32 j, u32 k) -> u32& { return echelon[k * (k + 1) / 2 + j]; };
#pragma unroll 1
    for (u32 j = 0; j < n; ++j) at(j, j) = 0;
#pragma unroll 1
    for (u32 i = 0; i < task.rows(A) && missing < n; ++i) {
        bool is_whole = true;
#pragma unroll 1
        for (u32 j = 0; j < n; ++j) {
            const bool is_mirrored = KIND == CHOLESKY && j > i;
            const Scalar value = a[(is_mirrored ? j : i) * task.strides(A).row +
                                   (is_mirrored ? i : j) * task.strides(A).column];
            const Real sign = is_mirrored ? -1 : KIND == CHOLESKY && j == i ? 0 : 1;
            const u64 re = residue(real_part(value), is_whole);
            row[j] =
                (re + residue(imaginary_part(value) * sign, is_whole) * IMAGINARY_UNIT) % PRIME;
            if (!is_whole) return NO_STEP;
        }
#pragma unroll 1
        for (u32 j = 0; j < n; ++j) {
            const u64 pivot = at(j, j), factor = row[j];
            if (factor == 0) continue;
#pragma unroll 1
            for (u32 k = j; k < n; ++k) {
                if (pivot == 0)
                    at(j, k) = row[k];
                else
                    row[k] = (row[k] * pivot + (PRIME - factor) * at(j, k)) % PRIME;
            }
            if (pivot == 0) break;
        }
        while (missing < n && at(missing, missing) != 0) ++missing;
        // Without pivoting, row i must fill place i.
        if (KIND == CHOLESKY && missing == i) break;
    }
    return missing < n ? missing : NO_STEP;
}

// One more than the first of so many `steps` that failed, or else 0. `exact` is the first zero
// minor, and the pivots are `stride` entries apart.
INLINE u32 first_failure(u32 steps, u32 exact, const Scalar* pivots, int stride) {
    const Real tiny = l1_norm(pivots[0]) * (1 / WHOLE_LIMIT);
    Real minor = 1;
#pragma unroll 1
    for (u32 j = 0; j < steps; ++j) {
        const Scalar pivot = pivots[j * stride];
        minor *= l1_norm(pivot);
        const bool is_zero = j == exact && (l1_norm(pivot) <= tiny || minor < SMALL_MINOR);
        if (is_zero || (KIND == LU ? l1_norm(pivot) == 0 : !(real_part(pivot) > 0))) return j + 1;
    }
    return 0;
}
