// A random permutation by cycle walking, as in permutation.rs. A thread makes one entry.
//
// Parameters: the ROUNDS of the Feistel network, and the MULTIPLIERS of its round function.

struct Feistel {
    u32 keys[ROUNDS], bits[2];
    u64 len;
};

struct Arguments {
    Feistel network;
    u64* out;
};

KERNEL(const Arguments args) {
    constexpr u32 FIRST = MULTIPLIERS[0], SECOND = MULTIPLIERS[1];
    const Feistel& network = args.network;
    const u64 place = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (place >= network.len) return;
    u32 parts[2] = {u32(place & ((1ull << network.bits[0]) - 1)), u32(place >> network.bits[0])};
    u64 number;
    do {
#pragma unroll
        for (int round = 0; round < ROUNDS; ++round) {
            const u32 mixed = (parts[1 - round % 2] ^ network.keys[round]) * FIRST;
            const u32 spare = 32 - network.bits[round % 2];
            parts[round % 2] += (mixed ^ mixed >> 15) * SECOND >> spare;
            parts[round % 2] &= ~0u >> spare;
        }
        number = u64(parts[1]) << network.bits[0] | parts[0];
    } while (number >= network.len);
    args.out[place] = number;
}
