// Splits each f32 entry of a factor into three of bf16 whose sum it is. A thread takes one vector.

constexpr int WIDTH = 8, PARTS = 3;
// Below the first, the products of the last parts would underflow. From the second on, a product of
// parts could overflow where that of the entries does not.
constexpr f32 LEAST = 0x1p-52f, BOUND = 0x1p63f;

struct Arguments {
    const f32* from;
    // The distances between the entries of a row, between rows, and between matrices.
    i64 strides[3];
    Vector<bf16, WIDTH>* to;
    u64 len, rows, matrices;
    // A word for each product, which is set if it needs an entry that cannot be split.
    u32* unsplit;
    u64 products;
};

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    const u32 vectors = ceil_div(args.len, WIDTH), blocks = ceil_div(vectors * args.rows, THREADS);
    const u32 matrix = blockIdx.x / blocks, at = blockIdx.x % blocks * THREADS + threadIdx.x;
    const u32 row = at / vectors, first = at % vectors * WIDTH;
    if (row >= args.rows) return;
    const f32* const from = args.from + matrix * args.strides[2] + row * args.strides[1];
    f32 rest[WIDTH];
    bool fits = true;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
        rest[i] = first + i < args.len ? from[(first + i) * args.strides[0]] : 0;
        fits &= rest[i] == 0 || (fabs(rest[i]) >= LEAST && fabs(rest[i]) < BOUND);
    }
#pragma unroll
    for (int part = 0; part < PARTS; ++part) {
        Vector<bf16, WIDTH> narrow;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i)
            store_rounded(narrow.at + i, rest[i]), rest[i] -= widened(narrow.at[i]);
        args.to[(u64(matrix) * PARTS + part) * args.rows * vectors + at] = narrow;
    }
    // A factor that is broadcast belongs to every product.
    for (u64 product = matrix; !fits && product < args.products; product += args.matrices)
        args.unsplit[product] = 1;
}
