//! The tuning numbers of the CPU's kernels.
//!
//! The numbers that are marked as fixed decide the order of sums, and so the bits of results. They
//! must depend neither on the number of threads nor on the caches of the core that happens to ask.

use warpmath_simt::cache::CacheSizes;
use warpmath_simt::{MAX_LANES, cache};

use crate::plan::tuning::Limits;

/// The sizes at which the blocked algorithms cut their work.
pub(crate) const CPU_LIMITS: Limits = Limits {
    applied_rows: 32,
    masked_rows: 48,
    short_sum: 16,
    // A product already adds its terms in blocks of `kc`.
    long_sum: 64 * MAX_KC,
    shared_columns: 2048,
    slab_bytes: SLAB_BYTES,
    workspace_bytes: SLAB_BYTES,
};

/// A slab of matrices stays in the second-level cache through all steps of an algorithm. Fixed,
/// since the number of matrices in a slab decides which kernel factorises them.
const SLAB_BYTES: usize = CacheSizes::DEFAULT.l2 / 2;

// The microkernel.

/// The most rows of a tile. Six rows of two registers fill AVX2's 16, and of four AVX-512's 32.
pub(crate) const MAX_TILE_ROWS: usize = 6;
/// The most registers in a row of a tile.
pub(crate) const MAX_TILE_REGISTERS: usize = 4;
/// The one tile of an instruction set without fixed-size kernels has so many rows of
/// [`GENERAL_TILE_REGISTERS`]. Eight sums are enough to hide the latency of an addition.
pub(crate) const GENERAL_TILE_ROWS: usize = 4;
/// The most registers in a row of that tile.
pub(crate) const GENERAL_TILE_REGISTERS: usize = 2;
/// The steps of `k` over packed operands that share one update of their addresses.
pub(crate) const UNROLLED_STEPS: usize = 4;
/// From this `k` on, a tile takes long enough for its part of `c` to be prefetched meanwhile.
pub(crate) const PREFETCH_C_FROM_K: usize = 96;

// Small products.

/// A product whose matrices are all this small is multiplied where it lies. Fixed.
pub(crate) const SMALL_MATRIX_BYTES: usize = 48 << 10;
/// The most rows of a `b` that stays in registers.
pub(crate) const MAX_STATIONARY_ROWS: usize = 8;
/// Up to this side, one product is faster with fixed tiles than with well-chosen ones.
pub(crate) const MAX_TINY_SIDE: usize = 16;
/// Up to this order, one square product has a kernel for its size.
pub(crate) const MAX_SQUARE_ORDER: usize = 8;
/// How far ahead a kernel with a stationary `b` prefetches all three operands.
pub(crate) const STATIONARY_LOOKAHEAD_BYTES: usize = 1 << 10;
/// How far beyond the current group of small matrices their batch is prefetched.
pub(crate) const BATCH_LOOKAHEAD_BYTES: usize = 2 << 10;
/// Groups of products that come from memory are this small, so that the stores of one overlap with
/// the work on the next.
pub(crate) const STREAMED_GROUP_BYTES: usize = 4 << 10;

/// Other products go through each step in groups of this size, which stay in the first-level cache.
#[inline]
pub(crate) fn cached_group_bytes() -> usize {
    cache::sizes().l1 / 2
}

// Large products, by Goto's algorithm.

/// The most steps of `k` that are packed at a time, so that a micro-panel of `b` stays in the
/// first-level cache. Fixed.
pub(crate) const MAX_KC: usize = 256;
/// The most rows of `c` in a block of the grid, which bounds the scratch for a staged `c`.
pub(crate) const MAX_BLOCK_ROWS: usize = 1024;
/// The most bytes in a row of such a block, which bounds the packed `b` at about 2 MiB.
pub(crate) const MAX_BLOCK_ROW_BYTES: usize = 8192;
/// Up to this many entries of `c` for each thread, each gets one block. A thread with one larger
/// block could not pass work on to a faster one.
pub(crate) const MAX_SINGLE_BLOCK_ENTRIES: usize = 1 << 20;
/// The rows of a block are a multiple of this, so that no tile has a single row.
pub(crate) const BLOCK_ROW_UNIT: usize = 2;
/// The columns of a block are a multiple of so many registers.
pub(crate) const BLOCK_REGISTER_UNIT: usize = 2;
/// Packing a real takes about as long as the multiplications for so many entries of `c`.
pub(crate) const PACKING_COST: usize = 6;
/// Fewer micro-panels of `b` than this do not pay for packing an `a` that has contiguous rows.
pub(crate) const MIN_PANELS_TO_PACK_A: usize = 8;
/// The rows that packing reads together, and prefetches ahead.
pub(crate) const PACKING_BAND: usize = 4;

