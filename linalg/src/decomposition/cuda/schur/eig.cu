// The eigenproblem of one square matrix for each team.

// The order of the values: by their real parts, then by the sizes of their imaginary parts, and
// then with the positive one first.
INLINE bool precedes(Value a, Value b) {
    return a.re != b.re               ? a.re < b.re
           : fabs(a.im) != fabs(b.im) ? fabs(a.im) < fabs(b.im)
                                      : a.im > b.im;
}

// Writes the results, and returns false if the balancing has spoilt them.
INLINE bool solve(Team& team, const Member& member, const Workspace& work, bool may_balance) {
    const Square& t = work.t;
    const Index n = work.n;

    isolate(member, work);
    Team::share(0, n, [&](Index j) {
        for (Index i = 0; i < n; ++i) {
            t(i, j) = member.at(A, work.rows[i], work.rows[j]);
            if (HAS_VECTORS) work.z(i, j) = scalar(i == j);
        }
    });
    Team::barrier();
    bool is_finite = true;
    const int before = scale(team, t, is_finite);
    const bool is_balanced = equilibrate(team, work, may_balance);
    const int exponent = before + scale(team, t, is_finite) - 2 * exponent_of(SCALED_SIZE);
    reduce(team, work);
    const bool has_converged = iterate(team, work);

    const Status status = !is_finite ? NOT_FINITE : has_converged ? DONE : NOT_CONVERGED;
    // It is added to each result, which also drops the sign of a zero.
    const Real poison = status == DONE ? 0 : real_part(not_a_number());
    if (Team::rank() == 0) member.at<u32>(STATUS, 0, 0) = status;
    Team::share(0, n, [&](Index k) {
        const bool is_second = t.is_coupled(k);
        work.values[k] = is_second || t.is_coupled(k + 1) ? Block(t, k - is_second).value(is_second)
                                                          : as_value(t(k, k));
    });
    Team::barrier();
    const Scale undo = Scale::of_exponent(exponent);
    for (Index k = 0; k < n; ++k) {
        const Value own = work.values[k];
        const Index place = team.sum(0, n, [&](Index i) {
            return Index(i < k ? !precedes(own, work.values[i]) : precedes(work.values[i], own));
        });
        if (Team::rank() == 0)
            member.at<Value>(NUMBERS, 0, place) =
                own * undo.halves[0] * undo.halves[1] + Value{poison, poison};
        if (HAS_VECTORS) write_vector(team, member, work, k, place, poison);
    }
    return !is_balanced || is_accurate(team, member, n, before);
}

KERNEL(const Arguments args) {
    const u64 number = (u64(blockIdx.x) * THREADS + threadIdx.x) / TEAM;
    if (number >= args.operands.count) return;
    const Member member(args.operands, number);
    Team team;
    Value* const shared = shared_memory<Value>() + REDUCTION_BYTES / sizeof(Value);
    const Workspace work(args.operands.columns, IS_IN_SHARED
                                                    ? shared + threadIdx.x / TEAM * Index(args.size)
                                                    : args.workspace + number * args.size);
#pragma unroll 1
    for (bool may_balance = true; !solve(team, member, work, may_balance);) may_balance = false;
}
