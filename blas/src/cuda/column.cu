// Factorises a single column that is too long for the registers of a block.
//
// Parameters: the KIND, LU or QR.

KERNEL(const Arguments args) {
    Team<32> team{shared_memory<void>()};
    Scalar* const head = args.entry<Scalar, A>(blockIdx.x);
    const auto entry = [&](u64 row) -> Scalar& { return head[i64(row) * args.strides[A].row]; };
    const auto each_row = [&](const auto& visit) {
#pragma unroll 4
        for (u64 row = threadIdx.x; row < args.m; row += THREADS) visit(row);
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
            *args.entry<u32, EXTRA>(blockIdx.x) = args.offset + chosen;
            report(args, blockIdx.x, magnitude(pivot) == 0);
        }
    } else {
        const Reflection reflection(team, Constant<true>{}, [&](const auto& visit) {
            each_row([&](u64 row) { visit(entry(row), row == 0); });
        });
        each_row([&](u64 row) {
            entry(row) = row == 0 ? reflection.head : reflection.to_vector(entry(row));
        });
        if (threadIdx.x == 0) *args.entry<Scalar, EXTRA>(blockIdx.x) = reflection.tau;
    }
}
