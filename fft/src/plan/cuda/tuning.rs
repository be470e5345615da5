//! The limits and costs that the GPU's planner works with.
//!
//! A cost is for one point, in accesses to shared memory. About 8 operations on `f64` take as long
//! as one such access.

// Radices.

/// A thread can hold a butterfly of this radix with registers to spare.
pub(super) const ROOMY_RADIX: usize = 16;
/// The widest composite butterfly that a thread's registers hold.
pub(super) const MAX_COMPOSITE_RADIX: usize = 32;
/// A dense line takes butterflies up to this radix to save its fourth pass.
pub(super) const MAX_WIDENED_RADIX: usize = 25;
/// A longer line has so many butterflies that two blocks of wide ones would spill registers.
pub(super) const MAX_WIDENED_BYTES: usize = 54 << 10;
/// Up to this length, the first pass loads all its twiddles, which is a little more accurate than
/// multiplying a few, and no slower.
pub(super) const MAX_UNFACTORED_POINTS: usize = 1024;
/// The largest prime that gets a butterfly, whose work grows with the square of its radix.
pub(super) const MAX_PRIME_RADIX: usize = 47;
/// With a larger prime in its correlation, Rader's algorithm loses to Bluestein's.
pub(super) const MAX_RADER_RADIX: usize = 19;
/// A short line with no larger prime has two thirds of the error without Bluestein's algorithm,
/// and gains little by it.
pub(super) const SMALL_PRIME: usize = 43;
/// Bluestein's padded lengths within a block, in sixteenths of a power of two. Only lengths that
/// are nearly powers of two fill every warp in every pass, which matters more than a few points.
pub(super) const PADDED_SIXTEENTHS: &[usize] = &[9, 10, 12, 16];
/// The padded lengths for a long line, where a factor 9 leaves more threads idle than it saves
/// points.
pub(super) const LONG_PADDED_SIXTEENTHS: &[usize] = &[10, 12, 16];

// Costs.

/// Reading and writing a point in global memory.
pub(super) const MEMORY_COST: f64 = 19.0;
/// A pass's own accesses to shared memory. Plain Cooley-Tukey saves them once, since its first pass
/// reads global memory and its last pass writes it.
pub(super) const PASS_ACCESS_COST: f64 = 3.0;
/// Bluestein's algorithm within a block, as a multiple of one transform of the padded length.
pub(super) const BLUESTEIN_FACTOR: f64 = 1.2;
/// The share of idle lanes that is worth accepting for a tile with the most lines.
pub(super) const FULL_TILE_BONUS: f64 = 0.02;

/// A Cooley-Tukey pass whose radix has the prime factors `primes`, smallest first.
pub(super) fn pass_cost(primes: &[usize]) -> f64 {
    let operations = |&prime: &usize| if prime == 2 { 2.6 } else { prime as f64 + 1.5 };
    let operations = 4.0 + primes.iter().map(operations).sum::<f64>();
    // A large prime's butterfly needs all of its values at once, and spills them.
    let spills = (primes.last().copied().unwrap_or(1) as f64 / 16.0).powi(3);
    PASS_ACCESS_COST + operations / 10.0 + spills
}

/// A pass of the four-step FFT whose tile costs `arithmetic`, reads runs of `run_bytes`, and takes
/// the `share` of a multiprocessor's shared memory. Memory is slower in short runs, and a
/// multiprocessor with only one block cannot overlap it with arithmetic.
pub(super) fn four_step_pass_cost(arithmetic: f64, run_bytes: usize, share: f64) -> f64 {
    let narrowness = 64.0 / run_bytes as f64;
    MEMORY_COST * (1.0 + 0.1 * narrowness + 0.6 * share * share) + 0.3 * arithmetic
}

// Global memory.

/// The least that global memory moves at a time.
pub(super) const SECTOR_BYTES: usize = 32;
/// A block reads adjacent lines in runs of a whole cache line, even if it then has a
/// multiprocessor to itself.
pub(super) const SEGMENT_BYTES: usize = 128;
/// A block widens its runs to this size as long as two blocks still share a multiprocessor.
pub(super) const WIDE_SEGMENT_BYTES: usize = 256;
/// A pass of the four-step FFT settles for narrower runs, so that its factor can be longer.
pub(super) const FOUR_STEP_SEGMENT_BYTES: usize = 64;
/// A Cooley-Tukey pass reads or writes global memory itself only in runs of at least this size.
/// Shorter runs are staged through shared memory.
pub(super) const MIN_RUN_BYTES: usize = 64;
/// A block that is alone on its multiprocessor has time to prefetch a whole line only with so many passes.
pub(super) const MIN_PASSES_TO_PREFETCH_MIDWAY: usize = 4;
/// With fewer it prefetches half of a line that is so long, which only single precision reaches.
pub(super) const MIN_LEN_TO_PREFETCH_HALF: usize = 16384;
/// Prefetching a shorter line costs more than it gains.
pub(super) const MIN_PREFETCHED_BYTES: usize = 1024;
/// A block that reads more than this prefetches half as many blocks ahead, since a long way
/// ahead in bytes is slower than none.
pub(super) const SMALL_INPUT_BYTES: usize = 16 << 10;

