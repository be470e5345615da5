//! Tuning numbers of the CPU backend. None of them changes a result.

/// The elements of a block: enough to spread the cost of finding its runs.
pub(super) const BLOCK_ELEMENTS: usize = 4096;
/// The real values in a tile. Three tiles of `f64` stay in the L1 cache.
pub(super) const TILE: usize = 512;

/// How far ahead of its loads a streaming conversion prefetches, in bytes, to cover memory's
/// latency.
pub(super) const PREFETCH_DISTANCE: usize = 2048;
/// The fewest values for which it pays to convert a head apart, so that the stores are aligned.
pub(super) const MIN_ALIGNED_LEN: usize = 512;

/// A rough cost of a block that goes straight from memory to memory. The runtime decides from such
/// costs how many threads to wake.
pub(super) const DIRECT_BLOCK_CYCLES: usize = BLOCK_ELEMENTS / 4;
/// A rough cost of a block that goes through tiles.
pub(super) const TILED_BLOCK_CYCLES: usize = 2 * BLOCK_ELEMENTS;
/// A rough cost of a block whose loss is measured.
pub(super) const LOSS_BLOCK_CYCLES: usize = 4 * BLOCK_ELEMENTS;
