// Large products on sm_90. The grid has a block for each multiprocessor, which takes tile after
// tile.
//
// One thread of the last warpgroup is the producer: it has the tensor memory accelerator fill the
// STAGES of shared memory, and runs on into the next tile while the other warps, the consumers,
// store this one. The blocks of a cluster take tiles above each other, and each fetches a share of
// b for all.
//
// A stage has a barrier that says when it is full, and one that says when every consumer of the
// cluster has left it. All those threads take the k-tiles in one order, and each waits only for an
// earlier step of that order in its own cluster, whose blocks run together. So none can deadlock.
//
// Parameters: STAGES; the PARTS of each factor, which are 3 if it has been split.

constexpr int CONSUMERS = WARPS[0] * WARPS[1];
static_assert(THREADS == (CONSUMERS + 4) * WARP, "the producer has a warpgroup to itself");

struct Arguments {
    TensorMap a, b;
    Task task;
    Blend blend;
    // For split factors, a word for each matrix that is not zero if it must be left out.
    const u32* skipped;
    u64 blocks;
    // The factors' steps through their maps, for each matrix: 0 or 1.
    u32 a_step, b_step;
    u64 padding;
};

// A place in the ring of stages.
struct Cursor {
    u32 stage = 0, parity = 0;

    INLINE In* k_tiles() const { return shared_memory<In>() + stage * STAGE_SIZE; }
    INLINE TransactionBarrier& full() const { return barriers()[stage]; }
    INLINE TransactionBarrier& empty() const { return barriers()[STAGES + stage]; }

    INLINE void advance() {
        if (++stage == STAGES) stage = 0, parity ^= 1;
    }

    static INLINE TransactionBarrier* barriers() {
        return reinterpret_cast<TransactionBarrier*>(shared_memory<In>() + STAGES * STAGE_SIZE);
    }
};

// Calls `work` with each of this block's tiles. The last of a cluster's may lie below the matrix.
template <typename Work>
INLINE void for_each_tile(const Arguments& args, const Work& work) {
    const TileOrder<CLUSTER * TILE_ROWS> order(args.task);
    const u32 count = order.tiles() * u32(args.task.count);
    for (u32 number = blockIdx.x / CLUSTER; number < count; number += u32(args.blocks) / CLUSTER) {
        TilePlace place = order.place(number);
        place.top += cluster_rank() * TILE_ROWS;
        if (PARTS == 1 || args.skipped[place.matrix] == 0) work(place);
    }
}

INLINE void produce(const Arguments& args, int k) {
    Cursor cursor;
    for_each_tile(args, [&](TilePlace place) {
        for (int step = 0; step < k; step += STEPS, cursor.advance()) {
            cursor.empty().await(cursor.parity ^ 1);
            cursor.full().arrive_expecting(STAGE_SIZE * sizeof(In));
            In *const a = cursor.k_tiles(), *const b = a + PARTS * BoxesOfA::SIZE;
#pragma unroll
            for (int part = 0; part < PARTS; ++part) {
                BoxesOfA::fetch<1>(a, args.a,
                                   {int(place.top), step, part, int(place.matrix * args.a_step)},
                                   cursor.full());
                BoxesOfB::fetch<CLUSTER>(
                    b, args.b, {int(place.left), step, part, int(place.matrix * args.b_step)},
                    cursor.full());
            }
        }
    });
}

INLINE void consume(const Arguments& args, int k) {
    Cursor next, oldest;
    const auto acquire = [&] {
        next.full().await(next.parity);
        const u32 stage = next.stage;
        next.advance();
        return stage;
    };
    const auto release = [&] {
        __syncwarp();
        if (lane() < CLUSTER) oldest.empty().arrive_in(lane());
        oldest.advance();
    };
    for_each_tile(args, [&](TilePlace place) {
        Sums sums;
        sums.accumulate(ceil_div(k, STEPS), acquire, release);
        store_tile(args.task, args.blend, sums, place);
    });
}

KERNEL(const GRID_CONSTANT Arguments args) {
    if (Cursor cursor{threadIdx.x}; cursor.stage < STAGES)
        cursor.full().init(1), cursor.empty().init(CLUSTER * CONSUMERS);
    cluster_barrier();
    wait_for_previous_kernel();
    // Two warpgroups of consumers need most of the producer's registers.
    if (threadIdx.x >= CONSUMERS * WARP) {
        if constexpr (CONSUMERS > 4) give_up_registers<40>();
        if (threadIdx.x == CONSUMERS * WARP) produce(args, args.task.columns(A));
    } else {
        if constexpr (CONSUMERS > 4) take_registers<232>();
        consume(args, args.task.columns(A));
    }
    // The others may still arrive at this block's barriers.
    if constexpr (CLUSTER > 1) cluster_barrier();
}
