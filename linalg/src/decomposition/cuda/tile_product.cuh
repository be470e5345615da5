// A block's product of two matrices into a tile of TILE x TILE, for shapes that only the GPU knows.

// Each thread has every SPREAD-th row and column of the tile.
constexpr int SPREAD = 16;

// Passes `store(i, j, sum)` the sum of `left(i, k) right(k, j)` over `len` values of k, for so many
// `rows` and `columns`. It needs shared `memory` for 2 SPREAD (TILE + 1) values.
template <typename T, typename Left, typename Right, typename Store>
INLINE void multiply_tile(T* memory, int rows, int columns, int len, const Left& left,
                          const Right& right, const Store& store) {
    constexpr int OWN = TILE / SPREAD, PITCH = TILE + 1;
    const int x = threadIdx.x % SPREAD, y = threadIdx.x / SPREAD;
    T *const lefts = memory, *const rights = memory + SPREAD * PITCH;
    T sums[OWN][OWN] = {}, next[2][OWN];
    const auto fetch = [&](int step) {
#pragma unroll
        for (int at = 0; at < OWN; ++at) {
            const int i = x + at * SPREAD, j = y + at * SPREAD;
            next[0][at] = i < rows && step + y < len ? left(i, step + y) : T{};
            next[1][at] = j < columns && step + x < len ? right(step + x, j) : T{};
        }
    };
    fetch(0);
    for (int step = 0; step < len; step += SPREAD) {
#pragma unroll
        for (int at = 0; at < OWN; ++at) {
            lefts[y * PITCH + x + at * SPREAD] = next[0][at];
            rights[x * PITCH + y + at * SPREAD] = next[1][at];
        }
        __syncthreads();
        fetch(step + SPREAD);
#pragma unroll 4
        for (int k = 0; k < SPREAD; ++k) {
#pragma unroll
            for (int at = 0; at < OWN * OWN; ++at) {
                T& sum = sums[at / OWN][at % OWN];
                sum = multiply_add(lefts[k * PITCH + x + at % OWN * SPREAD],
                                   rights[k * PITCH + y + at / OWN * SPREAD], sum);
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int at = 0; at < OWN * OWN; ++at) {
        const int i = x + at % OWN * SPREAD, j = y + at / OWN * SPREAD;
        if (i < rows && j < columns) store(i, j, sums[at / OWN][at % OWN]);
    }
}
