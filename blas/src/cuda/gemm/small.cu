// Small products, a group of them in each block.
//
// Their speed is that of memory, so all threads move the whole group between global and shared
// memory with coalesced accesses. In between, a team of threads multiplies each product.
//
// Parameters: M, N, K; the TILE_ROWS and TILE_COLUMNS of a thread; the UPLO of c, and whether it is
// HERMITIAN.

struct Arguments {
    Task task;
    Blend blend;
};
constexpr int TEAM_ROWS = ceil_div(M, TILE_ROWS), TEAM_COLUMNS = ceil_div(N, TILE_COLUMNS);
constexpr int TEAM = TEAM_ROWS * TEAM_COLUMNS;

KERNEL(const Arguments args) {
    const Task& task = args.task;
    const Index first = Index(blockIdx.x) * GROUP;
    const SharedMatrices<In, A, M, K> a{task, shared_memory<Scalar>(), first};
    const SharedMatrices<In, B, K, N> b{task, a.end(), first};
    // c takes the place of the factors, once they have been used.
    const SharedMatrices<Out, C, M, N, UPLO> c{task, a.shared, first};
    load_both(a, b);
    __syncthreads();

    // The rows and columns of a team's members interleave. Those past the edge repeat the last.
    const u32 matrix = threadIdx.x / TEAM;
    const auto row = [](int i) { return threadIdx.x % TEAM / TEAM_COLUMNS + i * TEAM_ROWS; };
    const auto column = [](int j) { return threadIdx.x % TEAM_COLUMNS + j * TEAM_COLUMNS; };
    Scalar sums[TILE_ROWS][TILE_COLUMNS] = {};
    if (matrix < a.count()) {
#pragma unroll 8
        for (int k = 0; k < K; ++k) {
#pragma unroll
            for (int i = 0; i < TILE_ROWS; ++i) {
#pragma unroll
                for (int j = 0; j < TILE_COLUMNS; ++j) {
                    sums[i][j] = multiply_add(a.staged(matrix, smaller<u32>(row(i), M - 1), k),
                                              b.staged(matrix, k, smaller<u32>(column(j), N - 1)),
                                              sums[i][j]);
                }
            }
        }
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) {
#pragma unroll
        for (int j = 0; j < TILE_COLUMNS; ++j) {
            if (matrix < GROUP && row(i) < M && column(j) < N)
                c.staged(matrix, row(i), column(j)) = sums[i][j];
        }
    }
    __syncthreads();
    c.store<true, HERMITIAN>(args.blend);
}
