//! The thresholds of the banded solvers, and the sizes that the backends work in.

/// A matrix is singular if changes of so many rounding errors in its entries could make it so.
pub(super) const SINGULAR_ERRORS: f64 = 8.0;
/// The random changes that are tried, for a matrix whose inverse is large. One alone may miss by chance.
pub(super) const PROBES: usize = 3;

/// The right-hand sides of a few matrices are dealt out to about so many tasks, on the CPU and on a GPU. Each
/// reads or factorises its matrix again.
pub(super) const TASKS: [usize; 2] = [256, 1 << 16];
/// So each has at least this many right-hand sides, and as many as the matrix has lower diagonals.
pub(super) const MIN_COLUMNS_PER_TASK: usize = 4;

/// A step of the elimination with up to so many entries has one thread of a GPU, for a few matrices and for a
/// batch that fills it.
pub(super) const MAX_SERIAL_ENTRIES: [usize; 2] = [8, 128];
pub(super) const MAX_TEAM: usize = 512;
/// The most workspace of a launch, unless one matrix needs more.
pub(super) const MAX_WORKSPACE_BYTES: usize = 256 << 20;
