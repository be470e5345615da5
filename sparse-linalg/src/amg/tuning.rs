//! The numbers that tune multigrid.

/// A matrix of at most this order is inverted.
pub(super) const MAX_COARSEST: usize = 128;

/// The steps of the Chebyshev smoother before and after each correction.
pub(super) const DEGREE: usize = 2;

/// A dominant matrix whose mean row is no longer is nearly bipartite, as a seven-point stencil is.
/// Gershgorin's bound is then close to its largest eigenvalue, which needs no estimate.
pub(super) const MAX_BIPARTITE_ROW: usize = 7;

/// A coupling is strong if it is this share of the geometric mean of its two rows' strongest.
pub(super) const STRENGTH: f64 = 0.25;

/// The smoother alone solves a row whose other entries add up to this share of its diagonal.
pub(super) const DOMINANCE: f64 = 0.1;

/// The weight of the Jacobi step that smooths a prolongator, times the largest eigenvalue.
pub(super) const DAMPING: f64 = 4.0 / 3.0;

/// A level that keeps more than this share of its rows is the last, since another would gain little.
pub(super) const MAX_KEPT: f64 = 0.8;

/// In a scalar problem, a coarse matrix may have this share of the finest matrix's entries. A level
/// that would pass it, as in a power-law graph, does not smooth its prolongator.
pub(super) const MAX_FILL: f64 = 1.0;

/// So many entries are allowed beside that share.
pub(super) const FREE_FILL: usize = 1 << 15;

/// The slabs of `R A` for a matrix as large as the finest.
pub(super) const SLABS: usize = 4;

/// A diagonal entry or an eigenvalue is only rounding if it is at most so many epsilons of the
/// terms that it was made of.
pub(super) const NOISE: f64 = 4.0;

/// A near-null vector depends on the earlier ones within an aggregate if orthogonalisation leaves
/// at most so many epsilons of it.
pub(super) const DEPENDENCE: f64 = 256.0;

/// The most near-null vectors.
pub(super) const MAX_VECTORS: usize = 32;