/// The size of a packed block of `a`, which stays in the second-level cache while `b` streams by.
pub(crate) fn packed_a_bytes() -> usize {
    cache::sizes().l2 / 8 * 3
}

/// A batch of `c` with so few entries would leave most threads idle, so a long `k` is split. Fixed.
pub(crate) const SPLIT_K_ENTRIES: usize = 128 * 128;
/// The parts of a split `k` are multiples of this, which makes summing them cheap. Fixed.
pub(crate) const SPLIT_K_UNIT: usize = 4096;
/// The most parts of a split `k`, which bounds their workspace. Fixed.
pub(crate) const MAX_K_PARTS: usize = 64;

// Trailing updates.

/// The rows in a block of a trailing update, which the tiles of every instruction set divide.
pub(crate) const TRAILING_ROWS: usize = 12;
/// The reals in a row of the widest tile.
pub(crate) const WIDEST_TILE: usize = MAX_TILE_REGISTERS * MAX_LANES;
/// Strips are narrowed until each thread has so many blocks, so that the threads finish together.
pub(crate) const TRAILING_BLOCKS_PER_THREAD: usize = 16;
/// A shorter `k` makes a strip no wider, which bounds the scratch for its rows of `c`.
pub(crate) const MIN_STRIP_DEPTH: usize = 32;

/// The size of a strip of the packed `b`, which stays in the second-level cache.
pub(crate) fn packed_strip_bytes() -> usize {
    cache::sizes().l2 / 2
}

// Factorisations and solves.

/// From each order on, the width of LU's panels, both in reals. A wide panel makes the update more
/// efficient, and a narrow one keeps many threads from waiting for it. Fixed.
pub(crate) const LU_WIDTHS: &[[usize; 2]] =
    &[[256, 48], [768, 64], [1792, 96], [3072, 128], [8192, 256]];
/// From each order on, the width of Cholesky's panels, both in reals. A panel is only the block on
/// the diagonal. Fixed.
pub(crate) const CHOLESKY_WIDTHS: &[[usize; 2]] =
    &[[MAX_LONE_CHOLESKY + 1, 64], [768, 128], [4096, 256]];
