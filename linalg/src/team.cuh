// The TEAM of threads that work on one problem: one thread, or a whole block. So teams never wait
// for each other, and each takes its own branches. Its reductions use the start of shared memory.

struct Team {
    ThreadGroup<TEAM, 2 * sizeof(f64)> group{shared_memory<u8>()};

    static INLINE u32 rank() { return threadIdx.x % TEAM; }

    static INLINE void barrier() {
        if constexpr (TEAM > 1) decltype(group)::barrier();
    }

    // Calls `body` with this thread's share of the indices from `first` to before `end`.
    template <typename Body>
    static INLINE void share(Index first, Index end, const Body& body) {
#pragma unroll 1
        for (Index i = first + rank(); i < end; i += TEAM) body(i);
    }

    // The sum and the largest of a term for each of those indices. The largest is at least zero.
    template <typename Term>
    INLINE auto sum(Index first, Index end, const Term& term) {
        decltype(term(first)) total{};
        share(first, end, [&](Index i) { total = total + term(i); });
        return group.all_reduce(total, [](auto a, auto b) { return a + b; });
    }

    template <typename Term>
    INLINE auto largest(Index first, Index end, const Term& term) {
        decltype(term(first)) most{};
        share(first, end, [&](Index i) { most = larger(most, term(i)); });
        return group.all_reduce(most, [](auto a, auto b) { return larger(a, b); });
    }
};
