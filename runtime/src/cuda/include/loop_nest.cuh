// Nested loops over N strided operands, laid out as in loop_nest.rs.

template <int N>
struct Loop {
    u64 len;
    i64 strides[N];
};

template <int N>
struct Offsets {
    i64 of[N];
};

template <int N>
struct LoopNest {
    Loop<N> loops[8];  // Innermost first.

    // Where each operand is in iteration `index`. DEPTH is the number of loops in use. Divisions
    // are done in the width of `index`, which must be able to count all iterations.
    template <int DEPTH, typename Index>
    INLINE Offsets<N> offsets(Index index) const {
        Offsets<N> offsets{};
#pragma unroll
        for (int level = 0; level < DEPTH; ++level) {
            const Index len = Index(loops[level].len);
            const Index outer = level + 1 < DEPTH ? index / len : 0;
#pragma unroll
            for (int i = 0; i < N; ++i)
                offsets.of[i] += i64(index - outer * len) * loops[level].strides[i];
            index = outer;
        }
        return offsets;
    }
};
