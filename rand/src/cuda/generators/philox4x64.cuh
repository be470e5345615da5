// The blocks of a fill from Philox4x64-10.

struct Engine {
    u64 key[2], origin[4], first[2];

    INLINE Vector<u32, 8> block(u64 index) const {
        constexpr u64 LEFT = 0xD2E7470EE14C6C93, RIGHT = 0xCA5A826395121157;
        // A position has 128 bits, so the number of a block wraps at 125.
        const u64 low = first[0] + index, high = (first[1] + (low < index)) << 3 >> 3;
        u64 a = origin[0] + low, b = origin[1] + (high + (a < low));
        u64 c = origin[2] + (b < origin[1]), d = origin[3] + (c < origin[2]);
#pragma unroll
        for (u64 round = 0; round < 10; ++round) {
            const u64 left = __umul64hi(LEFT, a), left_low = LEFT * a;
            a = __umul64hi(RIGHT, c) ^ b ^ (key[0] + round * 0x9E3779B97F4A7C15);
            b = RIGHT * c;
            c = left ^ d ^ (key[1] + round * 0xBB67AE8584CAA73B);
            d = left_low;
        }
        return bit_cast<Vector<u32, 8>>(Vector<u64, 4>{{a, b, c, d}});
    }
};
