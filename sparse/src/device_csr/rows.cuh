// The arrays of a CSR pattern, and searches in them.

// The number of `values` below `key`. They must ascend.
template <typename T>
INLINE u32 lower_bound(const T* values, u32 count, T key) {
    u32 first = 0;
    while (count > 0) {
        const u32 half = count / 2;
        const bool is_below = values[first + half] < key;
        first = is_below ? first + half + 1 : first;
        count = is_below ? count - half - 1 : half;
    }
    return first;
}

struct Rows {
    const u64* starts;
    const u32* columns;

    // The row that has `entry`, among so many `rows`.
    INLINE u32 row_of(u64 entry, u32 rows) const {
        return lower_bound(starts + 1, rows, entry + 1);
    }

    // The first entry of a sorted row whose column is not below `column`, or else the row's end.
    INLINE u64 find(u32 row, u32 column) const {
        const u64 first = starts[row];
        return first + lower_bound(columns + first, u32(starts[row + 1] - first), column);
    }
};
