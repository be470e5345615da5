// Lists the places at which a mask is not zero, in one pass. A warp takes consecutive entries, a
// lane's worth at a time.
//
// Parameters: the ITEMS of a thread; DEPTH; Index.

static_assert(ITEMS <= 32, "a word holds a thread's entries");

struct Arguments {
    const Bits* mask;
    i64 *places, *count;
    // A ticket, and then a word of the look-back for each tile. They start as zeros.
    u64* counters;
    // The entries of the mask, and the most places that may be written.
    u64 len, room;
    LoopNest<1> nest;
};

KERNEL(const Arguments args) {
    u64& before_tile = *shared_memory<u64>();
    u32* const slots = shared_memory<u32>() + 2;
    const u32 tile = from_first_thread(*slots, [&] { return u32(atomicAdd(args.counters, 1ull)); }),
              lane = threadIdx.x % WARP;
    const Index first = (Index(tile) * THREADS + threadIdx.x - lane) * ITEMS + lane;
    u32 own = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const Index index = first + i * WARP;
        own |= u32(index < args.len && !is_zero(args.mask[args.nest.offsets<DEPTH>(index).of[0]]))
               << i;
    }
    const u32 before = block_exclusive_sum(u32(__popc(own)), slots);
    if (threadIdx.x == THREADS - 1) {
        const LookBack look_back{args.counters + 1 + tile, 1, 0};
        const u32 count = before + __popc(own);
        look_back.publish(count, tile == 0);
        before_tile = tile == 0 ? 0 : look_back.sum_before();
        look_back.publish(before_tile + count, true);
        if (u64(tile + 1) * THREADS * ITEMS >= args.len) *args.count = before_tile + count;
    }
    __syncthreads();
    u64 next = before_tile + shuffle(before, 0);
#pragma unroll 4
    for (int i = 0; i < ITEMS; ++i) {
        const u32 votes = __ballot_sync(ALL_LANES, own >> i & 1);
        const u64 place = next + __popc(votes & ((1u << lane) - 1));
        if ((own >> i & 1) && place < args.room) args.places[place] = first + i * WARP;
        next += __popc(votes);
    }
}
