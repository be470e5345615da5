//! The limits of elimination without pivoting, and the sizes that the backends work in.

use warpmath_runtime::ElementType;

use crate::scalar::epsilon;

/// The thresholds that depend on the type.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// A pivot from `1 / range` to `range` has a reciprocal, with room to spare.
    pub range: f64,
    /// A pivot counts as lost if the bound on its relative error is so many rounding errors. The
    /// matrix is then singular if its inverse, with its rows scaled to 1, can magnify a vector as much.
    pub singular_growth: f64,
    /// An eliminated right-hand side up to this size is safe from overflow. After a larger one, partial
    /// pivoting starts again with `b` times `shrink`.
    pub largest_b: f64,
    pub shrink: f64,
    /// A periodic system's corners reach the other rows ever more weakly. Below this they are
    /// dropped, before they become subnormal numbers, which are slow.
    pub negligible: f64,
}

impl Limits {
    pub fn of(element: ElementType) -> Self {
        let (epsilon, is_double) = (epsilon(element), element.real() == ElementType::F64);
        let (exponent, headroom) = if is_double { (900, 124) } else { (100, 28) };
        let power_of_two = |exponent: u64| f64::from_bits((1023 + exponent) << 52);
        Self {
            // A complex pivot is squared.
            range: power_of_two(exponent / element.parts() as u64),
            largest_b: power_of_two(exponent),
            shrink: power_of_two(headroom).recip(),
            singular_growth: 1.0 / (8.0 * epsilon),
            negligible: epsilon * epsilon,
        }
    }
}

/// The most that elimination may subtract from a diagonal entry, as a multiple of that entry. It is
/// at most 1 in a diagonally dominant or a positive definite matrix.
pub(super) const MAX_GROWTH: f64 = 2.0;
/// The most that the other entries of a pivot's row may add up to, as a multiple of the pivot, where
/// a method needs diagonal dominance. What is above 1 allows for rounding.
pub(super) const MAX_ROW_SUM: f64 = 1.0625;

// The CPU.

/// So few systems are solved sooner one at a time than in the lanes of a register.
pub(super) const MAX_LONE_SYSTEMS: usize = 2;
/// The eliminated rows that a thread keeps, which should stay in L2. Longer systems are eliminated
/// a second time, in segments of this size.
pub(super) const SEGMENT_BYTES: usize = 384 << 10;
/// Systems that lie side by side go through each row in up to so many registers, to read it in long
/// runs.
pub(super) const MAX_GROUPS: usize = 8;
/// A system of at most so many bytes is prefetched while the one before it is solved.
pub(super) const MAX_PREFETCHED_BYTES: usize = 8 << 10;
/// How far ahead a longer system is prefetched.
pub(super) const PREFETCH_BYTES: usize = 256;
/// The cost of one row in a register of systems, and of one row with partial pivoting.
pub(super) const CYCLES_PER_ROW: usize = 40;

// The GPU.

/// The rows that a thread has in its registers take so many bytes of each operand, if that is at
/// most [`MAX_THREAD_ROWS`].
pub(super) const THREAD_BYTES: usize = 64;
pub(super) const MAX_THREAD_ROWS: usize = 8;
/// The threads of a block, unless its systems need more.
pub(super) const MIN_THREADS: usize = 128;
/// The threads that share a multiprocessor, which leaves each of them 128 registers.
pub(super) const RESIDENT_THREADS: usize = 512;
/// A block of systems that lie side by side has at least so many of them, to read whole sectors.
pub(super) const MIN_NEIGHBOURS: usize = 4;
/// The most workspace of either kernel, unless one system needs more.
pub(super) const MAX_WORKSPACE_BYTES: usize = 64 << 20;
/// The threads in a block of partial pivoting, each of which has a whole system.
pub(super) const PIVOTING_THREADS: usize = 64;
