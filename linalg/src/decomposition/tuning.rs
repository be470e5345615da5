//! The thresholds of the algorithms, and the sizes that the backends work in.

use warpmath_runtime::ElementType;

use crate::scalar::epsilon;

/// A matrix is scaled so that its largest entry is from this to twice this. Then the squares of its norm
/// and of a bulge, which may be the cube of epsilon times that norm, are both in the range of f32.
pub(super) const SCALED_SIZE: f64 = 16_777_216.0;
/// The iteration gives up after so many sweeps for each value. It takes about two.
pub(super) const MAX_SWEEPS_PER_VALUE: usize = 30;
/// An entry is negligible up to epsilon times the norm for each rotation of a step, which is about what a sweep
/// adds by rounding. In case rounding holds it above that, the tolerance grows by as much after each so many
/// sweeps for each value.
pub(super) const SWEEPS_PER_VALUE_TO_RELAX: usize = 4;
/// A longer sum is made of such runs, which Kahan's method adds up, so that its error does not grow.
pub(super) const TERMS_PER_RUN: usize = 64;
/// The entry that fixes a vector's sign is the first whose square is above this share of the largest
/// square. Without that margin, rounding would choose among entries of equal size.
pub(super) const PIVOT_SHARE: f64 = 0.98;

/// After so many steps toward a root of the secular equation, every second one halves the bits of its
/// bracket. That ends within 64 more pairs.
pub(super) const TRUSTED_STEPS: usize = 16;
/// A large matrix that is so tall is first reduced to a triangle.
pub(super) const MIN_ROWS_PER_COLUMN_FOR_QR: f64 = 1.6;
/// The steps of a blocked reduction between two updates of the rest of the matrix.
pub(super) const PANEL_STEPS: usize = 16;

/// The thresholds that depend on the type.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub epsilon: f64,
    /// The least normal number. The pivots of a scaled `B` must exceed it, or they have lost digits.
    pub least: f64,
    /// Entries whose squares add up to less than this count as zero, since subnormal squares could
    /// make that sum inexact.
    pub negligible_square: f64,
}

