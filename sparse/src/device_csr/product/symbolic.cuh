// The arguments of the kernels that find the pattern of a product.

constexpr u32 NO_COLUMN = 0xffffffff;

struct Arguments {
    Rows a;
    // Null for the identity.
    Rows b;
    // Without `columns`, these take the length of each row.
    u64* starts;
    u32* columns;
    // The `count` rows to work on, or null for all.
    const u32* listed;
    u32* deferred;
    // It counts the deferred rows, or the entries in bitmaps, which stop once it passes `limit`.
    u64* counter;
    u64 limit, width, count;
    // The threads of a row of the product, and those among them that share a row of b.
    u32 lanes, lanes_of_b;

    // Visits this lane's share of the columns of a row's terms, from the column `least` on. Once
    // `visit` returns false, it leaves that row of b, and goes on with the next only if it RESUMES.
    template <bool RESUMES, typename Visit>
    INLINE void for_each_column(u32 row, u32 lane, u32 least, const Visit& visit) const {
        const u32 shift = __ffs(lanes_of_b) - 1;
        const u64 end = a.starts[row + 1];
        for (u64 entry = a.starts[row] + (lane >> shift); entry < end; entry += lanes >> shift) {
            const u32 k = a.columns[entry];
            if (!b.starts) {
                if (k >= least && !visit(k) && !RESUMES) return;
                continue;
            }
            const u64 first = least == 0 ? b.starts[k] : b.find(k, least);
            const u32* const columns_of_b = b.columns + first;
            const u32 len = b.starts[k + 1] - first;
            for (u32 at = lane & (lanes_of_b - 1); at < len; at += lanes_of_b) {
                if (visit(columns_of_b[at])) continue;
                if (!RESUMES) return;
                break;
            }
        }
    }
};
