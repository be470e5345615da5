// The tentative prolongator, by Gram-Schmidt orthogonalisation within each aggregate.

// Writes the rows of a node, with the near-null vectors as their values.
INLINE void expand(const Arguments& args, u32 node) {
    const u32 width = args.a.starts[node + 1] > args.a.starts[node] ? args.width : 0;
    u64 entry = args.a.starts[node] * args.block_size * args.width,
        row = u64(node) * args.block_size;
    for (const u64 end = row + args.block_size; row < end; ++row) {
        args.starts[row] = entry;
        for (u32 k = 0; k < width; ++k, ++entry) {
            args.columns[entry] = args.a.columns[args.a.starts[node]] * width + k;
            args.result[entry] = args.values[row * width + k];
        }
    }
    if (node + 1 == args.rows) args.starts[row] = entry;
}

// QR of the rows of an aggregate's nodes, in place. A column that depends on the earlier ones
// becomes zero. Each projection is made twice, which leaves Q orthogonal to working precision.
INLINE void orthonormalise(const Arguments& args, u32 aggregate) {
    const u32 width = args.width;
    const auto for_each_row = [&](const auto& visit) {
        args.for_each(aggregate, [&](u64, u32 node) {
            Scalar* const first = args.result + args.starts[u64(node) * args.block_size];
            for (u32 row = 0; row < args.block_size; ++row) visit(first + u64(row) * width);
        });
    };
    const auto dot = [&](u32 i, u32 j) {
        Wide sum = {0, 0};
        for_each_row(
            [&](Scalar* row) { sum = multiply_add(conjugate(wide(row[i])), wide(row[j]), sum); });
        return sum;
    };
    Scalar* const triangle = args.triangles + u64(aggregate) * width * width;
    for (u32 j = 0; j < width; ++j) {
        const f64 before = sqrt(dot(j, j).re);
        for (u32 turn = 0; turn < 2 * j; ++turn) {
            const u32 i = turn % j;
            const Scalar projection = nearest(dot(i, j));
            for_each_row([&](Scalar* row) { row[j] = row[j] - projection * row[i]; });
            triangle[i * width + j] = triangle[i * width + j] + projection;
        }
        const f64 norm = sqrt(dot(j, j).re);
        const bool is_kept = norm > DEPENDENCE * before;
        for_each_row(
            [&](Scalar* row) { row[j] = nearest(wide(row[j]) * (is_kept ? 1 / norm : 0)); });
        triangle[j * width + j] = scalar(is_kept ? norm : 0);
    }
}
