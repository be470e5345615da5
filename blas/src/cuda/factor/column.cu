// Factorises a single column that is too long for the registers of a block.
//
// Parameters: the KIND, LU or QR.

KERNEL(const Arguments args) {
    const Task& task = args.task;
    ThreadGroup<TEAM, 32> team{shared_memory<void>()};
    Scalar* const head = task.entry<Scalar, A>(blockIdx.x);
    const auto entry = [&](u64 row) -> Scalar& { return head[i64(row) * task.strides(A).row]; };
    const auto each_row = [&](const auto& visit) {
#pragma unroll 4
        for (u64 row = threadIdx.x; row < task.rows(A); row += THREADS) visit(row);
    };

    if constexpr (KIND == LU) {
        Candidate best;
        each_row([&](u64 row) { best = Candidate::better(best, Candidate::of(entry(row), row)); });
        const u32 chosen = best.chosen_by(team);
        const Scalar pivot = entry(chosen), displaced = *head;
        __syncthreads();
        const Divisor divide = Divisor::of(pivot);
        each_row([&](u64 row) {
            entry(row) = row == 0 ? pivot : divide(row == chosen ? displaced : entry(row));
        });
        if (threadIdx.x == 0) {
            *task.entry<u32, PIVOTS>(blockIdx.x) = args.first_row + chosen;
            report(args, blockIdx.x, l1_norm(pivot) == 0);
        }
    } else {
        const Reflection reflection(team, Constant<true>{}, [&](const auto& visit) {
            each_row([&](u64 row) { visit(entry(row), row == 0); });
        });
        each_row([&](u64 row) {
            entry(row) = row == 0 ? reflection.head : reflection.to_vector(entry(row));
        });
        if (threadIdx.x == 0) *task.entry<Scalar, TAU>(blockIdx.x) = reflection.tau;
    }
}
