//! The limits and costs that the CPU's cost model works with.
//!
//! A cost is in cycles for one vector of points, unless its comment gives another unit.

use warpmath_simt::cache::CacheSizes;

/// The L1 cache that the model assumes. A recipe decides a result's bits, so it cannot follow the
/// real caches, which differ between the cores of a hybrid processor.
pub(super) const L1_BYTES: usize = CacheSizes::DEFAULT.l1;
/// The L2 cache that the model assumes.
pub(super) const L2_BYTES: usize = CacheSizes::DEFAULT.l2;

/// A prime up to this one always gets a butterfly, which is more accurate than Rader's or
/// Bluestein's algorithm.
pub(super) const SMALL_PRIME: usize = 43;
/// The largest prime that can get a butterfly. It sizes the general butterfly's stack array.
pub(crate) const MAX_RADIX: usize = 61;
/// A line of this size or more gets the four-step FFT, which threads can share. This bounds each
/// thread's scratch, and so does not grow with the caches.
pub(super) const FOUR_STEP_BYTES: usize = 6 << 20;
/// The longest line that gets a lane. Longer lines are gathered one by one, even if adjacent.
pub(super) const MAX_BATCHED_LEN: usize = 1 << 14;
/// A line up to this long is faster in a lane of its own than through a batched first pass.
pub(super) const MAX_UNSPLIT_LEN: usize = 24;
/// The longest line whose points can stay interleaved. It sizes their work area on the stack.
pub(crate) const MAX_INTERLEAVED_LEN: usize = 512;
/// Interleaved lines use registers of at most this size, since wider ones would mostly be part empty.
pub(super) const INTERLEAVED_REGISTER_BYTES: usize = 32;
/// The largest unrolled radix of an interleaved line that has several passes.
pub(super) const MAX_INTERLEAVED_RADIX: usize = 13;
/// The longest interleaved line that is one unrolled butterfly.
pub(crate) const MAX_UNROLLED_INTERLEAVED: usize = 15;
/// The longer side of a four-step FFT may be this many times the square root of the length. With
/// only small primes, the best split is within the square root of one of them.
pub(super) const MAX_FOUR_STEP_SKEW: usize = 6;
/// Bluestein's padded lengths are multiples of this, so that a radix-8 pass can fill the lanes.
pub(super) const PADDING_STEP: usize = 8;

/// The cycles that one call of a pass takes before it does any work.
pub(super) const CALL_COST: f64 = 25.0;
/// What a pass adds if its data and twiddles overflow L1.
pub(super) const L1_MISS_COST: f64 = 1.2;
/// What a pass adds besides if they overflow L2.
pub(super) const L2_MISS_COST: f64 = 2.5;
/// Gathering a strided line into a dense one and back, in cycles for each point.
pub(super) const GATHER_COST: f64 = 4.0;
/// Moving lines into a panel and out of it.
pub(super) const PANEL_COST: f64 = 7.5;

/// Loading the columns of a batched first pass, and transposing its results.
pub(super) const FIRST_PASS_PANEL_COST: f64 = 5.5;
/// The calls of a batched first pass, besides one for each radix.
pub(super) const FIRST_PASS_CALLS: f64 = 3.0;

/// The cycles that an interleaved pass takes besides its butterflies.
pub(super) const INTERLEAVED_CALL_COST: f64 = 25.0;
/// Loading and storing a point that has a register to itself, in cycles.
pub(super) const POINT_COST: f64 = 0.5;
/// Transposing a register of the first interleaved pass, in cycles.
pub(super) const INTERLEAVED_TRANSPOSE_COST: f64 = 1.0;
/// Twiddling a register of a later interleaved pass, in cycles.
pub(super) const INTERLEAVED_TWIDDLE_COST: f64 = 1.0;

/// The four-step FFT's twiddles, and its two trips through memory.
pub(super) const FOUR_STEP_COST: f64 = 40.0;
/// The four-step FFT's transposition in place, if it moves one point at a time. Longer runs divide
/// this cost.
pub(super) const TRANSPOSE_COST: f64 = 32.0;

/// Rader's two permutations, in cycles for each point.
pub(super) const RADER_PERMUTATION_COST: f64 = 2.5;
/// Rader's product with the weights.
pub(super) const RADER_PRODUCT_COST: f64 = 4.0;
/// Bluestein's products with the chirp and the weights, for each padded vector.
pub(super) const BLUESTEIN_PRODUCT_COST: f64 = 9.0;
/// The calls that Rader's or Bluestein's algorithm adds on a whole line.
pub(super) const CORRELATION_CALLS: f64 = 8.0;
/// The products and permutations of a Rader leaf, for each vector of its correlation.
pub(super) const RADER_LEAF_COST: f64 = 7.0;
/// The products and permutations of a Bluestein leaf, for each vector of its correlation.
pub(super) const BLUESTEIN_LEAF_COST: f64 = 8.0;
/// How many times a leaf's products and permutations can miss the cache.
pub(super) const LEAF_MISSES: f64 = 3.0;

/// A Cooley-Tukey pass of `radix` on data in L1.
pub(super) fn pass_cost(radix: usize) -> f64 {
    match radix {
        2 => 2.3,
        3 => 2.6,
        4 => 3.1,
        5 => 3.8,
        6 => 4.1,
        7 | 8 => 4.8,
        9 => 5.0,
        11 => 7.0,
        13 | 16 => 8.0,
        _ => 5.0 + 0.55 * radix as f64,
    }
}

/// A first pass that is one butterfly. Its interleaved points take half as many registers as split
/// ones, so even a wide butterfly spills nothing.
pub(super) fn first_butterfly_cost(radix: usize) -> f64 {
    1.3 * f64::from(radix.ilog2()) + 1.6
}

/// An interleaved butterfly, in cycles for each of its registers.
pub(super) fn interleaved_butterfly_cost(radix: usize) -> f64 {
    match radix {
        2 | 3 => 1.0,
        4 => 1.1,
        5 | 6 => 1.4,
        8 => 1.5,
        7 | 9 | 10 | 12 => 2.0,
        ..=MAX_UNROLLED_INTERLEAVED => 2.8,
        _ => 2.0 + 0.3 * radix as f64,
    }
}
