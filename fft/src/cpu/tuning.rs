//! The block sizes and prefetch distances of the CPU's kernels. The costs that choose between
//! algorithms are in `plan/cpu/tuning.rs`.
//!
//! A size follows this processor's caches only if it cannot change a result's bits.

use warpmath_simt::cache::{self, CacheSizes};

// Sharing work among threads.

/// A rough cost of transforming a point, which decides how many threads are worth using.
pub(super) const CYCLES_PER_POINT: usize = 8;
/// The points that a block of a pointwise kernel takes. It must be a multiple of the lanes.
pub(super) const POINTWISE_PIECE: usize = 4096;
/// A rough cost of a third of the passes of a line that threads share, for a KiB of it.
pub(super) const SHARED_CYCLES_PER_KIB: usize = 170;
/// A rough cost of one more launch on such a line, and of moving its data between the threads.
pub(super) const STAGE_CYCLES: usize = 10_000;
/// The columns in a block of such a line's first pass. They fill whole cache lines and registers.
pub(super) const SHARED_COLUMNS: usize = 16;
/// The least that a block of such a line's last passes takes of each place that it reads. The places
/// lie whole pages apart, and runs of half this length take two or three times as long for each byte.
pub(super) const SHARED_RUN_BYTES: usize = 512;
/// The last passes of such a line read this many places that lie whole pages apart, if that saves
/// a launch. More would compete for the sets of the caches.
pub(super) const MAX_JOINED_TRANSFORMS: usize = 64;
/// One line of up to so many reals is untangled or gathered without a grid, in a buffer on the stack.
pub(super) const MAX_LONE_REALS: usize = 1024;

// Blocking for the caches.

/// A slab of this size stays in L2 beside a panel. It is fixed, because the shape of a slab can
/// decide whether short lines take the tiny kernels, which round differently.
pub(super) const SLAB_BYTES: usize = CacheSizes::DEFAULT.l2 / 2;
/// Strided lines are packed this many at a time, to use whole cache lines.
pub(super) const GROUP_NEIGHBOURS: usize = 16;
/// The largest group of several packed lines, which bounds each thread's buffer.
pub(super) const MAX_GROUP_BYTES: usize = 1 << 20;

/// The data that several passes work on in turn: a block of the depth-first Cooley-Tukey passes, or
/// a group of packed lines. It leaves the other half of L1 to the twiddles.
#[inline]
pub(super) fn l1_block_bytes() -> usize {
    cache::sizes().l1 / 2
}

// Panels, which hold a line in each lane.

/// Adjacent lines are taken this many bytes at a time, which memory is quick to give.
pub(super) const ROW_BYTES: usize = 256;
/// The groups of lanes in a row of wide registers. More would compete for the sets of L1.
pub(super) const ROW_GROUPS: usize = 4;
/// The rows of a four-step FFT lie so far apart that wide ones gain more than staying in L2 does.
pub(super) const FOUR_STEP_ROW_BYTES: usize = 512;
/// A four-step FFT widens its panel to at most this fraction of the line.
pub(super) const FOUR_STEP_PANEL_FRACTION: usize = 16;
/// No panel is widened beyond this size, which bounds each thread's scratch.
pub(super) const MAX_PANEL_BYTES: usize = 1 << 20;
/// Adjacent lines within this span share their pages, and the order of reading matters little.
pub(super) const NEAR_BYTES: usize = 64 << 10;

/// The size of a panel of dense lines, which stays in L1 beside the lines that it is loaded from.
pub(super) fn l1_panel_bytes() -> usize {
    l1_block_bytes() / 2
}

/// The largest panel of short lines that are joined to be moved as one. It still fits L1.
pub(super) fn joined_panel_bytes() -> usize {
    cache::sizes().l1
}

/// The largest panel of adjacent lines that stays in L2.
pub(super) fn l2_panel_bytes() -> usize {
    (cache::sizes().l2 / 2).min(MAX_PANEL_BYTES)
}

// Prefetching and streaming.

/// How far ahead dense lines are prefetched, which is enough to hide the latency of memory.
pub(super) const LOOKAHEAD_BYTES: usize = 4096;
/// How many rows ahead adjacent lines are prefetched. The hardware cannot follow such long strides.
pub(super) const ROWS_AHEAD: usize = 8;
/// Lines of a multiple of this size are written in several places that lie whole pages apart.
/// Streaming stores then take up to twice as long as stores to memory that was prefetched.
pub(super) const ALIASING_BYTES: usize = 8 << 10;
/// The longest line that takes the fused passes when it comes from memory. A longer one does
/// better with its prefetches spread over the general passes.
pub(super) const MAX_UNCACHED_FUSED_BYTES: usize = 1024;
/// The longest output line, in reals, that the passes work in even if it is unaligned. In a longer
/// one, accesses that straddle cache lines cost more than an aligned scratch does.
pub(super) const MAX_UNALIGNED_WORK_REALS: usize = 512;

// The four-step FFT.

/// How many consecutive points of a line share a coarse factor of their twiddles. It changes how
/// the twiddles are rounded.
pub(super) const TWIDDLE_RUN: usize = 32;
/// The side of the blocks that a transposition in place swaps at a time, which stay in L1.
pub(super) const TRANSPOSE_BLOCK: usize = 16;
/// The complex columns, or the rows, of a folded line that a thread transforms at a time. They fill
/// the widest register.
pub(super) const FOLDED_BAND: usize = 16;
/// One real line of up to so many complex points is untangled a point at a time. They were just
/// stored that way, and a wide load of them would stall.
pub(super) const MAX_UNTANGLED_BY_POINTS: usize = 8;
