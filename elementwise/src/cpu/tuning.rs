//! Tuning numbers of the CPU backend.
//!
//! The tile and chunk sizes decide the order of a sum, and so its bits. They are therefore
//! constants, and do not follow the processor's caches.

/// The most lanes of most tiles: enough to spread the cost of interpreting a step.
pub(super) const MAX_TILE: usize = 512;
/// From this traffic on, a pass with few operands has longer tiles, whose elements take so many bytes. Few
/// loads are under way between two tiles, and from memory that is felt.
pub(super) const LONG_TILES_FROM_BYTES: usize = 8 << 20;
pub(super) const LONG_TILE_BYTES: usize = 32 << 10;
/// What the virtual registers may take of the L1 cache. A program that needs many gets shorter
/// tiles.
pub(super) const REGISTER_BYTES: usize = 20 << 10;
/// The lanes that a simple step takes at a time: whole SIMD registers at every level.
pub(super) const GROUP: usize = 16;
/// The SIMD registers that an elementary function takes at a time, to hide its latency.
pub(super) const FUNCTION_REGISTERS: usize = 4;

/// The least traffic for which a pass prefetches. A pass that moves less finds its inputs in the
/// cache.
pub(super) const PREFETCH_FROM_BYTES: usize = 1 << 20;
/// What a store writes between two steps of the prefetcher, so that loads and stores overlap.
pub(super) const BURST_BYTES: usize = 1024;
/// The runs that a scan sums between two steps of the prefetcher.
pub(super) const RUNS_PER_PREFETCH: usize = 8;

/// The shortest line that the lanes go along. To reduce across the lanes of a shorter line costs
/// more than to gather its values across lines.
pub(super) const MIN_LEN_ALONG: usize = 128;
/// Up to this length, an innermost axis is too short for the lanes to go along it.
pub(super) const MAX_SHORT_ROW: usize = 16;
/// Such rows are added four at a time up to this number, and beyond it pairwise.
pub(super) const MAX_SERIAL_ROWS: usize = 48;
/// The points of a chunk if the lanes go along a line: enough to spread the final reduction across
/// the lanes, and few enough for threads to share a line.
pub(super) const CHUNK_ALONG: usize = 1 << 15;
/// The points of a chunk if each lane has a line. A block then has a tile of such chunks.
pub(super) const CHUNK_ACROSS: usize = 1 << 10;

/// The steps, or bytes moved, that take about one cycle. The runtime decides from this estimate how
/// many threads to use.
pub(super) const WORK_PER_CYCLE: usize = 8;
/// A rough cost of making a thread's interpreter, which allocates, for each range of blocks.
pub(super) const SETUP_CYCLES: usize = 2000;
/// A rough cost of starting and finishing a block of a fold.
pub(super) const CYCLES_PER_FOLD_BLOCK: usize = 200;
