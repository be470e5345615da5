//! The numbers that tune the solvers and their vector kernels.

/// The elements of a CPU's block. It sets the order of the sums, so it must not depend on the
/// threads or the cache.
pub(crate) const CPU_BLOCK: usize = 2048;

/// The most blocks of a GPU's vector kernel, which bounds the scratch for their sums.
pub(crate) const GPU_MAX_BLOCKS: usize = 2047;

/// The blocks of a vector kernel on each multiprocessor: enough to keep the memory busy.
pub(crate) const BLOCKS_PER_MULTIPROCESSOR: usize = 4;

/// The bytes that each GPU thread must have in flight to keep the memory busy.
pub(crate) const ROUND_BYTES: usize = 128;

/// The most elements that a GPU thread has in flight, which bounds its registers.
pub(crate) const MAX_ROUND: usize = 8;

/// The scalars of a workspace. They hold several columns of GMRES between two fetches by the host.
pub(crate) const MIN_SCALARS: usize = 1024;

/// A cycle of BiCGSTAB may break down at a peak of its residual, so this many in a row may end with
/// no gain.
pub(crate) const MAX_SETBACKS: usize = 8;

/// The cosine between BiCGSTAB's residual and its shadow at which a cycle ends, in epsilons. Below
/// it `rho` is mostly rounding, and the method wanders or breaks down. Far above it, restarts cost
/// iterations.
pub(crate) const MIN_RHO_COSINE: f64 = 16.0;

/// Rounding makes the true residual of GMRES differ from that of its least-squares problem by up to
/// this multiple of `eps |H| |y|`.
pub(crate) const GMRES_ROUNDING: f64 = 4.0;

/// A step of GMRES that makes `x` larger by more bits than this has the rounding of its residual
/// measured.
pub(crate) const MAX_GROWTH: i32 = 2;

/// The most steps, with ever fewer columns, that GMRES tries at the end of a cycle.
pub(crate) const MAX_TRIES: usize = 4;

/// A move of the residual's unit by fewer bits is not worth restarting a cycle for.
pub(crate) const MIN_MOVE: i32 = 4;

/// The fewest iterations that a GPU runs between two fetches of its scalars, so that it has work
/// while the host waits.
pub(crate) const MIN_FETCH_INTERVAL: usize = 2;

/// The most iterations between two fetches. Any that are queued beyond the last useful one are
/// wasted.
pub(crate) const MAX_FETCH_INTERVAL: usize = 16;

/// The interval between fetches grows by one for every so many iterations, which keeps the wasted
/// ones a small share.
pub(crate) const ITERATIONS_PER_WASTED: usize = 8;

/// A solve makes graphs of its steps after so many iterations, since a shorter one would not repay
/// them.
pub(crate) const MIN_GRAPH_ITERATIONS: usize = 32;

/// The most steps in a cycle of GMRES that get a graph. The launches of all of them grow as a square.
pub(crate) const MAX_GRAPHS: usize = 64;

/// A true residual that meets the tolerance has its rounding measured if it differs from the
/// estimate by this share of itself.
pub(crate) const MISMATCH_AT_END: f64 = 1.0 / 16.0;

/// Any other true residual has its rounding measured if it differs from the estimate by this share
/// of what the cycle gained.
pub(crate) const MISMATCH_IN_GAIN: f64 = 1.0 / 256.0;

/// Rounding of up to this many tolerances is usual near the end of a solve at the limit of its
/// type, and is ignored.
pub(crate) const USUAL_ROUNDING: f64 = 4.0;

/// Rounding above this share of `|b|` is unusual at any tolerance.
pub(crate) const MAX_USUAL_ROUNDING: f64 = 1e-3;

/// A solve is near its end when its residual is within this multiple of the usual rounding.
pub(crate) const NEAR_END: f64 = 64.0;

/// If the last digits of `x` move the relative residual by more than this, even an exact residual
/// means nothing.
pub(crate) const MAX_SENSITIVITY: f64 = 1.0 / 16.0;

/// Rounding is measured from few samples, so this multiple of it is allowed for.
pub(crate) const ROUNDING_MARGIN: f64 = 2.0;

/// Rounding may leave this multiple of `eps (|b| + |A| |x|)` in the residual of LSQR.
pub(crate) const LSQR_ROUNDING: f64 = 2.0;

/// The most steps of an estimate of the largest eigenvalue. They bring out an eigenvalue that lies
/// far enough above the others to spoil a smoother, even if it belongs to one row in 10^9.
pub(crate) const LANCZOS_STEPS: usize = 12;

/// That estimate is too low, so it is raised by this factor.
pub(crate) const EIGENVALUE_MARGIN: f64 = 1.1;
