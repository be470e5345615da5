// The values of a product c = a b. A warp accumulates a chunk of consecutive entries in shared
// memory, and finds the entry of each term by a binary search.
//
// The lanes of a row take the entries of a one after another, and share out each row of b. So no
// two of them add to one entry at a time, and the order of every sum is fixed.
//
// Parameters: the entries of a CHUNK, and whether this launch IS_LONG: for the rows that exceed
// one.

struct Arguments {
    Rows a, b, c;
    const Scalar* a_values;
    const Scalar* b_values;
    Scalar* values;
    // The threads of a short row.
    u32 rows, lanes;
};

// An entry of a, and the entries of b that it multiplies.
struct Terms {
    u64 first;
    u32 len;
    Scalar factor;

    INLINE Terms of_lane(int lane) const {
        return {shuffle(first, lane), shuffle(len, lane), shuffle(factor, lane)};
    }
};

struct Chunk {
    const Arguments& args;
    const u64 first;
    const u32 len;
    Scalar* const sums = shared_memory<Scalar>() + threadIdx.x / WARP * CHUNK;
    u32* const columns = reinterpret_cast<u32*>(shared_memory<Scalar>() + THREADS / WARP * CHUNK) +
                         threadIdx.x / WARP * CHUNK;

    INLINE void load() const {
#pragma unroll 4
        for (u32 at = threadIdx.x % WARP; at < len; at += WARP) {
            columns[at] = load_once(args.c.columns + first + at);
            sums[at] = {};
        }
        __syncwarp();
    }

    INLINE void store() const {
        for (u32 at = threadIdx.x % WARP; at < len; at += WARP) args.values[first + at] = sums[at];
        __syncwarp();
    }

    INLINE Terms terms_of(u64 entry) const {
        const u32 k = args.a.columns[entry];
        const u64 start = args.b.starts[k];
        return {start, u32(args.b.starts[k + 1] - start), args.a_values[entry]};
    }

    // Adds terms to the row that has `count` entries of the chunk from `offset` on.
    INLINE void add(Terms terms, u32 offset, u32 count, u32 lane, u32 lanes) const {
        for (u32 i = lane; i < terms.len; i += lanes) {
            const u32 column = args.b.columns[terms.first + i];
            const Scalar value = args.b_values[terms.first + i];
            u32 at = offset;
            for (u32 left = count; left > 1; left -= left / 2)
                at += columns[at + left / 2] <= column ? left / 2 : 0;
            sums[at] = multiply_add(terms.factor, value, sums[at]);
        }
        __syncwarp();
    }

    // The chunk has several whole rows, each with its own lanes. Those without a row have no
    // `turns`.
    INLINE void multiply_rows(u64 entry, u32 turns, u32 offset, u32 count) const {
        const u32 lanes = args.lanes, lane = threadIdx.x & (lanes - 1), most = warp_max(turns);
        load();
        for (u32 done = 0; done < most; done += lanes) {
            const Terms own = done + lane < turns ? terms_of(entry + done + lane) : Terms{0, 0, {}};
            for (u32 turn = 0; turn < smaller(lanes, most - done); ++turn)
                add(own.of_lane(threadIdx.x % WARP - lane + turn), offset, count, lane, lanes);
        }
        store();
    }

    // The chunk lies within one row, which has the whole warp.
    INLINE void multiply_row(u32 row) const {
        const u32 lane = threadIdx.x % WARP;
        load();
        const u64 end = args.a.starts[row + 1];
        for (u64 entry = args.a.starts[row]; entry < end; entry += WARP) {
            Terms own = entry + lane < end ? terms_of(entry + lane) : Terms{0, 0, {}};
            if (IS_LONG) {
                const u32* const of_b = args.b.columns + own.first;
                const u32 before = lower_bound(of_b, own.len, columns[0]);
                own.first += before;
                own.len = lower_bound(of_b + before, own.len - before, columns[len - 1] + 1);
            }
            for (u32 left = __ballot_sync(ALL_LANES, own.len > 0); left != 0; left &= left - 1)
                add(own.of_lane(__ffs(left) - 1), 0, len, lane, WARP);
        }
        store();
    }
};

INLINE void multiply_short_rows(const Arguments& args, u64 warp) {
    const u32 shift = __ffs(args.lanes) - 1;
    const u32 first_row = smaller(warp * WARP >> shift, u64(args.rows));
    const u32 end_row = smaller(first_row + (WARP >> shift), args.rows);
    const u32 row = first_row + (threadIdx.x % WARP >> shift);
    const u64* const starts = args.c.starts;
    const u64 first = starts[first_row], len = starts[end_row] - first;
    const bool is_row = row < end_row;
    const u64 entry = is_row ? args.a.starts[row] : 0;
    const u32 turns = is_row ? args.a.starts[row + 1] - entry : 0;
    if (len <= CHUNK && warp_max(turns) <= 2 * CHUNK) {
        const u32 offset = is_row ? starts[row] - first : 0;
        const u32 count = is_row ? starts[row + 1] - starts[row] : 0;
        return Chunk{args, first, u32(len)}.multiply_rows(entry, turns, offset, count);
    }
    for (u32 each = first_row; each < end_row; ++each) {
        const u32 count = starts[each + 1] - starts[each];
        if (count <= CHUNK) Chunk{args, starts[each], count}.multiply_row(each);
    }
}

// The warps share out all entries. A long row that reaches into a warp's share has its first or its
// last entry.
INLINE void multiply_long_rows(const Arguments& args, u64 warp) {
    const u64* const starts = args.c.starts;
    const u64 first = starts[0] + warp * CHUNK, end = smaller(first + CHUNK, starts[args.rows]);
    if (first >= end) return;
    const u32 rows[] = {args.c.row_of(first, args.rows), args.c.row_of(end - 1, args.rows)};
    for (int side = 0; side < (rows[0] == rows[1] ? 1 : 2); ++side) {
        const u32 row = rows[side];
        if (starts[row + 1] - starts[row] <= CHUNK) continue;
        const u64 from = larger(first, starts[row]);
        Chunk{args, from, u32(smaller(end, starts[row + 1]) - from)}.multiply_row(row);
    }
}

KERNEL(const Arguments args) {
    const u64 warp = (u64(blockIdx.x) * THREADS + threadIdx.x) / WARP;
    if (IS_LONG)
        multiply_long_rows(args, warp);
    else
        multiply_short_rows(args, warp);
}
