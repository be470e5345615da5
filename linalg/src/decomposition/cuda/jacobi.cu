// The cyclic Jacobi method for a Hermitian matrix of order N in the registers of each thread. It
// takes more arithmetic than the QR iteration, but no index in it depends on the data.

using Arguments = Operands;

// Replaces (x, y) by (c x - conj(s) y, s x + c y).
INLINE void rotate(Real c, Scalar s, Scalar& x, Scalar& y) {
    const Scalar rotated = multiply_add(-conjugate(s), y, x * c);
    y = multiply_add(s, x, y * c), x = rotated;
}

struct Eigenproblem {
    Real diagonal[N];
    // Only the entries above the diagonal are used.
    Scalar upper[N][N], vectors[N][N];
    int exponent;
    bool is_finite;

    // Reads the matrix, and scales it. If it is not finite, it becomes zero.
    INLINE explicit Eigenproblem(const Member& member) {
        // Zero times an entry is NaN unless that is finite.
        Real largest = 0, poison = 0;
        for_each_pair<0>([&](int p, int q) {
            upper[p][q] = member.read(A, p, q);
            largest = larger(largest, size_of(upper[p][q])), poison += 0 * size_of(upper[p][q]);
        });
        is_finite = poison == 0, exponent = is_finite ? exponent_of(largest) : 0;
        const Scale scale = Scale::of_exponent(exponent_of(SCALED_SIZE) - exponent);
        for_each_pair<0>([&](int p, int q) {
            upper[p][q] = is_finite ? scale.times(upper[p][q]) : Scalar{};
            vectors[p][q] = vectors[q][p] = scalar(p == q);
            if (p == q) diagonal[p] = real_part(upper[p][p]);
        });
    }

    // Calls `body` for each p and each q from p + GAP on.
    template <int GAP, typename Body>
    static INLINE void for_each_pair(const Body& body) {
#pragma unroll
        for (int p = 0; p < N; ++p) {
#pragma unroll
            for (int q = 0; q < N; ++q)
                if (q >= p + GAP) body(p, q);
        }
    }

    // Zeroes entry (p, q) by the rotation with the smaller angle.
    INLINE void annihilate(int p, int q) {
        const Real gap = diagonal[q] - diagonal[p], square = norm_sqr(upper[p][q]);
        // The least number keeps this finite for a block that is a multiple of the identity.
        const Real width = fabs(gap) + sqrt(NEGLIGIBLE_SQUARE);
        const Real inverse = rsqrt(width * width + 4 * square);
        const Real cosine_squared = (1 + width * inverse) / 2, secant = rsqrt(cosine_squared);
        const Real weight = (gap < 0 ? -inverse : inverse) * secant;
        const Real c = cosine_squared * secant, shift = square * weight * secant;
        const Scalar s = upper[p][q] * weight;
        diagonal[p] -= shift, diagonal[q] += shift, upper[p][q] = {};
#pragma unroll
        for (int k = 0; k < N; ++k) {
            if (HAS_VECTORS) rotate(c, s, vectors[k][p], vectors[k][q]);
            if (k == p || k == q) continue;
            Scalar x = k < p ? upper[k][p] : conjugate(upper[p][k]),
                   y = k < q ? upper[k][q] : conjugate(upper[q][k]);
            rotate(c, s, x, y);
            upper[smaller(k, p)][larger(k, p)] = k < p ? x : conjugate(x);
            upper[smaller(k, q)][larger(k, q)] = k < q ? y : conjugate(y);
        }
    }

    // Returns false if it did not converge.
    INLINE bool diagonalize() {
        constexpr Real TOLERANCE = EPSILON * SCALED_SIZE / 2;
#pragma unroll 1
        for (int sweep = 0; sweep < MAX_SWEEPS_PER_VALUE; ++sweep) {
            Real squares = 0;
            for_each_pair<1>([&](int p, int q) { squares += norm_sqr(upper[p][q]); });
            if (squares <= TOLERANCE * TOLERANCE) return true;
            for_each_pair<1>([&](int p, int q) { annihilate(p, q); });
        }
        return false;
    }

    // The place of value j in ascending order.
    INLINE int place_of(int j) const {
        int place = 0;
#pragma unroll
        for (int i = 0; i < N; ++i)
            place += i < j ? diagonal[i] <= diagonal[j] : diagonal[i] < diagonal[j];
        return place;
    }

    // Stores vector j at every Nth entry of `to`, with its length and its sign fixed.
    INLINE void store_vector(int j, Scalar* to, Real poison) const {
        Real largest = 0, squares = 0;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            largest = larger(largest, norm_sqr(vectors[i][j]));
            squares += norm_sqr(vectors[i][j]);
        }
        Scalar pivot{};
        int row = 0;
#pragma unroll
        for (int i = N - 1; i >= 0; --i)
            if (norm_sqr(vectors[i][j]) > PIVOT_SHARE * largest) pivot = vectors[i][j], row = i;
        // One step of Newton's method removes what the rotations have added to its length.
        const Scalar factor = phase_for(pivot) * ((3 - squares) / 2 + poison);
#pragma unroll
        for (int i = 0; i < N; ++i) {
            const Scalar entry = vectors[i][j] * factor;
            to[i * N] = i == row ? scalar(real_part(entry), poison) : entry;
        }
    }
};

// Has each thread `fill` its ROWS x N results in shared memory. The block then writes them to an
// `operand` with neighbouring threads on neighbouring entries.
template <typename T, int ROWS, typename Fill>
INLINE void write_together(const Member& member, int operand, const Fill& fill) {
    constexpr u32 COUNT = ROWS * N, PITCH = COUNT | 1;
    i64* const offsets = shared_memory<i64>();
    T* const results = reinterpret_cast<T*>(offsets + THREADS);
    const u32 members = smaller<u64>(THREADS, member.operands.count - u64(blockIdx.x) * THREADS);
    offsets[threadIdx.x] = member.offsets.of[operand];
    fill(results + threadIdx.x * PITCH);
    __syncthreads();
    Member owner = member;
    for (u32 index = threadIdx.x; index < members * COUNT; index += THREADS) {
        const u32 number = index / COUNT, entry = index % COUNT;
        owner.offsets.of[operand] = offsets[number];
        owner.at<T>(operand, entry / N, entry % N) = results[number * PITCH + entry];
    }
    __syncthreads();
}

KERNEL(const Arguments operands) {
    const u64 number = u64(blockIdx.x) * THREADS + threadIdx.x;
    const Member member(operands, number);
    Eigenproblem problem(member);
    const bool has_converged = problem.diagonalize();
    const Status status = !problem.is_finite ? NOT_FINITE : has_converged ? DONE : NOT_CONVERGED;
    const Real poison = status == DONE ? 0 : real_part(not_a_number());
    if (number < operands.count) member.at<u32>(STATUS, 0, 0) = status;
    write_together<Real, 1>(member, NUMBERS, [&](Real* values) {
        const Scale scale = Scale::of_exponent(problem.exponent);
#pragma unroll
        for (int j = 0; j < N; ++j) {
            const Scalar value = scale.times(scalar(problem.diagonal[j] / SCALED_SIZE));
            values[problem.place_of(j)] = real_part(value) + poison;
        }
    });
    if (!HAS_VECTORS) return;
    write_together<Scalar, N>(member, LEFT, [&](Scalar* vectors) {
#pragma unroll
        for (int j = 0; j < N; ++j) problem.store_vector(j, vectors + problem.place_of(j), poison);
    });
}
