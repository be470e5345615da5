//! Tuning numbers of the sorts. None of them changes a result.

// The CPU.

/// Up to this length, a sorting network takes a line in each lane.
pub(super) const MAX_NETWORK_LEN: usize = 128;
/// The lines that go through a network together.
pub(super) const NETWORK_LINES: usize = 16;
/// Up to this length, a comparison sort beats another distribution.
pub(super) const MAX_COMPARED_LEN: usize = 96;
/// A bucket of up to this length is left to the insertion sort that follows a distribution.
pub(super) const MAX_INSERTED_LEN: usize = 12;
/// A distribution takes up to so many bits if that leaves about one entry in each bucket.
pub(super) const MAX_FINAL_BITS: u32 = 15;
/// Any other takes so many, with which the ends of its buckets stay in L1.
pub(super) const PARTITION_BITS: u32 = 8;
/// The longest run that one thread sorts in its scratch. A longer line is partitioned first.
pub(super) const MAX_RUN_LEN: usize = 1 << 19;
/// From this length on, threads share a line if the batch has too few.
pub(super) const MIN_SHARED_LEN: usize = 1 << 16;
/// That partition counts the keys in cells of so many bits, and joins those into its buckets.
pub(super) const CELL_BITS: u32 = 17;
/// The most buckets that it aims for, and the least length of each.
pub(super) const MAX_BUCKETS: usize = 1024;
pub(super) const MIN_BUCKET_LEN: usize = 1 << 13;
/// The keys from which it estimates their range. The most extreme at each end are left out.
pub(super) const SAMPLES: usize = 1024;
pub(super) const OUTLIERS: usize = 2;
/// The entries that are converted at a time.
pub(super) const TILE_LEN: usize = 512;
/// A rough cost of an entry.
pub(super) const CYCLES_PER_ENTRY: usize = 24;

// A GPU.

/// The entries of each thread in a bitonic sort.
pub(super) const BITONIC_ITEMS: usize = 8;
/// The entries of a block in that sort: the fewest, and the most, which is also its longest line.
pub(super) const BITONIC_TILES: [usize; 2] = [1024, 4096];
/// The threads of a block of the radix sort, of which the first 256 have a digit each.
pub(super) const RADIX_THREADS: usize = 384;
/// The tiles of that sort that one block counts at the start.
pub(super) const COUNTED_TILES: usize = 4;
/// The lines of one radix sort have at most so many entries, unless one line has more.
pub(super) const MAX_SLAB_ENTRIES: usize = 1 << 25;

/// The entries of each thread in the radix sort, given the bytes of a key and its position.
pub(super) fn radix_items(entry_bytes: usize) -> usize {
    if entry_bytes <= 4 { 20 } else { 12 }
}
