// Philox4x32-10: four words as a pure function of a 128-bit counter and a 64-bit key.

INLINE Vector<u32, 4> philox(u64 counter_low, u64 counter_high, u64 key) {
    constexpr u32 LEFT = 0xD2511F53, RIGHT = 0xCD9E8D57;
    u32 a = u32(counter_low), b = u32(counter_low >> 32), c = u32(counter_high),
        d = u32(counter_high >> 32);
#pragma unroll
    for (u32 round = 0; round < 10; ++round) {
        const u32 left = __umulhi(LEFT, a), left_low = LEFT * a;
        a = __umulhi(RIGHT, c) ^ b ^ (u32(key) + round * 0x9E3779B9);
        b = RIGHT * c;
        c = left ^ d ^ (u32(key >> 32) + round * 0xBB67AE85);
        d = left_low;
    }
    return {{a, b, c, d}};
}
