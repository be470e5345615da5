// Moves matrices from the caller's arrays to the workspace, within that, and back as results. A
// warp has one column, or a segment of a long one.

// The bits of the largest size in A, in B, and in the matrix that is made of both. They are those
// of NaN or infinity if that matrix is not finite.
struct Sizes {
    u64 bits[3];

    INLINE bool is_finite(int which) const { return bits[which] < 0x7ffull << 52; }
    INLINE int exponent(int which) const {
        return is_finite(which) ? exponent_of(bit_cast<f64>(bits[which])) : 0;
    }
};

struct Arguments {
    Operands operands;
    // A stage that writes a matrix writes the first. One that reads another reads the second.
    Stack<Scalar> matrices[2];
    Stack<Real> real_vectors;
    Stack<f64> values, tolerances;
    Stack<Scalar> cholesky;
    Sizes* sizes;
    const u32* cholesky_statuses;
    // The sizes of the first matrix.
    u64 rows, columns;
    // The operand that is read, or the entry of the sizes. For a border, the order of its corner.
    u32 which, stage;
};

struct Column {
    const Arguments& args;
    u64 matrix, j, top, end;
    u32 lane = threadIdx.x % WARP;

    INLINE Column(const Arguments& args, u64 segment) : args(args) {
        const u64 number = (u64(blockIdx.x) * THREADS + threadIdx.x) / WARP;
        const u64 segments = (args.rows + segment - 1) / segment, column = number / segments;
        matrix = column / args.columns, j = column % args.columns;
        top = number % segments * segment, end = smaller(args.rows, top + segment);
    }

    INLINE Scalar* of(int which) const {
        return (which ? args.matrices[1] : args.matrices[0]).column(matrix, j);
    }

    template <typename Body>
    INLINE void for_each_row(const Body& body) const {
        for (u64 i = top + lane; i < end; i += WARP) body(i);
    }

    // Records the largest size of the entries that `entry` gives.
    template <typename Entry>
    INLINE void measure(const Entry& entry) const {
        u64 largest = 0;
        for_each_row(
            [&](u64 i) { largest = larger(largest, bit_cast<u64>(fabs(f64(size_of(entry(i)))))); });
        largest = warp_largest(largest);
        if (lane == 0) atomicMax(args.sizes[matrix].bits + args.which, largest);
    }

    // The stages before the results.
    INLINE void move(const Member& member) const {
        Scalar* const to = of(0);
        const u64 order = args.which;
        const auto bordered = [&](const auto& corner) {
            for_each_row(
                [&](u64 i) { to[i] = i < order && j < order ? corner(i) : scalar(i == j); });
        };
        if (args.stage == READ)
            measure([&](u64 i) { return to[i] = member.read(HAS_B && args.which ? B : A, i, j); });
        if (args.stage == MEASURE) measure([&](u64 i) { return to[i]; });
        if (args.stage == SCALE) {
            const Sizes& sizes = args.sizes[matrix];
            const Scale scale =
                Scale::of_exponent(exponent_of(SCALED_SIZE) - sizes.exponent(args.which));
            const bool is_finite = sizes.is_finite(args.which);
            for_each_row([&](u64 i) { to[i] = is_finite ? scale.times(to[i]) : Scalar{}; });
        }
        if (args.stage == ADJOINT)
            for_each_row([&](u64 i) { to[i] = conjugate(args.matrices[1].column(matrix, i)[j]); });
        if (args.stage == TRIANGLE)
            for_each_row([&](u64 i) { to[i] = i <= j ? of(1)[i] : Scalar{}; });
        if (args.stage == BORDER) bordered([&](u64 i) { return of(1)[i]; });
        if (args.stage == BORDER_REAL)
            bordered([&](u64 i) { return scalar(args.real_vectors.column(matrix, j)[i]); });
    }
};

// What a warp knows of its member's values, and how it writes the results.
struct Results {
    const Arguments& args;
    const Column& column;
    const Member& member;
    const Sizes sizes = args.sizes[column.matrix];
    const u64 n = args.operands.columns;
    const Status status = find_status();
    // It is added to each result.
    const Real poison = status == DONE ? 0 : real_part(not_a_number());

    INLINE Status find_status() const {
        if (!sizes.is_finite(0) || !sizes.is_finite(1)) return NOT_FINITE;
        if (!HAS_B) return DONE;
        // Only a B that is as good as singular makes the transformed matrix overflow.
        bool fails = args.cholesky_statuses[column.matrix] != 0 || !sizes.is_finite(2);
        for (u64 i = column.lane; i < n; i += WARP)
            fails |= !(real_part(args.cholesky.column(column.matrix, i)[i]) > sqrt(LEAST));
        return __ballot_sync(ALL_LANES, fails) ? NOT_DEFINITE : DONE;
    }

    INLINE f64 value(u64 j) const {
        const f64 value = args.values.column(column.matrix, 0)[j];
        // A singular value of zero has become about the floor of the joints.
        const f64 floor = *args.tolerances.column(column.matrix, 0) * LEAST_JOINT;
        return IS_HERMITIAN || value > 2 * floor ? value : 0;
    }

