// Stream-K (Osama et al., 2023): the tiles of a last, partial wave are shared along k.
//
// Their k-tiles are numbered in one sequence, of which each block takes an equal run. A run is no
// longer than a tile, so it has a piece of one tile or of two. Every warp leaves the sums of a
// piece in the workspace, and the last to do so for its part of a tile adds them all, in the order
// of k. So nobody waits, and the bits do not depend on who comes last.

// The k-tiles from `first` on of a tile.
struct Piece {
    u32 tile;
    int first, count;
};

struct StreamK {
    // Room for the sums of `tiles + blocks` pieces, and a zero for each warp of each tile.
    Vector<f64, 2>* sums;
    u32* counters;
    // The tiles that are shared, and the blocks that share them.
    u32 tiles, blocks;

    // Where a block's run starts, if a tile has `len` k-tiles.
    INLINE u32 start_of(u32 block, u32 len) const { return u64(block) * tiles * len / blocks; }

    INLINE u32 block_of(u32 k_tile, u32 len) const {
        return (u64(k_tile + 1) * blocks - 1) / (tiles * len);
    }

    // The first or the second piece of this block. It may have no k-tiles.
    INLINE Piece piece(int number, u32 len) const {
        if (blockIdx.x >= blocks) return {};
        const u32 start = start_of(blockIdx.x, len), end = start_of(blockIdx.x + 1, len);
        const u32 tile = start / len + number, from = larger(start, tile * len);
        return {tile, int(from - tile * len), int(smaller(end, (tile + 1) * len) - from)};
    }

    // Hands in a warp's sums for its piece of `tile`. Returns true if it came last, and they are
    // now those of the whole tile.
    template <int WARPS, typename Sums>
    INLINE bool join(Sums& own, u32 tile, u32 len) const {
        constexpr int PAIRS = Sums::ROWS * Sums::COLUMNS / 2;
        const int warp = threadIdx.x / WARP;
        const auto slot = [&](u32 block) {
            return sums + ((tile + block) * WARPS + warp) * PAIRS * WARP + lane();
        };
        const auto pair = [&](int i) {
            return own.sums[0][i / 2 / Sums::ACROSS][i / 2 % Sums::ACROSS] + i % 2 * 2;
        };
        Vector<f64, 2>* const to = slot(blockIdx.x);
#pragma unroll
        for (int i = 0; i < PAIRS; ++i) to[i * WARP] = {pair(i)[0], pair(i)[1]};

        const u32 first = block_of(tile * len, len), last = block_of((tile + 1) * len - 1, len);
        u32 earlier = 0;
        __syncwarp();
        if (lane() == 0) {
            __threadfence();
            earlier = atomicInc(counters + tile * WARPS + warp, last - first);
            __threadfence();
        }
        __syncwarp();
        if (shuffle(earlier, 0) != last - first) return false;

#pragma unroll
        for (int i = 0; i < PAIRS; ++i) pair(i)[0] = pair(i)[1] = 0;
#pragma unroll 1
        for (u32 block = first; block <= last; ++block) {
            const Vector<f64, 2>* const from = slot(block);
#pragma unroll
            for (int i = 0; i < PAIRS; ++i) {
                const Vector<f64, 2> terms = from[i * WARP];
                pair(i)[0] += terms.at[0], pair(i)[1] += terms.at[1];
            }
        }
        return true;
    }
};
