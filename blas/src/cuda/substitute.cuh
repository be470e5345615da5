// Forward and back substitution with the equilibrated LU factors of a small matrix, which are in
// shared memory. Each member of a team has one row.
//
// The `table` has the pivots, the rows' exponents and the columns' exponents of each matrix in
// turn. `part` is the number of right-hand sides.

INLINE void substitute(const Arguments& args, Index matrix, bool exists, const Scalar* lu) {
    constexpr int X = 2, B = 3, PITCH = TEAM + 1;
    const u32 n = args.k, lane = threadIdx.x % TEAM, row = smaller(lane, n - 1);
    const auto of_lane = [&](auto value, u32 source) { return shuffle_xor(value, lane ^ source); };
    const i32* const words = static_cast<const i32*>(args.table) + u64(matrix) * 3 * n;
    const u32 pivot = lane < n ? smaller<u32>(words[row], n - 1) : lane;
    const i32 row_exponent = words[n + row], column_exponent = words[2 * n + row];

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
    for (u32 j = 0; j < args.part; ++j) {
        const Scalar b = conjugate_if<CONJUGATES[B]>(*args.entry<Scalar, B>(matrix, source, j));
        const i32 shift = right_side_shift(join_lanes<TEAM>(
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
        if (exists && lane < n) *args.entry<Scalar, X>(matrix, row, j) = x;
    }
}
