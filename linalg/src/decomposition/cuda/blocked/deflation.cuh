// The start of divide and conquer, and the deflation of ../../blocked/deflation.rs.

// A block cuts one matrix down to single entries.
INLINE void start(const Arguments& args) {
    const u32 matrix = blockIdx.x, n = args.size - !IS_HERMITIAN;
    const f64 *const d = args.diagonals.column(matrix, 0), *const e =
                                                               args.diagonals.column(matrix, 1);
    f64 largest = 1;
    for (u32 i = threadIdx.x; i < args.size; i += THREADS) {
        const f64 before = i > 0 && i < n ? fabs(e[i - 1]) : 0, after = i + 1 < n ? fabs(e[i]) : 0;
        if (i < n) largest = larger(largest, larger(fabs(d[i]), after));
        args.planes.column(matrix, VALUE)[i] = IS_HERMITIAN ? d[i] - before - after : 0;
        args.old_vectors[0].column(matrix, i)[i] = 1;
        if (args.sides > 1) args.old_vectors[1].column(matrix, i)[i] = 1;
    }
    Block block{shared_memory<u8>()};
    largest = block.all_reduce(largest, [](f64 a, f64 b) { return larger(a, b); });
    if (threadIdx.x == 0) *args.planes.column(matrix, TOLERANCE) = 2 * EPSILON * largest;
}

// The work of one thread, which goes through the poles in ascending order.
struct Deflation {
    const Merge& merge;
    int kept = 0, rotations = 0;

    // One of the halves' vectors, with its value and its entry of z.
    struct Pole {
        int vector;
        f64 value, z;
    };

    // Moves all the weight of one vector to another, and returns the sine. A rotation that leaves
    // the left vectors alone is marked by the complement of `from`.
    INLINE f64 rotate(Pole& to, Pole from, bool is_two_sided) {
        const f64 length = sqrt(to.z * to.z + from.z * from.z), sine = from.z / length;
        merge.plane(COSINE)[rotations] = to.z / length, merge.plane(SINE)[rotations] = sine;
        merge.plane<Pair>(ROTATED)[rotations++] = {to.vector,
                                                   is_two_sided ? from.vector : ~from.vector};
        to.z = length;
        return sine;
    }

    INLINE void keep(int place, Pole pole) const {
        merge.plane(POLE)[place] = pole.value, merge.plane(Z)[place] = pole.z;
        merge.vector_of(place) = pole.vector, merge.root_of(pole.vector) = place;
    }

    // For an SVD, the `joint` has the pole zero and comes first.
    INLINE void scan(int count, f64 least_z, Pole& joint) {
        const f64 tolerance = merge.tolerance();
        Pole last{-1, 0, 0};
        for (int rank = 0; rank < count; ++rank) {
            Pole own{merge.plane<Pair>(SORTED_VECTOR)[rank].first, merge.plane(SORTED_POLE)[rank],
                     merge.plane(SORTED_Z)[rank]};
            if (fabs(own.z) <= least_z) continue;
            if (!IS_HERMITIAN && own.value <= tolerance) {
                rotate(joint, own, false);
                continue;
            }
            const f64 gap = own.value - last.value, square = own.z * own.z + last.z * last.z;
            if (last.vector >= 0 && fabs(gap * own.z * last.z) <= tolerance * square) {
                const f64 sine = rotate(own, last, true), shift = gap * sine * sine;
                merge.plane(VALUE)[last.vector] = last.value + shift;
                // Rounding must not take the kept pole below the ones before it.
                own.value = larger(own.value - shift, last.value);
            } else if (last.vector >= 0) {
                keep(kept++, last);
            }
            last = own;
        }
        if (last.vector >= 0) keep(kept++, last);
    }
};

// A team sorts the poles of a merge, and its first thread deflates them.
INLINE void deflate(const Arguments& args) {
    const u64 number = team_number(args), matrix = number >> args.level;
    const bool exists = matrix < args.count;
    const Merge merge(args, exists ? matrix : 0, number - (matrix << args.level));
    const int half = merge.half, size = exists ? merge.size : 0, middle = merge.start + half;
    const bool is_trivial = size < 2;
    f64 above = 0, below = 0;
    if (!is_trivial) {
        const bool is_coupled = IS_HERMITIAN || middle + 1 < int(args.size);
        below = is_coupled ? args.diagonals.column(matrix, 1)[middle - 1] : 0;
        above = IS_HERMITIAN ? sqrt(fabs(below)) : args.diagonals.column(matrix, 0)[middle - 1];
        if (IS_HERMITIAN) below = below < 0 ? -above : above;
    }
    const auto z = [&](int j) {
        const Real* const vector = merge.column(args.old_vectors, 0, j);
        return j < half ? above * vector[half - 1] : below * vector[half];
    };
    // The null vectors of an SVD's halves have no values.
    const auto has_value = [&](int j) { return IS_HERMITIAN || (j + 1 != half && j + 1 != size); };
    const f64* const values = merge.plane(VALUE);
    for (int j = team_rank(args); j < size; j += args.team) {
        merge.root_of(j) = -1;
        if (is_trivial || !has_value(j)) continue;
        const f64 own = values[j];
        int rank = 0;
        for (int i = 0; i < size; ++i)
            rank += has_value(i) && (i < j ? values[i] <= own : values[i] < own);
        merge.plane(SORTED_POLE)[rank] = own, merge.plane(SORTED_Z)[rank] = z(j);
        merge.plane<Pair>(SORTED_VECTOR)[rank].first = j;
    }
    __syncthreads();
    if (!exists || team_rank(args) > 0) return;
    Deflation deflation{merge};
    Deflation::Pole joint{half - 1, 0, 0};
    if (!is_trivial && IS_HERMITIAN) {
        // Each half of z is a row of an orthogonal matrix, times `above`.
        deflation.scan(size, merge.tolerance() / (sqrt(2.0) * above), joint);
    } else if (!is_trivial) {
        const f64 floor = merge.tolerance() * LEAST_JOINT;
        joint.z = fabs(z(half - 1)) < floor ? floor : z(half - 1), deflation.kept = 1;
        deflation.rotate(joint, {size - 1, 0, z(size - 1)}, false);
        deflation.scan(size - 2, merge.tolerance(), joint);
        deflation.keep(0, joint);
    }
    merge.counts() = {deflation.kept, deflation.rotations};
}
