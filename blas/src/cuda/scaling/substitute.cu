// A second route for small systems, for speed: the kernel that tests their equilibrated LU factors
// for singularity also solves with them, while they are in shared memory.
//
// It is forward and back substitution, in which each member of a team has one row.

struct Arguments {
    Task task;
    f64 tolerance;
};

INLINE void substitute(const Task& task, Index matrix, bool exists, const Scalar* lu) {
    constexpr int PITCH = TEAM + 1;
    const u32 n = task.columns(FACTORS), lane = threadIdx.x % TEAM, row = smaller(lane, n - 1);
    const auto of_lane = [&](auto value, u32 source) { return shuffle_xor(value, lane ^ source); };

    const u32 pivot = lane < n ? smaller<u32>(*task.entry<u32, PIVOTS>(matrix, row), n - 1) : lane;
    const i32 row_exponent = *task.entry<i32, EXPONENTS>(matrix, 0, row),
              column_exponent = *task.entry<i32, EXPONENTS>(matrix, 1, row);

    // Undoing the interchanges, from the last to the first, finds the row that ended in this place.
    u32 source = row;
#pragma unroll
    for (int k = TEAM - 1; k >= 0; --k) {
        if (k / 4 * 4 >= n) continue;
        const u32 other = of_lane(pivot, k);
        source = source == k ? other : source == other ? k : source;
    }
    const i32 source_exponent = of_lane(row_exponent, source);
    const Scalar* const own = lu + row * PITCH;
    const Scalar inverse = reciprocal(own[row]);

#pragma unroll 1
    for (u32 j = 0; j < task.columns(X); ++j) {
        const Scalar b = conjugate_if<CONJUGATES[B]>(*task.entry<Scalar, B>(matrix, source, j));
        const i32 shift = right_side_shift(warp_all_reduce<TEAM>(
            exponent_of(b) - source_exponent, [](i32 a, i32 b) { return larger(a, b); }));
        Scalar x = times_power_of_two(b, -source_exponent - shift);
#pragma unroll
        for (int k = 0; k < TEAM - 1; ++k) {
            if (k % 4 == 0 && k >= n) break;
            const Scalar solved = of_lane(x, k);
            if (k < row) x = multiply_add(own[k], -solved, x);
        }
#pragma unroll
        for (int k = TEAM - 1; k > 0; --k) {
            if (k / 4 * 4 >= n) continue;
            const Scalar solved = of_lane(x * inverse, k);
            if (k > row && k < n) x = multiply_add(own[k], -solved, x);
        }
        x = times_power_of_two(x * inverse, shift - column_exponent);
        if (exists && lane < n) *task.entry<Scalar, X>(matrix, row, j) = x;
    }
}

KERNEL(const Arguments args) {
    find_singular(args.task, args.tolerance, nullptr,
                  [&](Index matrix, bool exists, const Scalar* lu) {
                      substitute(args.task, matrix, exists, lu);
                  });
}