impl Limits {
    pub fn of(element: ElementType) -> Self {
        let (epsilon, is_double) = (epsilon(element), element.real() == ElementType::F64);
        let least = if is_double { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
        Self { epsilon, least, negligible_square: least / epsilon }
    }
}

// Any square matrix.

/// Balancing stops after so many sweeps. It is only a help, and usually takes two or three.
pub(super) const MAX_BALANCING_SWEEPS: usize = 40;

/// Balancing magnifies the errors of vectors (Watkins, 2006). So where those are wanted, it is undone unless
/// it has divided the square of the norm by this.
pub(super) const MIN_BALANCING_GAIN: usize = 4096;
/// Where it is kept, the residual is checked. A matrix is done again without it if `|A V - V Λ|` is above
/// this many times `n ε |A|`.
pub(super) const MAX_RESIDUAL_RATIO: usize = 8;
/// After each so many sweeps that find no value, the next has an exceptional shift. That lies this far from
/// the last diagonal entry, in units of the entries beside it.
pub(super) const STALLS_TO_SHIFT: usize = 10;
pub(super) const EXCEPTIONAL_SHIFT: [f64; 2] = [0.75, 0.66];
/// After so many, an entry is also negligible beside the whole matrix.
pub(super) const STALLS_TO_RELAX: usize = 25;
/// Back substitution scales its vector down once an entry is larger, so that the next two cannot overflow.
pub(super) const MAX_SUBSTITUTED: f64 = 256.0;
/// The exponential takes the norm of its matrix in this unit, in which it cannot overflow.
pub(super) const NORM_UNIT: f64 = 4_294_967_296.0;

/// Taylor's polynomial of `exp(x) - 1`, which is right to rounding up to a `norm`. Four divides its degree.
pub(super) struct Taylor {
    pub degree: usize,
    pub norm: f64,
    pub coefficients: [f64; 17],
}

impl Taylor {
    pub fn of(element: ElementType) -> Self {
        let (degree, norm) = if element.real() == ElementType::F64 { (16, 0.75) } else { (8, 0.5) };
        let coefficient = |k: usize| f64::from(k > 0) / (1..=k as u64).product::<u64>() as f64;
        Self { degree, norm, coefficients: std::array::from_fn(coefficient) }
    }
}

// The CPU.

/// The most workspace for a register of matrices, which should stay in L2. Larger matrices are spread
/// over the lanes.
pub(super) const MAX_GROUP_BYTES: usize = 1280 << 10;
/// Each rotation waits for the square root and the quotient of the one before it. So up to this many
/// registers of matrices iterate in turn, if they fit [`INTERLEAVED_BYTES`].
pub(super) const MAX_GROUPS: usize = 4;
pub(super) const INTERLEAVED_BYTES: usize = 128 << 10;
/// Real square matrices up to this order have stages that are compiled for it.
pub(super) const MAX_FIXED_ORDER: usize = 4;
/// The latency of one rotation of the QR iteration.
pub(super) const CYCLES_PER_ROTATION: usize = 70;

// Large matrices on the CPU.

/// A matrix with so many values is blocked, unless it shares its registers with others.
pub(super) const MIN_BLOCKED_COLUMNS: usize = 96;
/// The strips in which a Hermitian matrix is updated.
pub(super) const UPDATE_COLUMNS: usize = 128;
/// A product with a vector is cut into parts for the threads, each of which must then be added up.
pub(super) const MIN_COLUMNS_PER_PARTIAL_PRODUCT: usize = 64;
pub(super) const MAX_PARTIAL_PRODUCTS: usize = 32;
/// The halves of a part with so many rows may go to two threads.
pub(super) const MIN_SHARED_HALVES: usize = 64;
/// From these orders on, one matrix's Schur form and its exponential are blocked over the BLAS.
pub(super) const MIN_BLOCKED_SCHUR: usize = 100;
pub(super) const MIN_BLOCKED_EXPONENTIAL: usize = 8;
/// The reflectors of a panel of the reduction to Hessenberg form.
pub(super) const HESSENBERG_PANEL: usize = 32;
/// A thread multiplies so many eigenvectors of a Schur form at a time.
pub(super) const VECTORS_PER_PRODUCT: usize = 48;
/// If early deflation finds more of its window's values than this, it runs again without a sweep.
pub(super) const SKIPPING_PERCENT: usize = 14;
/// After each so many sweeps with a chain of bulges that find no value, the next has exceptional shifts.
pub(super) const MULTISHIFT_STALLS_TO_SHIFT: usize = 6;

/// The most bulges in a chain, and the order of the window of early deflation, for a matrix of order `n`.
pub(super) fn bulges_and_window(n: usize) -> [usize; 2] {
    let bulges = (n.isqrt() / 2).clamp(4, 32);
    [bulges, 3 * bulges]
}

// The GPU.

/// A matrix gets more threads until each has at most this much shared memory, so that enough of them
/// are resident.
pub(super) const THREAD_BYTES: usize = 384;
pub(super) const MAX_TEAM: usize = 512;
/// The threads of a block whose teams are each within a warp.
pub(super) const MIN_THREADS: usize = 64;
/// Shared memory is rounded up to this, so that similar sizes have one kernel.
pub(super) const SHARED_GRAIN: usize = 2 << 10;
/// The Jacobi method takes matrices up to this order, if they fit so many bytes of registers.
pub(super) const MAX_JACOBI_ORDER: usize = 8;
pub(super) const JACOBI_BYTES: usize = 800;

// Large matrices on a GPU.

/// With more values, one thread's QR iteration takes longer than all the launches of the blocked route.
/// The second limit is for a batch that fills the GPU.
pub(super) const MAX_TEAM_COLUMNS: [usize; 2] = [32, 52];
/// The most workspace of a slab, unless one matrix needs more.
pub(super) const MAX_WORKSPACE_BYTES: usize = 256 << 20;
/// A warp copies so many rows of a column.
pub(super) const SEGMENT_ROWS: usize = 512;
/// The least and the most threads of a block that reduces a matrix. It has about two for each row.
pub(super) const PANEL_THREADS: [usize; 2] = [128, 512];
/// One block reduces what is left of a matrix sooner than two launches for each step, up to this size.
pub(super) const MAX_UNSHARED_ENTRIES: usize = 160 * 160;
/// The lanes that share a root of the secular equation each have about so many poles.
pub(super) const POLES_PER_LANE: usize = 16;
/// The rows and the columns of a block's tile, in the products that are not the BLAS's.
pub(super) const PRODUCT_TILE: usize = 64;
/// A larger matrix's exponential goes in such tiles.
pub(super) const MAX_TEAM_EXPONENTIAL: usize = 24;
/// A matrix whose Schur form needs up to this much memory has one thread. Others have a warp or more.
pub(super) const MAX_SERIAL_SCHUR_BYTES: usize = 1536;