/// From each order on, the width of QR's panels, both in reals. A panel is one block reflector. Fixed.
pub(crate) const QR_WIDTHS: &[[usize; 2]] = &[[128, 32], [512, 40], [3072, 64]];
/// A matrix with more rows for each column is nearly all panel, and stays with the recursion. Fixed.
pub(crate) const MAX_LOOK_AHEAD_ASPECT: usize = 8;
/// The most reals in a row of one matrix that Cholesky factorises in a single kernel. Its factor
/// then stays in the second-level cache. Fixed.
pub(crate) const MAX_LONE_CHOLESKY: usize = 256;
/// Rows that are further apart than so many bytes could all fall into the same sets of a cache.
pub(crate) const MAX_NEAR_PITCH: usize = 2048;
/// Up to this order, the unrolled Cholesky of the compact layout is faster even with idle lanes. Fixed.
pub(crate) const MAX_UNROLLED_CHOLESKY: usize = 8;
/// The most rows and columns of one matrix that LU factorises along its rows. It then stays in the
/// first-level cache. Fixed.
pub(crate) const MAX_LONE_LU: usize = 64;
/// The most columns of a panel that LU factorises down its columns. Wider ones lose to the products
/// of the recursion. It is below [`MAX_LONE_LU`], so such a panel is tall. Fixed.
pub(crate) const MAX_CACHED_COLUMNS: usize = 48;
/// The largest such panel, which stays in the second-level cache. Fixed.
pub(crate) const MAX_CACHED_PANEL_BYTES: usize = CacheSizes::DEFAULT.l2;
/// The most rows of a triangle that `trsm` and `trmm` apply with the lanes along the rows of `b`. Fixed.
pub(crate) const MAX_SOLVED_ROWS: usize = 128;
/// With fewer rows, packing a triangle takes longer than the lanes along the rows gain. Fixed.
pub(crate) const MIN_SOLVED_ROWS: usize = 8;
/// With fewer columns in `b`, packing a triangle takes longer than the lanes along the rows gain. Fixed.
pub(crate) const MIN_SOLVED_COLUMNS: usize = 6;
/// A packed triangle is applied to so much of each row of `b` at a time, which stays in the first-level cache.
pub(crate) const SOLVED_ROW_BYTES: usize = 256;
/// Fewer matrices than this would leave too many lanes idle in the compact layout. Fixed.
pub(crate) const MIN_COMPACT_BATCH: usize = 3;
/// The most rows and columns of a matrix that is factorised in the compact layout. Fixed.
pub(crate) const MAX_COMPACT_ORDER: usize = 64;
/// The most rows and right-hand sides for which the fused solve pays even with idle lanes. Fixed.
pub(crate) const MAX_LONE_FUSED_SOLVE: [usize; 2] = [16, 4];
/// The most columns of a panel whose rows are spread across the lanes. Fixed.
pub(crate) const MAX_PANEL_COLUMNS: usize = 16;
/// A spread panel is narrowed towards this size, so that the pool of scratch keeps it between calls.
/// It keeps half its columns, since narrower panels would read each cache line many times. Fixed.
pub(crate) const MAX_PANEL_BYTES: usize = 112 << 20;
/// Threads share a spread panel in segments of at least so many rows in each lane. Fixed.
pub(crate) const MIN_SEGMENT_ROWS: usize = 96;
/// The most segments of a panel, whose results one thread joins for each column. Fixed.
pub(crate) const MAX_PANEL_SEGMENTS: usize = 64;
/// The most right-hand sides in a lane of the `apply` kernel.
pub(crate) const MAX_APPLIED_COLUMNS: usize = 16;
/// The most rows of a lane that a running sum adds accurately enough in a reflection. Fixed.
pub(crate) const MAX_UNCOMPENSATED_ROWS: usize = 64;
/// Above this order, the test for singularity loses more by a copy to the compact layout than it
/// gains there.
pub(crate) const MAX_COMPACT_SINGULAR_ORDER: usize = 32;
/// The columns in a block of a row exchange, which lets threads share a wide matrix.
pub(crate) const SWAPPED_COLUMNS: usize = 32;
/// The entries of small matrices that an equilibration copies as one.
pub(crate) const EQUILIBRATED_RUN: usize = 1024;

// Levels 1 and 2.

/// The entries in a block of an update.
pub(crate) const UPDATED_ENTRIES: usize = 2048;
/// The entries of a row that are summed in their own precision, before they join a sum in `f64`.
/// Fixed.
pub(crate) const CHUNK: usize = 2048;
/// The columns that are summed in their own precision, where rows lie side by side. Fixed.
pub(crate) const COLUMN_CHUNK: usize = 256;
/// The rows that share an `x` at a time. Memory serves several streams faster than one. Fixed.
pub(crate) const STREAMS: usize = 6;
/// The most rows in a block, where they lie side by side.
pub(crate) const MAX_ADJACENT_ROWS: usize = 1024;
/// Threads share such rows in multiples of this many, which fill whole cache lines.
pub(crate) const ADJACENT_ROW_UNIT: usize = 16;
/// A few long rows are cut into segments that threads can share. One thread joins their results, so
/// there is only one for so many entries. Fixed.
pub(crate) const ENTRIES_PER_SEGMENT: usize = 16 * CHUNK;
/// But if the rows have so many chunks, their segments are between these numbers in all. Fixed.
pub(crate) const SEGMENTS: [usize; 2] = [256, 16_384];
/// A vector up to this long is reduced without a grid, since no second thread would gain anything.
pub(crate) const MAX_LONE_LEN: usize = 16 * CHUNK;
/// One strided vector up to this long is gathered on the stack, and reduced without a grid.
pub(crate) const MAX_GATHERED_LEN: usize = 256;
/// One `axpy` or `gemv` whose operand has up to this size is in the cache, and too short for a second
/// thread. Fixed.
pub(crate) const MAX_SHORT_BYTES: usize = 128 << 10;
