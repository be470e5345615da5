// Products of any size. A block computes one tile of one c.
//
// Parameters: whether the launch is GROUPED, with products of different sizes; whether it takes
// only the CHOSEN matrices; whether it OVERLAPS the kernel before it, as look_ahead.rs explains.

struct Product {
    Task task;
    Blend blend;
};

struct GroupedProduct {
    Product product;
    u64 first_block;
};

struct Arguments {
    // The product of a launch that is not GROUPED.
    Product product;
    const GroupedProduct* group;
    u64 group_len;
    // A word for each matrix, which is not zero if it is chosen.
    const u32* chosen;
};

// A binary search for the product that this block works on.
INLINE const GroupedProduct& find_in_group(const Arguments& args) {
    const GroupedProduct* products = args.group;
    for (u32 left = args.group_len; left > 1; left -= left / 2) {
        if (products[left / 2].first_block <= blockIdx.x) products += left / 2;
    }
    return *products;
}

// `block` counts from the product's first.
INLINE void multiply_tile(const Product& product, u32 block, const u32* chosen) {
    const Task& task = product.task;
    const TilePlace place = TileOrder<TILE_ROWS>(task).place(block);
    const auto [matrix, top, left] = place;
    const int rows = rows_of(task, place), columns = columns_of(task, place);
    // The divisions above overlap the end of the kernel before this one.
    if constexpr (!GROUPED && !OVERLAPS) wait_for_previous_kernel();
    if (CHOSEN && chosen[matrix] == 0) return;
    if (!is_in<UPLO>(top + rows - 1, left) && !is_in<UPLO>(top, left + columns - 1)) return;

    Sums sums;
    accumulate(
        sums,
        {task.entry<In, A>(matrix, top, 0), task.strides(A).row, task.strides(A).column, rows},
        {task.entry<In, B>(matrix, 0, left), task.strides(B).column, task.strides(B).row, columns},
        task.columns(A));
    store_tile(task, product.blend, sums, place);
}

KERNEL(const Arguments args) {
    if constexpr (GROUPED) {
        wait_for_previous_kernel();
        const GroupedProduct& own = find_in_group(args);
        multiply_tile(own.product, blockIdx.x - own.first_block, args.chosen);
    } else {
        multiply_tile(args.product, blockIdx.x, args.chosen);
        // The last block is the least likely to keep others from starting while it waits.
        const u32 blocks =
            TileOrder<TILE_ROWS>(args.product.task).tiles() * args.product.task.count;
        if (OVERLAPS && blockIdx.x + 1 == blocks) wait_for_previous_kernel();
    }
}
