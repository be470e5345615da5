// Copies between layouts that run along different axes. A block turns one square tile in shared
// memory, so that both its reads and its writes are coalesced.
//
// Parameters: SIZE of an element, DEPTH of the stack, SIDE of a tile.

using Element = Bytes<SIZE>;
constexpr int TO = 0, FROM = 1;

struct Arguments {
    Element* to;
    const Element* from;
    Loop<2> along_to;
    Loop<2> along_from;
    LoopNest<2> stack;
};

KERNEL(const Arguments args) {
    // The spare column spreads a column of the tile over all banks.
    const auto tile = shared_memory<Element[SIDE + 1]>();
    const u32 across = ceil_div(args.along_to.len, SIDE),
              down = ceil_div(args.along_from.len, SIDE);
    const u64 first_i = u64(blockIdx.x % across) * SIDE,
              first_j = u64(blockIdx.x / across % down) * SIDE;
    const auto plane = args.stack.offsets<DEPTH>(blockIdx.x / across / down);
    const auto inside = [&](int i, int j) {
        return first_i + i < args.along_to.len && first_j + j < args.along_from.len;
    };
    const auto offset = [&](int side, int i, int j) {
        return plane.of[side] + i64(first_i + i) * args.along_to.strides[side] +
               i64(first_j + j) * args.along_from.strides[side];
    };

    const int lane = threadIdx.x % SIDE;
#pragma unroll
    for (int step = 0; step < SIDE; step += THREADS / SIDE) {
        const int i = step + threadIdx.x / SIDE;
        if (inside(i, lane)) tile[i][lane] = args.from[offset(FROM, i, lane)];
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < SIDE; step += THREADS / SIDE) {
        const int j = step + threadIdx.x / SIDE;
        if (inside(lane, j)) args.to[offset(TO, lane, j)] = tile[lane][j];
    }
}
