//! The numbers that tune the operations on a [`DeviceCsr`](super::DeviceCsr).

/// A product of fewer bytes is built without asking how much memory the host has left.
pub(crate) const SMALL_PRODUCT_BYTES: usize = 64 << 20;

/// The rows in one task of a product on the CPU.
pub(crate) const ROWS_PER_TASK: usize = 64;

/// The rows of the right operand that the CPU looks up together.
pub(crate) const LOOK_AHEAD: usize = 16;

/// The CPU reads a row's columns from a bitmap, unless that takes more words of its summary than this
/// for each. It then sorts them.
pub(crate) const SCANNED_WORDS_PER_ENTRY: usize = 8;

/// The CPU renumbers the columns of the right operand if it has this many for each entry.
pub(crate) const HYPERSPARSE_COLUMNS_PER_ENTRY: usize = 8;

/// The elements that one thread of a GPU's scan has.
pub(crate) const SCAN_ITEMS: usize = 8;

/// The slots of a row's hash table for each thread that works on the row. The first size leaves
/// room for many blocks, and the second is for the rows that a warp cannot hold in it.
pub(crate) const HASH_SLOTS: [usize; 2] = [16, 128];

/// The words of the bitmap in which a block collects the columns of a long row.
pub(crate) const BITMAP_WORDS: usize = 8192;

/// The entries of a product that one warp accumulates in shared memory.
pub(crate) const CHUNK: usize = 512;
