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
// Parameters: STAGES; the PARTS of each factor, which are 3 if it has been split; whether the last
// wave takes STREAM_K; the HEAD_START in cycles.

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
    StreamK stream_k;
    u64 padding[6];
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

// Calls `work` with each of this block's whole tiles, and then with its pieces of shared ones. The
// last tile of a cluster may lie below the matrix.
template <typename Work>
INLINE void for_each_tile(const Arguments& args, const Work& work) {
    const TileOrder<CLUSTER * TILE_ROWS> order(args.task);
    const int len = ceil_div(args.task.columns(A), STEPS);
    const u32 step = u32(args.blocks) / CLUSTER;
    const u32 whole = order.tiles() * u32(args.task.count) - (STREAM_K ? args.stream_k.tiles : 0);
    // One loop keeps one copy of the work. With stream-K, the whole tiles make whole waves.
    for (u32 number = blockIdx.x / CLUSTER; number < whole + STREAM_K * 2 * step; number += step) {
        const bool is_shared = STREAM_K && number >= whole;
        const Piece piece =
            is_shared ? args.stream_k.piece(number - whole >= step, len) : Piece{0, 0, len};
        if (STREAM_K && piece.count <= 0) return;
        TilePlace place = order.place(is_shared ? whole + piece.tile : number);
        place.top += cluster_rank() * TILE_ROWS;
        if (PARTS == 1 || args.skipped[place.matrix] == 0) work(place, piece, len);
    }
}

INLINE void produce(const Arguments& args) {
    Cursor cursor;
    for_each_tile(args, [&](TilePlace place, Piece piece, int) {
        const int end = (piece.first + piece.count) * STEPS;
        for (int step = piece.first * STEPS; step < end; step += STEPS, cursor.advance()) {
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

// A template, so that it is compiled only for a kernel that has stream-K.
template <typename Sums>
INLINE bool join(const StreamK& stream_k, Sums& sums, u32 tile, int len) {
    if constexpr (STREAM_K) return stream_k.join<CONSUMERS>(sums, tile, len);
    return true;
}

INLINE void consume(const Arguments& args) {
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
    // With a head start for one warpgroup, each stores its sums while the other multiplies.
    if constexpr (HEAD_START > 0) wait_cycles(threadIdx.x >= 4 * WARP ? HEAD_START : 0);
    for_each_tile(args, [&](TilePlace place, Piece piece, int len) {
        Sums sums;
        sums.accumulate(piece.count, acquire, release);
        if (piece.count == len || join(args.stream_k, sums, piece.tile, len))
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
        if (threadIdx.x == CONSUMERS * WARP) produce(args);
    } else {
        if constexpr (CONSUMERS > 4) take_registers<232>();
        consume(args);
    }
    // The others may still arrive at this block's barriers.
    if constexpr (CLUSTER > 1) cluster_barrier();
}
