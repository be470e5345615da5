//! The sizes of a copy's tiles and blocks. None of them changes a result.

/// Below this length on either side, most of a tile would be idle.
pub(super) const MIN_TILED_LEN: usize = 16;

/// A contiguous copy of this size is too little for a second thread, and so needs no plan.
pub(super) const CPU_SMALL_BYTES: usize = 64 << 10;
/// Both sides of a tile of the largest elements fit in L1 together.
pub(super) const CPU_TILE_SIDE: usize = 32;
/// A block of a copy by runs is as much work as a tile.
pub(super) const CPU_BLOCK_ELEMENTS: usize = CPU_TILE_SIDE * CPU_TILE_SIDE;

/// A warp reads and writes one row of a tile.
pub(super) const GPU_TILE_SIDE: usize = 32;
/// A thread issues this many loads before its first store, to hide their latency.
pub(super) const GPU_ELEMENTS_PER_THREAD: usize = 4;
