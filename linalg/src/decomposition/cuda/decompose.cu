// The eigendecomposition or the SVD of one matrix for each team. Teams past the end of the launch
// repeat its last matrix, since they share the others' barriers, and write nothing.

// Reads the matrix, or its adjoint if it is wide. Returns its largest part, or NaN if it is not
// finite.
INLINE Real read(Team& team, const Member& member, const Workspace& work) {
    const Matrix& a = work.left;
    // Zero times an entry is NaN unless that is finite.
    Real largest = 0, poison = 0;
    for_share(0, a.rows * work.n, [&](Index index) {
        const Index i = index / work.n, j = index - i * work.n;
        if (IS_HERMITIAN && i < j) return;
        Scalar entry = member.at(A, i, j);
        if (IS_HERMITIAN && i == j) entry = scalar(real_part(entry));
        if (IS_HERMITIAN) a.column(i)[j] = conjugate(entry);
        a.column(j)[i] = member.arguments.is_adjoint[A] ? conjugate(entry) : entry;
        largest = larger(largest, size_of(entry)), poison += 0 * size_of(entry);
    });
    largest = team.all_reduce(largest, [](Real x, Real y) { return larger(x, y); });
    poison = team_sum(team, poison);
    Team::barrier();
    return largest + poison;
}

KERNEL(const Arguments arguments) {
    const u64 number = u64(blockIdx.x) * (THREADS / TEAM) + Team::number();
    const u64 index = arguments.first + smaller(number, arguments.count - 1);
    const Member member{arguments, arguments.batch.offsets<DEPTH>(index)};
    Team team{shared_memory<u8>()};
    Scalar* const shared = shared_memory<Scalar>() + REDUCTION_BYTES / sizeof(Scalar);
    const Workspace work(arguments, IS_IN_SHARED
                                        ? shared + Team::number() * Index(arguments.places.end)
                                        : arguments.workspace + number * arguments.places.end);
    const Index n = work.n;

    const Real largest = read(team, member, work);
    const bool is_finite = largest == largest;
    const Scale scale = Scale::normalizing(is_finite ? largest : 0);
    for (Index j = 0; j < n; ++j) {
        for_share(0, work.left.rows, [&](Index i) {
            Scalar& entry = work.left.column(j)[i];
            entry = is_finite ? scale.times(entry) * SCALED_SIZE : Scalar{};
        });
    }
    Team::barrier();

    IS_HERMITIAN ? tridiagonalize(team, work) : bidiagonalize(team, work);
    if (HAS_VECTORS) accumulate(work.left, work.taus, IS_HERMITIAN, n);
    if (HAS_VECTORS && !IS_HERMITIAN) accumulate(work.right, work.taus + n, 1, n);
    const bool has_converged = diagonalize(work);
    const Spectrum spectrum(work, arguments.rtol);
    if (GOAL == PSEUDO_INVERSE) {
        Team::barrier();
        for_share(0, n, [&](Index j) {
            Real& value = work.diagonal[j];
            value = fabs(value) > spectrum.cutoff ? SCALED_SIZE / value : 0;
        });
        Team::barrier();
    }
    if (number >= arguments.count) return;

    const Status status = !is_finite ? NOT_FINITE : has_converged ? DONE : NOT_CONVERGED;
    const Real poison = status == DONE ? 0 : real_part(not_a_number());
    if (GOAL == PSEUDO_INVERSE) write_inverse(member, work, scale, poison);
    if (GOAL == VALUES || GOAL == VECTORS || GOAL == FULL_VECTORS)
        write_decomposition(member, work, scale, poison);
    if (Team::rank() > 0) return;
    if (GOAL == RANK) member.at<i64>(NUMBERS, 0, 0) = status == DONE ? spectrum.rank : -1;
    if (GOAL == CONDITION) member.at<Real>(NUMBERS, 0, 0) = spectrum.condition() + poison;
    member.at<u32>(STATUS, 0, 0) = status;
}
