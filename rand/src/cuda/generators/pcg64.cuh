// O'Neill's PCG XSL RR 128/64. A thread jumps ahead to its first group, and after each group
// leapfrogs over those of its block's other threads.
//
// Parameters: OFFSET_IN_BLOCK, 1 if the first word is the high half of an output; the jumps of
// plan/pcg64.rs: the POWER_OF_TWO_JUMPS, and the LEAP from a group's last step to the next's first.

constexpr int STEPS_PER_GROUP = GROUP_WORDS / 2;

struct Wide {
    u64 low, high;

    static INLINE Wide at(const u64* halves) { return {halves[0], halves[1]}; }
    INLINE Wide operator+(Wide b) const {
        return {low + b.low, high + b.high + (low + b.low < low)};
    }
    INLINE Wide operator*(Wide b) const {
        return {low * b.low, __umul64hi(low, b.low) + low * b.high + high * b.low};
    }
};

struct Engine {
    u64 state[2], increment[2];
};

struct Cursor {
    // The state whose output comes next.
    Wide state;
    Wide increment, leap_addend;

    INLINE Cursor(const Engine& engine, u64 group)
        : state(Wide::at(engine.state)),
          increment(Wide::at(engine.increment)),
          leap_addend(increment * Wide::at(LEAP + 2)) {
        const u64* jump = POWER_OF_TWO_JUMPS;
        for (u64 steps = group * STEPS_PER_GROUP + 1; steps != 0; steps /= 2, jump += 4) {
            if (steps % 2 == 1) state = state * Wide::at(jump) + increment * Wide::at(jump + 2);
        }
    }

    INLINE Vector<u32, GROUP_WORDS> next() {
        constexpr Wide MULTIPLIER{POWER_OF_TWO_JUMPS[0], POWER_OF_TWO_JUMPS[1]};
        constexpr Wide LEAP_MULTIPLIER{LEAP[0], LEAP[1]};
        Vector<u32, GROUP_WORDS> words;
        Wide own = state;
#pragma unroll
        for (int i = 0; i < STEPS_PER_GROUP + OFFSET_IN_BLOCK; ++i) {
            const u64 folded = own.high ^ own.low, turn = own.high >> 58;
            const u64 output = folded >> turn | folded << (-turn & 63);
            const int place = 2 * i - OFFSET_IN_BLOCK;
            if (place >= 0) words.at[place] = u32(output);
            if (place + 1 < GROUP_WORDS) words.at[place + 1] = u32(output >> 32);
            if (i == STEPS_PER_GROUP - 1) state = own * LEAP_MULTIPLIER + leap_addend;
            own = own * MULTIPLIER + increment;
        }
        return words;
    }
};