    template <typename Test>
    INLINE i64 count_values(const Test& test) const {
        i64 count = 0;
        for (u64 i = column.lane; i < n; i += WARP) count += test(i, value(i));
        return warp_sum_descending(count);
    }

    // The largest value times `sign`.
    INLINE f64 extreme(f64 sign) const {
        f64 most = sign * value(0);
        for (u64 i = column.lane; i < n; i += WARP) most = larger(most, sign * value(i));
        return sign * warp_largest(most);
    }

    // The first row whose entry is about the largest.
    INLINE u64 pivot_of(const Scalar* vector, u64 rows) const {
        Real largest = 0;
        for (u64 i = column.lane; i < rows; i += WARP)
            largest = larger(largest, norm_sqr(vector[i]));
        largest = warp_largest(largest);
        u64 row = column.lane;
        while (row < rows && norm_sqr(vector[row]) <= PIVOT_SHARE * largest) row += WARP;
        return smaller(~warp_largest(~row), rows - 1);
    }

    // Writes this column of both sides to its `place`.
    INLINE void write_vectors(u64 place) const {
        const bool is_paired = !IS_HERMITIAN && column.j < n;
        const int leader = is_paired && args.operands.is_adjoint[A];
        const u64 pivot = pivot_of(column.of(leader), leader ? n : args.operands.rows);
        const Real b_scale = real_part(Scale::of_exponent(sizes.exponent(1)).times(scalar(1)));
        const Scalar phase = phase_for(column.of(leader)[pivot]);
        const Real length = HAS_B ? sqrt(SCALED_SIZE) / sqrt(b_scale) : 1;
#pragma unroll
        for (int side = 0; side < SIDES; ++side) {
            const u64 rows = side == 0 ? args.operands.rows : is_paired ? n : 0;
            for (u64 i = column.lane; i < rows; i += WARP) {
                Scalar entry = column.of(side)[i] * phase * length;
                // Rounding would leave the pivot a tiny imaginary part.
                if (side == leader && i == pivot) entry = scalar(real_part(entry));
                member.write(LEFT + side, i, place, entry + scalar(poison, poison));
            }
        }
    }

    INLINE void write_decomposition() const {
        const u64 j = column.j;
        const f64 own = j < n ? value(j) : 0;
        const u64 place = j >= n ? j : count_values([&](u64 i, f64 other) {
            return other == own ? i < j : (other < own) == IS_HERMITIAN;
        });
        if (HAS_VECTORS) write_vectors(place);
        if (j >= n || column.lane > 0) return;
        const Scale scale =
            Scale::of_exponent(sizes.exponent(0) - sizes.exponent(1) + sizes.exponent(2));
        member.at<Real>(NUMBERS, 0, place) =
            real_part(scale.times(scalar(own / SCALED_SIZE))) + poison;
    }

    // Divides a left vector by its singular value, if that counts.
    INLINE void divide() const {
        const f64 own = value(column.j), cutoff = args.operands.rtol * extreme(1);
        const Real weight = own > cutoff ? SCALED_SIZE / own : 0;
        column.for_each_row([&](u64 i) { column.of(0)[i] = column.of(0)[i] * weight; });
    }

    INLINE void write() const {
        if (GOAL == VALUES || GOAL == VECTORS || GOAL == FULL_VECTORS) write_decomposition();
        if (GOAL == PSEUDO_INVERSE) {
            const Scale scale = Scale::of_exponent(-sizes.exponent(0));
            column.for_each_row([&](u64 i) {
                member.write(LEFT, i, column.j,
                             scale.times(column.of(0)[i]) + scalar(poison, poison));
            });
        }
        if (column.j > 0) return;
        if (GOAL == RANK) {
            const f64 cutoff = args.operands.rtol * extreme(1);
            const i64 rank = count_values([&](u64, f64 own) { return own > cutoff; });
            if (column.lane == 0) member.at<i64>(NUMBERS, 0, 0) = status == DONE ? rank : -1;
        }
        if (GOAL == CONDITION) {
            const f64 largest = extreme(1), least = extreme(-1);
            if (column.lane == 0)
                member.at<Real>(NUMBERS, 0, 0) = (least == 0 ? 1 : largest) / least + poison;
        }
        if (column.lane == 0) member.at<u32>(STATUS, 0, 0) = status;
    }
};

KERNEL(const Arguments args) {
    const Column column(args, args.stage == WRITE ? args.rows : SEGMENT_ROWS);
    wait_for_previous_kernel();
    if (column.matrix >= args.operands.count) return;
    const Member member(args.operands, column.matrix);
    if (args.stage == WRITE)
        Results{args, column, member}.write();
    else if (GOAL == PSEUDO_INVERSE && args.stage == DIVIDE)
        Results{args, column, member}.divide();
    else
        column.move(member);
}