// The four-step FFT.

/// Only a split with a factor below this wastes enough of a pass to lose to Bluestein's algorithm,
/// which takes twice the passes.
pub(super) const MIN_GOOD_FACTOR: usize = 16;
/// Bluestein's padded lengths are multiples of this, so that their factors fill warps.
pub(super) const PADDING_STEP: usize = 64;
/// The most factors of a line, which is enough for the longest.
pub(super) const MAX_FACTORS: u32 = 6;
/// How many choices of each factor are compared, from the square root up. It bounds the search.
pub(super) const FACTOR_CANDIDATES: usize = 4;

// Fused launches. A fraction is given by its denominator.

/// A batch below this fraction of L2 stays there between launches, which also have more blocks.
pub(super) const MIN_FUSED_L2_FRACTION: usize = 2;
/// The most that a block of a cluster takes of a signal. Two blocks must share a multiprocessor, so
/// that one can load while the other computes.
pub(super) const CLUSTER_BLOCK_BYTES: usize = 64 << 10;
/// A larger cluster is a little slower than a ring. So is any whose shares are not powers of two.
pub(super) const MAX_QUICK_CLUSTER: usize = 8;
/// A larger cluster whose shares are not powers of two is slower than separate launches.
pub(super) const MAX_LOOSE_CLUSTER: usize = 4;
/// The registers of a multiprocessor.
pub(super) const REGISTER_FILE_BYTES: usize = 256 << 10;
/// The registers that a thread needs besides those for its points.
pub(super) const WORKING_REGISTER_BYTES: usize = 128;
/// The blocks of a cluster prefetch the input that lies this fraction of L2 ahead.
pub(super) const PREFETCHED_L2_FRACTION: usize = 40;
/// A ring needs a batch of so many times L2, since its first and last rounds are only half full.
pub(super) const MIN_RING_L2S: usize = 2;
/// The tile of a block of a ring. Each block pays for its ticket, so they are as large as two can be.
pub(super) const RING_BLOCK_BYTES: usize = 96 << 10;
/// The lag between two phases of a ring, as a percentage of what the running blocks of one hold.
pub(super) const LAG_PERCENT: usize = 120;
/// With longer signals, a third block on a multiprocessor would mostly wait.
pub(super) const LONG_SIGNAL_L2_FRACTION: usize = 8;
/// The longest signal that a ring takes, which holds several.
pub(super) const RING_SIGNAL_L2_FRACTION: usize = 5;
/// The least that a group of a ring has, so that few of its blocks are partly filled.
pub(super) const GROUP_L2_FRACTION: usize = 64;

// Tiles and blocks.

/// A block takes enough planes to have this many points, which keeps its threads busy.
pub(super) const MIN_PLANE_POINTS: usize = 1024;
/// A few planes with more points than this are done sooner by two launches of many blocks.
pub(super) const MAX_LONE_PLANE_POINTS: usize = 4096;
/// A larger tile would not fit the registers while it is handed over to the next step.
pub(super) const MAX_TILE_BYTES: usize = 160 << 10;
/// A tile that takes several lines only to occupy its threads stays within this size, so that
/// several blocks share a multiprocessor.
pub(super) const SMALL_TILE_BYTES: usize = 32 << 10;
/// A tile of strided lines takes enough of them to give this many threads a butterfly each.
pub(super) const STRIDED_TILE_THREADS: usize = 128;
/// The most points that a thread holds in registers while it stages them.
pub(super) const MAX_STAGED_POINTS: usize = 32;
/// The most blocks that a kernel asks to fit on a multiprocessor, which is all that sm_75 runs.
pub(super) const MAX_RESIDENT_BLOCKS: usize = 16;
/// A multiprocessor has this much more shared memory than a block can have, and keeps as much for
/// each block.
pub(super) const RESERVED_SHARED_BYTES: usize = 1024;

/// How many threads a tile of dense lines of `points` should give a butterfly each.
pub(super) fn dense_tile_threads(points: usize) -> usize {
    if points < 64 { 128 } else { 64 }
}

/// The warps that should share a multiprocessor, for butterflies of `radix` in `f32` or `f64`.
///
/// A few threads with many registers beat many with few: they keep as many loads in flight, and
/// never spill. These numbers leave each thread 80, 128, 168 or 255 registers.
pub(super) fn resident_warps(is_f32: bool, radix: usize) -> usize {
    match (is_f32, radix) {
        (true, ..=16) => 24,
        (true, ..=32) | (false, ..=8) => 16,
        (true, _) | (false, ..=20) => 12,
        _ => 8,
    }
}

/// The warps of `f64` that a multiprocessor holds at 168 registers, which a butterfly of composite
/// radix up to [`MAX_WIDENED_RADIX`] can do with.
pub(super) const PAIRED_WARPS: usize = 12;

/// Up to this radix, a dense line of `f64` needs no more than 128 registers in a thread.
pub(super) const MAX_LIGHT_RADIX: usize = 12;

/// The most warps of a block. Only one that is alone on its multiprocessor and needs few registers in
/// each thread `has_room` for 16.
pub(super) fn max_block_warps(has_room: bool) -> usize {
    if has_room { 16 } else { 8 }
}
