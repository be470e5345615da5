//! The numbers that steer the choice of format.

/// A transposed pattern of at most this size is not worth cutting into slabs.
pub(crate) const MIN_SLAB_BYTES: usize = 64 << 10;

/// About how much memory the analysis keeps for each slab, even an empty one.
pub(crate) const SLAB_RECORD_BYTES: usize = 512;

/// One thread analyses about this many rows and entries at a time.
pub(crate) const BUILDER_SIZE: usize = 1 << 17;

/// The shared memory for a window's segments of `x`. It leaves room for several blocks on a
/// multiprocessor.
pub(crate) const GPU_GATHERED_BYTES: usize = 16 << 10;

/// The scratch for a window's segments of `x`, which must stay in a core's cache.
pub(crate) const CPU_GATHERED_BYTES: usize = 128 << 10;

/// With fewer rows, a GPU's threads are too few to hide the time that one takes for a long row.
pub(crate) const FEW_ROWS: usize = 1 << 16;

/// A transposed pattern is hypersparse if it has more than this many rows for each entry.
pub(crate) const HYPERSPARSE_ROWS_PER_ENTRY: usize = 3;

/// In a hypersparse pattern, a window with fewer entries is smaller as a list of its non-empty
/// rows.
pub(crate) const MIN_WINDOW_ENTRIES: usize = 80;

/// A row of up to this many entries is never left to CSR-adaptive.
pub(crate) const SHORT_ROW: usize = 32;

/// A row that is longer than this multiple of the mean would keep the other lanes of its slice
/// idle.
pub(crate) const MAX_ROW_TO_MEAN: usize = 4;

/// A smaller `x` stays in the cache, so it is neither reordered nor prefetched.
pub(crate) const MIN_X_BYTES: usize = 1 << 20;

/// Packing an element of `x` costs as much as a few entries, so each must be used this often on
/// average.
pub(crate) const MIN_MEAN_USES: usize = 4;

/// Reordering pays if the most used column in every so many together hold half of the entries.
pub(crate) const COLUMNS_PER_POPULAR: usize = 8;

/// The most diagonals in a band. One warp walks all of them, so a much longer band would hold up
/// the rest.
pub(crate) const MAX_DIAGONALS: usize = 512;

/// A matrix with up to so many entries for each multiprocessor is small: its product on a GPU is
/// bound by latency, and not by bandwidth.
pub(crate) const SMALL_ENTRIES_PER_MULTIPROCESSOR: usize = 1 << 14;
