// L'Ecuyer's MRG32k3a. A thread jumps ahead to its first group, and after each group leapfrogs over
// those of its block's other threads.
//
// Parameters: UNITS, whether the words are the bits of uniform values; the constants of
// plan/mrg32k3a.rs; LEAP, the jump over the other threads' groups.

constexpr int STEPS_PER_GROUP = GROUP_WORDS / (UNITS ? 2 : 1);

struct Engine {
    u64 state[2][3];
};

template <int PART>
struct Recurrence {
    static constexpr u64 MODULUS = MODULI[PART];
    u32 x[3];

    // A smaller number that is congruent to `sum`, found by replacing 2^32 with 2^32 - MODULUS.
    static INLINE u64 folded(u64 sum) { return (sum >> 32) * u32(-MODULUS) + u32(sum); }

    // The remainder of a number below 2^54.
    static INLINE u32 reduced(u64 sum) {
        sum = folded(folded(sum));
        return u32(sum >= MODULUS ? sum - MODULUS : sum);
    }

    INLINE u32 step() {
        constexpr u64 PLUS = FACTORS[2 * PART], MINUS = FACTORS[2 * PART + 1];
        *this = {{x[1], x[2], reduced(PLUS * x[1 + PART] + MINUS * (u32(MODULUS) - x[0]))}};
        return x[2];
    }

    INLINE void jump(const u64* matrices) {
        const Recurrence old = *this;
#pragma unroll
        for (int row = 0; row < 3; ++row) {
            u64 sum = 0;
#pragma unroll
            for (int i = 0; i < 3; ++i)
                sum += folded(u64(u32(matrices[9 * PART + 3 * row + i])) * old.x[i]);
            x[row] = reduced(sum);
        }
    }
};

struct Cursor {
    Recurrence<0> first;
    Recurrence<1> second;

    INLINE Cursor(const Engine& engine, u64 group) {
#pragma unroll
        for (int i = 0; i < 3; ++i) {
            first.x[i] = u32(engine.state[0][i]);
            second.x[i] = u32(engine.state[1][i]);
        }
        const u64* matrices = POWER_OF_TWO_JUMPS;
        for (u64 steps = group * STEPS_PER_GROUP; steps != 0; steps /= 2, matrices += 18) {
            if (steps % 2 == 1) jump(matrices);
        }
    }

    INLINE void jump(const u64* matrices) {
        first.jump(matrices);
        second.jump(matrices);
    }

    INLINE Vector<u32, GROUP_WORDS> next() {
        Vector<Bytes<UNITS ? 8 : 4>, STEPS_PER_GROUP> words;
#pragma unroll
        for (int i = 0; i < STEPS_PER_GROUP; ++i) {
            const u32 a = first.step(), b = second.step();
            const u32 output = a - b + (a > b ? 0 : u32(first.MODULUS));
            const u64 unit = to_bits(output * NORM[0]);
            const u32 word = output - 1 + u32((u64(209) * (output - 1) + (1u << 31)) >> 32);
            words.at[i].at[0] = UNITS ? u32(unit) : word;
            if (UNITS) words.at[i].at[UNITS] = u32(unit >> 32);
        }
        jump(LEAP);
        return bit_cast<Vector<u32, GROUP_WORDS>>(words);
    }
};
