// The secular equation of ../../blocked/secular.rs. A team within a warp has one root, one entry of
// the exact z, or one vector.

struct Secular {
    Merge merge;
    // The team's index within the merge, and the number of poles.
    int index, len;
    bool exists;
    int rank, team;
    const f64* poles;

    INLINE explicit Secular(const Arguments& args)
        : merge(Merge::around(args, team_number(args))),
          index(team_number(args) % args.size - merge.start),
          exists(team_number(args) < args.count * args.size),
          rank(team_rank(args)),
          team(args.team),
          poles(merge.plane(POLE)) {
        len = merge.counts().first;
    }

    // How far a pole is above `origin`. For an SVD they stand for their squares.
    static INLINE f64 gap(f64 pole, f64 origin) {
        return IS_HERMITIAN ? pole - origin : (pole - origin) * (pole + origin);
    }

    INLINE f64 sum(f64 term) const { return warp_sum_descending(term, 1, team); }

    // The sums of the terms and of their derivatives, on one side of a root.
    struct Side {
        f64 terms = 0, slopes = 0;
    };

    // Finds the root above this pole by Li's middle way, within a bracket.
    INLINE void find_root() const {
        const f64* const z = merge.plane(Z);
        bool is_busy = exists && index < len;
        const int i = is_busy ? index : 0;
        const bool is_last = i + 1 == len;
        f64 squares = 0;
        for (int j = rank; is_busy && is_last && j < len; j += team) squares += z[j] * z[j];
        squares = sum(squares);
        const f64 width = is_last || !is_busy ? 2 * squares : gap(poles[i + 1], poles[i]);
        // The search runs over the distance x from pole `origin`, toward the interval's other end.
        f64 x = width / 2, low = 0, high = width;
        // The teams of a warp share its shuffles, so they leave together.
        for (int step = 1, origin = i; __ballot_sync(ALL_LANES, is_busy) != 0; ++step) {
            const f64 sign = origin == i ? 1 : -1, pole = is_busy ? poles[origin] : 0;
            Side near, far;
            for (int j = rank; is_busy && j < len; j += team) {
                const f64 quotient = z[j] / (gap(poles[j], pole) - sign * x);
                const bool is_far = (j > origin) == (origin == i);
                if (j == origin) continue;
                if (is_far) far.terms += quotient * z[j], far.slopes += quotient * quotient;
                if (!is_far) near.terms += quotient * z[j], near.slopes += quotient * quotient;
            }
            near = {sum(near.terms), sum(near.slopes)}, far = {sum(far.terms), sum(far.slopes)};
            if (!is_busy) continue;
            if (rank == 0) merge.plane(ORIGIN)[i] = pole, merge.plane(DISTANCE)[i] = sign * x;
            const f64 weight = z[origin] * z[origin], rest = sign * (1 + near.terms + far.terms);
            const f64 own = weight / x, value = rest - own;
            const f64 error =
                1 + 2 * (fabs(near.terms) + fabs(far.terms) + own) + x * (near.slopes + far.slopes);
            is_busy = fabs(value) > 0x1p-52 * error;
            if (step == 1 && value < 0 && !is_last) {
                origin = i + 1;
                continue;
            }
            (value > 0 ? high : low) = x;

            // The root of c - s / x + t / (width - x), with the same value and slope on each side.
            const f64 s = weight + x * x * near.slopes, t = far.slopes * (width - x) * (width - x);
            const f64 c = (rest + x * near.slopes - far.slopes * (width - x)) * width;
            const f64 total = c + s + t, radical = sqrt((c - s + t) * (c - s + t) + 4 * s * t);
            const f64 next = width * (total > 0 ? 2 * s : total - radical) /
                             (total > 0 ? total + radical : 2 * c);
            const f64 middle = bit_cast<f64>((bit_cast<u64>(low) + bit_cast<u64>(high)) / 2);
            is_busy &= next != x && middle != low;
            const bool is_trusted = step < TRUSTED_STEPS || step % 2 == 0;
            x = is_trusted && low < next && next < high ? next : middle;
        }
    }

    // How far a pole is above root i.
    INLINE f64 above_root(f64 pole, int i) const {
        return gap(pole, merge.plane(ORIGIN)[i]) - merge.plane(DISTANCE)[i];
    }

    // The entry of z for which the computed roots are exact.
    INLINE void find_exact_z() const {
        const bool is_busy = exists && index < len;
        f64 square = 1;
        for (int i = rank; is_busy && i < len; i += team)
            square *= above_root(poles[index], i) / (i == index ? 1 : gap(poles[index], poles[i]));
        for (int distance = 1; distance < team; distance *= 2)
            square *= shuffle_xor(square, distance);
        if (is_busy && rank == 0)
            merge.plane(EXACT_Z)[index] = sqrt(fabs(square)) * (merge.plane(Z)[index] < 0 ? -1 : 1);
    }

    // Writes this new vector of each side in terms of the old ones, and its value.
    INLINE void find_weights() const {
        const Arguments& args = merge.args;
        const int root = exists ? merge.root_of(index) : -1;
        const auto right = [&](int j) {
            return merge.plane(EXACT_Z)[j] / above_root(poles[j], root);
        };
        const auto left = [&](int j, f64 entry) { return j == 0 ? -1 : entry * poles[j]; };
        f64 squares[2] = {};
        for (int j = rank; root >= 0 && j < len; j += team) {
            const f64 entry = right(j);
            squares[0] += entry * entry, squares[1] += left(j, entry) * left(j, entry);
        }
        const f64 factors[] = {rsqrt(sum(squares[0])), IS_HERMITIAN ? 0 : rsqrt(sum(squares[1]))};
        const bool has_left = !IS_HERMITIAN && args.sides > 1;
        for (int row = rank; exists && row < merge.size; row += team) {
            const int j = root >= 0 ? merge.root_of(row) : -1;
            const f64 entry = j >= 0 ? right(j) : 0;
            merge.column(args.weights, 0, index)[row] = j >= 0 ? entry * factors[0] : row == index;
            if (!has_left) continue;
            merge.column(args.weights, 1, index)[row] =
                j >= 0 ? left(j, entry) * factors[1] : row == index;
        }
        __syncwarp();
        if (!exists || rank > 0) return;
        undo_rotations(0);
        if (has_left) undo_rotations(1);
        if (root < 0) return;
        const f64 origin = merge.plane(ORIGIN)[root], distance = merge.plane(DISTANCE)[root];
        merge.plane(VALUE)[index] =
            IS_HERMITIAN ? origin + distance : sqrt(origin * origin + distance);
    }

    INLINE void undo_rotations(int side) const {
        Real* const column = merge.column(merge.args.weights, side, index);
        for (int number = merge.counts().second; number-- > 0;) {
            const auto [to, marked] = merge.plane<Pair>(ROTATED)[number];
            if (side == 1 && marked < 0) continue;
            const int from = marked < 0 ? ~marked : marked;
            const Real c = merge.plane(COSINE)[number], s = merge.plane(SINE)[number];
            const Real x = column[to], y = column[from];
            column[to] = c * x - s * y, column[from] = s * x + c * y;
        }
    }
};
