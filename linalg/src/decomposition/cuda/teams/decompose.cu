// The eigendecomposition or the SVD of one matrix for each team. Teams past the end of the launch
// repeat its last matrix, since they share the others' barriers, and write nothing.

// Reads an input's matrix of `columns`, or its adjoint if it is wide.
INLINE void read(const Member& member, int operand, const Matrix& a, Index columns) {
    for_share(0, a.rows * columns, [&](Index index) {
        const Index i = index / columns, j = index - i * columns;
        if (IS_HERMITIAN && i < j) return;
        const Scalar entry = member.read(operand, i, j);
        if (IS_HERMITIAN) a.column(i)[j] = conjugate(entry);
        a.column(j)[i] = entry;
    });
    Team::barrier();
}

// Multiplies the first `columns` by SCALED_SIZE / 2^exponent, where the exponent is their largest
// entry's. If they are not finite, they become zero and it returns false.
INLINE bool scale(Team& team, const Matrix& a, Index columns, int& exponent) {
    const auto for_own_entries = [&](const auto& body) {
        for (Index j = 0; j < columns; ++j)
            for_share(0, a.rows, [&](Index i) { body(a.column(j)[i]); });
    };
    // Zero times an entry is NaN unless that is finite.
    Real largest = 0, poison = 0;
    for_own_entries([&](Scalar entry) {
        largest = larger(largest, size_of(entry)), poison += 0 * size_of(entry);
    });
    largest = team.all_reduce(largest, [](Real x, Real y) { return larger(x, y); });
    const bool is_finite = team_sum(team, poison) == 0;
    exponent = is_finite ? exponent_of(largest) : 0;
    const Scale factor = Scale::of_exponent(exponent_of(SCALED_SIZE) - exponent);
    for_own_entries([&](Scalar& entry) { entry = is_finite ? factor.times(entry) : Scalar{}; });
    Team::barrier();
    return is_finite;
}

KERNEL(const Arguments arguments) {
    const u64 number = u64(blockIdx.x) * (THREADS / TEAM) + Team::number();
    const Member member(arguments.operands, number);
    Team team{shared_memory<u8>()};
    Scalar* const shared = shared_memory<Scalar>() + REDUCTION_BYTES / sizeof(Scalar);
    const Workspace work(arguments, shared + Team::number() * Index(arguments.places.end));
    const Index n = work.n;

    int exponent = 0, b_exponent = 0, growth = 0;
    read(member, A, work.left, n);
    bool is_finite = scale(team, work.left, n, exponent), is_definite = true;
    if (HAS_B) {
        read(member, B, work.cholesky, n);
        is_finite &= scale(team, work.cholesky, n, b_exponent);
        is_definite = factorize(work.cholesky);
        standardize(work.cholesky, work.left);
        // Only a B that is as good as singular makes the transformed matrix overflow.
        is_definite &= scale(team, work.left, n, growth);
    }

    IS_HERMITIAN ? tridiagonalize(team, work) : bidiagonalize(team, work);
    if (HAS_VECTORS) accumulate(work.left, work.taus, IS_HERMITIAN, n);
    if (HAS_VECTORS && !IS_HERMITIAN) accumulate(work.right, work.taus + n, 1, n);
    const bool has_converged = diagonalize(work);
    if (HAS_B && HAS_VECTORS) back_substitute(work.cholesky, work.left);
    const Spectrum spectrum(work, arguments.operands.rtol);
    if (GOAL == PSEUDO_INVERSE) {
        Team::barrier();
        for_share(0, n, [&](Index j) {
            Real& value = work.diagonal[j];
            value = fabs(value) > spectrum.cutoff ? SCALED_SIZE / value : 0;
        });
        Team::barrier();
    }
    if (number >= arguments.operands.count) return;

    const Status status = !is_finite      ? NOT_FINITE
                          : !is_definite  ? NOT_DEFINITE
                          : has_converged ? DONE
                                          : NOT_CONVERGED;
    const Real poison = status == DONE ? 0 : real_part(not_a_number());
    if (GOAL == PSEUDO_INVERSE) write_inverse(member, work, Scale::of_exponent(-exponent), poison);
    if (GOAL == VALUES || GOAL == VECTORS || GOAL == FULL_VECTORS) {
        const Real b_scale = real_part(Scale::of_exponent(b_exponent).times(scalar(1)));
        write_decomposition(member, work, Scale::of_exponent(exponent - b_exponent + growth),
                            HAS_B ? sqrt(SCALED_SIZE) / sqrt(b_scale) : 1, poison);
    }
    if (Team::rank() > 0) return;
    if (GOAL == RANK) member.at<i64>(NUMBERS, 0, 0) = status == DONE ? spectrum.rank : -1;
    if (GOAL == CONDITION) member.at<Real>(NUMBERS, 0, 0) = spectrum.condition() + poison;
    member.at<u32>(STATUS, 0, 0) = status;
}
