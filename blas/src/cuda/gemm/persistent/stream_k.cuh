// Stream-K (Osama et al., 2023): the tiles of a last, partial wave are shared along k.
//
// A tile here is that of a whole cluster. The k-tiles are numbered in one sequence, of which each
// cluster takes an equal run. A run is no longer than a tile, so it has a piece of one tile or of
// two. Every warp leaves the sums of a piece in the workspace, and the last to do so for its part
// of a tile adds them all, in the order of k. So nobody waits, and the bits do not depend on who
// comes last.

// The k-tiles from `first` on of a tile.
struct Piece {
    u32 tile;
    int first, count;
};

struct StreamK {
    // Room for the sums of `tiles + clusters` pieces, and a zero for each warp of each tile.
    Vector<f64, 2>* sums;
    u32* counters;
    // The tiles that are shared, and the clusters that share them.
    u32 tiles, clusters;

    static INLINE u32 own_cluster() { return blockIdx.x / CLUSTER; }

    // Where a cluster's run starts, if a tile has `len` k-tiles.
    INLINE u32 start_of(u32 cluster, u32 len) const {
        return u64(cluster) * tiles * len / clusters;
    }

    INLINE u32 cluster_of(u32 k_tile, u32 len) const {
        return (u64(k_tile + 1) * clusters - 1) / (tiles * len);
    }

    // The first or the second piece of this cluster. It may have no k-tiles.
    INLINE Piece piece(int number, u32 len) const {
        if (own_cluster() >= clusters) return {};
        const u32 start = start_of(own_cluster(), len), end = start_of(own_cluster() + 1, len);
        const u32 tile = start / len + number, from = larger(start, tile * len);
        return {tile, int(from - tile * len), int(smaller(end, (tile + 1) * len) - from)};
    }

    // Hands in a warp's sums for its piece of `tile`. Returns true if it came last, and they are
    // now those of the whole tile.
    template <int CONSUMERS, typename Sums>
    INLINE bool join(Sums& own, u32 tile, u32 len) const {
        constexpr int PAIRS = Sums::ROWS * Sums::COLUMNS / 2, WARPS = CLUSTER * CONSUMERS;
        const int warp = cluster_rank() * CONSUMERS + threadIdx.x / WARP;
        const auto slot = [&](u32 cluster) {
            return sums + ((tile + cluster) * WARPS + warp) * PAIRS * WARP + lane();
        };
        const auto pair = [&](int i) {
            return own.sums[0][i / 2 / Sums::ACROSS][i / 2 % Sums::ACROSS] + i % 2 * 2;
        };
        Vector<f64, 2>* const to = slot(own_cluster());
#pragma unroll
        for (int i = 0; i < PAIRS; ++i) to[i * WARP] = {pair(i)[0], pair(i)[1]};

        const u32 first = cluster_of(tile * len, len), last = cluster_of((tile + 1) * len - 1, len);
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
        for (u32 cluster = first; cluster <= last; ++cluster) {
            const Vector<f64, 2>* const from = slot(cluster);
#pragma unroll
            for (int i = 0; i < PAIRS; ++i) {
                const Vector<f64, 2> terms = from[i * WARP];
                pair(i)[0] += terms.at[0], pair(i)[1] += terms.at[1];
            }
        }
        return true;
    }
};
