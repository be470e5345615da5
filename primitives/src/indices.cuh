// Indices of any integer type, as in indices.rs.

// One of u64 that is too large becomes the largest i64.
template <typename Integer>
INLINE i64 as_index(Integer index) {
    return index > 0 && i64(index) < 0 ? i64(~0ull >> 1) : i64(index);
}

// The place of `index` in an axis of `len`, or `len` if it has none.
INLINE u64 place_of(i64 index, u64 len, bool wraps) {
    return smaller<u64>(index < 0 && wraps ? index + len : index, len);
}
