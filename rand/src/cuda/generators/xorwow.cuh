// Marsaglia's XORWOW. A jump costs as much as hundreds of words, so a thread takes consecutive
// groups. One thread finds the state of its block, and each then makes one jump from there.
//
// Parameters: the constants of plan/xorwow.rs; THREAD_JUMPS, from a block's start to each thread's.

struct Engine {
    u32 values[5], weyl;

    INLINE u32 step() {
        const u32 mixed = values[0] ^ values[0] >> 2, last = values[4];
        *this = {{values[1], values[2], values[3], last, last << 4 ^ (last ^ mixed ^ mixed << 1)},
                 weyl + u32(WEYL_STEP)};
        return values[4] + weyl;
    }

    // Moves the xorshift part alone.
    INLINE void jump(const u64* polynomial) {
        Engine sum{{}, weyl};
#pragma unroll 1
        for (int part = 0; part < 5; ++part) {
            const u32 powers = u32(polynomial[part / 2] >> part % 2 * 32);
#pragma unroll
            for (int bit = 0; bit < 32; ++bit, step()) {
                const u32 mask = i32(powers << (31 - bit)) >> 31;
#pragma unroll
                for (int i = 0; i < 5; ++i) sum.values[i] ^= values[i] & mask;
            }
        }
        *this = sum;
    }
};

struct Cursor {
    Engine own;

    INLINE Cursor(const Engine& engine, u64 group) : own(engine) {
        Engine& block = *shared_memory<Engine>();
        if (threadIdx.x == 0) {
            const u64* polynomial = POWER_OF_TWO_JUMPS;
            for (u64 steps = group * GROUP_WORDS; steps != 0; steps /= 2, polynomial += 3) {
                if (steps % 2 == 1) own.jump(polynomial);
            }
            block = own;
        }
        __syncthreads();
        own = block;
        own.jump(THREAD_JUMPS + 3 * threadIdx.x);
        own.weyl += u32(group * GROUP_WORDS) * u32(WEYL_STEP);
    }

    INLINE Vector<u32, GROUP_WORDS> next() {
        Vector<u32, GROUP_WORDS> words;
#pragma unroll
        for (int i = 0; i < GROUP_WORDS; ++i) words.at[i] = own.step();
        return words;
    }
};
