// One pass of the radix sort Onesweep (Adinets and Merrill, 2022), from the lowest digit up.
//
// A block ranks the keys of one tile, orders them in shared memory, and learns by a look-back where
// its keys of each digit go. The keys move between the workspace and the output, so that the last
// pass writes the output.

constexpr int WARPS = THREADS / WARP;
static_assert(THREADS >= DIGITS, "a thread takes each digit");

// The keys of a line between two passes. An output of positions has room for them too.
struct Keys {
    Bits* first;
    i64 stride;

    static INLINE Keys of(const Line& line, int operand) {
        const int room = GOAL == POSITIONS && operand == OUT ? sizeof(i64) / sizeof(Bits) : 1;
        return {
            reinterpret_cast<Bits*>(line.args.origins[operand]) + line.offsets.of[operand] * room,
            line.stride(operand) * room};
    }

    INLINE Bits& operator[](Index index) const {
        return first[IS_DENSE ? index : i64(index) * stride];
    }
};

// The lanes whose digit is this one's.
INLINE u32 peers_of(u32 digit) {
    u32 peers = ALL_LANES;
#pragma unroll
    for (u32 bit = 1; bit < DIGITS; bit *= 2) {
        const bool is_set = digit & bit;
        peers &= __ballot_sync(ALL_LANES, is_set) ^ (is_set ? 0 : ALL_LANES);
    }
    return peers;
}

// The rank of a key among the warp's keys of that `digit`, which it adds to their `counts`.
INLINE u32 rank_in_warp(u32 digit, u32* counts) {
    const u32 peers = peers_of(digit), below = __popc(peers & ((1u << threadIdx.x % WARP) - 1));
    u32 before = 0;
    if (below == 0) before = atomicAdd(counts + digit, u32(__popc(peers)));
    __syncwarp();
    return shuffle(before, __ffs(peers) - 1) + below;
}

KERNEL(const Arguments args) {
    // For each digit: its place in the line minus that in the tile, and each warp's count.
    u64 *const shifts = shared_memory<u64>(), *const slots = shifts + DIGITS;
    u32* const counts = reinterpret_cast<u32*>(slots + WARPS);
    void* const staged = counts + WARPS * DIGITS;
    for (u32 i = threadIdx.x; i < WARPS * DIGITS; i += THREADS) counts[i] = 0;
    wait_for_previous_kernel();

    const u32 pass = args.pass, left = args.passes - 1 - pass;
    const u32 ticket = from_first_thread(
        *reinterpret_cast<u32*>(slots), [&] { return u32(atomicAdd(args.counters + pass, 1ull)); });
    const Index len = args.line.len;
    const u32 tiles = ceil_div(len, TILE), number = ticket / tiles, tile = ticket % tiles;
    const Index start = Index(tile) * TILE;
    const u32 held = smaller<Index>(TILE, len - start);
    const Line line(args, number);
    const Keys work{args.keys + u64(number) * len, 1}, out = Keys::of(line, OUT);
    const Keys from = pass == 0  ? Keys::of(line, KEY_ARRAY)
                      : left % 2 ? out
                                 : work,
               to = left % 2 ? work : out;

    // A warp takes consecutive keys, a lane's worth at a time. Those beyond the line sort last.
    const u32 first = threadIdx.x / WARP * (WARP * ITEMS) + threadIdx.x % WARP;
    u32* const own_counts = counts + threadIdx.x / WARP * DIGITS;
    Bits keys[ITEMS];
    u32 ranks[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i)
        keys[i] = first + i * WARP < held ? from[start + first + i * WARP] : bits_of(LAST_KEY);
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) ranks[i] = rank_in_warp(digit_of(keys[i], pass), own_counts);
    __syncthreads();

    const bool has_digit = threadIdx.x < DIGITS;
    const LookBack look_back{counts_of(args, args.lines, 0) + u64(ticket) * DIGITS + threadIdx.x,
                             DIGITS, pass};
    u32 count = 0;
    if (has_digit) {
#pragma unroll
        for (int warp = 0; warp < WARPS; ++warp) count += counts[warp * DIGITS + threadIdx.x];
        if (tile > 0) look_back.publish(count, false);
    }
    u64 before = 0;
    if (tile == 0) {
        before =
            block_exclusive_sum(has_digit ? counts_of(args, number, pass)[threadIdx.x] : 0, slots);
        if (has_digit) look_back.publish(before + count, true);
        __syncthreads();
    }
    const u32 in_tile = block_exclusive_sum(count, reinterpret_cast<u32*>(slots));
    if (has_digit) {
        u32 next = in_tile;
#pragma unroll
        for (int warp = 0; warp < WARPS; ++warp) {
            const u32 own = counts[warp * DIGITS + threadIdx.x];
            counts[warp * DIGITS + threadIdx.x] = next, next += own;
        }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        ranks[i] += own_counts[digit_of(keys[i], pass)];
        static_cast<Bits*>(staged)[ranks[i]] = keys[i];
    }
    const auto positions_of = [&](u32 parity) {
        return static_cast<Position*>(args.positions) + (parity % 2 * args.lines + number) * len;
    };
    Position positions[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS && HAS_POSITIONS; ++i) {
        const Index index = start + first + i * WARP;
        positions[i] = pass > 0 && index < len ? positions_of(pass - 1)[index] : index;
    }
    if (has_digit) {
        if (tile > 0) before = look_back.sum_before(), look_back.publish(before + count, true);
        shifts[threadIdx.x] = before - in_tile;
    }
    __syncthreads();

    Index places[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const u32 slot = i * THREADS + threadIdx.x;
        const Bits key = static_cast<Bits*>(staged)[slot];
        places[i] = Index(shifts[digit_of(key, pass)]) + slot;
        if (slot < held && (left > 0 || GOAL != POSITIONS)) to[places[i]] = key;
    }
    if constexpr (HAS_POSITIONS) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) static_cast<Position*>(staged)[ranks[i]] = positions[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            const u32 slot = i * THREADS + threadIdx.x;
            const Position position = static_cast<Position*>(staged)[slot];
            if (slot < held && left > 0) positions_of(pass)[places[i]] = position;
            if (slot < held && left == 0) line.write_position(places[i], position);
        }
    }
}
