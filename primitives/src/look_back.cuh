// The prefix sums of a launch's tiles by decoupled look-back (Merrill and Garland, 2016).
//
// A tile publishes its count, adds up those before it until it meets one that includes all earlier
// ones, and then publishes that sum too. Tiles take tickets and wait only for lower ones, which
// publish their counts before they wait. So task_graph.cuh's argument holds.

struct LookBack {
    // The tile's word, and the distance to that of the tile before. They start as zeros.
    volatile u64* word;
    int pitch;
    // The launches that have used these words before. It goes above each count, with its kind.
    u32 round;

    static constexpr int COUNT_BITS = 56;

    INLINE void publish(u64 count, bool is_inclusive) const {
        *word = u64(2 * round + 1 + is_inclusive) << COUNT_BITS | count;
    }

    // The sum of the tiles before, of which the first must publish an inclusive count.
    INLINE u64 sum_before() const {
        u64 sum = 0;
        for (const volatile u64* earlier = word - pitch;;) {
            const u64 seen = *earlier;
            const u32 kind = seen >> COUNT_BITS;
            if (kind > 2 * round) sum += seen & ((1ull << COUNT_BITS) - 1), earlier -= pitch;
            if (kind > 2 * round + 1) return sum;
#ifndef __CUDA_ARCH__
            if (kind <= 2 * round) emulator::poll();
#endif
        }
    }
};
