// One level of divide and conquer, as in ../../blocked/divide_and_conquer.rs. Each stage of it is a
// launch for all merges of the slab.
//
// A bidiagonal matrix gets one more column, of zeros. Then each part has one more column than rows,
// and its last right vector is its null vector. Its left vectors are bordered by the identity's
// entry for the next row, so that both sides have the same blocks.
//
// A new vector takes the place of an old one, so the values are in no order.

struct Arguments {
    // The right and then the left vectors of the halves, their weights, and the new vectors.
    Stack<Real> old_vectors[2], weights[2], new_vectors[2];
    Stack<f64> diagonals;
    // A column for each Plane.
    Stack<f64> planes;
    u64 count;
    // The order of the vectors, which is cut into 2^level merges. None is larger than `largest`.
    u32 size, level, largest;
    // The threads that share a merge, a root or a vector.
    u32 team;
    u32 sides, stage;
};

// The planes of whole numbers hold two for each index.
struct Pair {
    int first, second;
};

struct Merge {
    const Arguments& args;
    u64 matrix;
    // Its halves meet at the index `half`, counting from `start`.
    int start, half, size;

    INLINE Merge(const Arguments& args, u64 matrix, u32 number) : args(args), matrix(matrix) {
        const auto cut = [&](u64 halves) { return int(halves * args.size >> (args.level + 1)); };
        start = cut(2 * number), half = cut(2 * number + 1) - start;
        size = cut(2 * number + 2) - start;
    }

    // The merge that has one `index` of the slab. Those past its end repeat the last one.
    static INLINE Merge around(const Arguments& args, u64 index) {
        index = smaller(index, args.count * args.size - 1);
        const u64 within = index % args.size;
        return {args, index / args.size, u32((((within + 1) << args.level) - 1) / args.size)};
    }

    template <typename T = f64>
    INLINE T* plane(Plane plane) const {
        return reinterpret_cast<T*>(args.planes.column(matrix, plane) + start);
    }

    INLINE Real* column(const Stack<Real> (&both)[2], int side, int j) const {
        return (side ? both[1] : both[0]).column(matrix, start + j) + start;
    }

    // The vectors of the secular equation, and the rotations.
    INLINE Pair& counts() const { return *plane<Pair>(COUNTS); }
    // The root that takes the place of an old vector, or -1.
    INLINE int& root_of(int j) const { return plane<Pair>(PLACES)[j].first; }
    // The old vector of a pole.
    INLINE int& vector_of(int pole) const { return plane<Pair>(PLACES)[pole].second; }
    INLINE f64 tolerance() const { return *args.planes.column(matrix, TOLERANCE); }
};

INLINE u64 team_number(const Arguments& args) {
    return (u64(blockIdx.x) * THREADS + threadIdx.x) / args.team;
}

INLINE int team_rank(const Arguments& args) {
    return threadIdx.x & (args.team - 1);
}
