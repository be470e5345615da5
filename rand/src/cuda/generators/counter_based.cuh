// The cursor of a counter-based Engine, whose blocks are a function of their number.
//
// Parameters: OFFSET_IN_BLOCK, the first word's place in its block.

struct Cursor {
    const Engine& engine;
    u64 group;

    INLINE Vector<u32, GROUP_WORDS> next() {
        const auto own = engine.block(group),
                   later = OFFSET_IN_BLOCK > 0 ? engine.block(group + 1) : own;
        group += THREADS;
        Vector<u32, GROUP_WORDS> words;
#pragma unroll
        for (int i = 0; i < GROUP_WORDS; ++i)
            words.at[i] = (i + OFFSET_IN_BLOCK < GROUP_WORDS ? own : later)
                              .at[(i + OFFSET_IN_BLOCK) % GROUP_WORDS];
        return words;
    }
};
