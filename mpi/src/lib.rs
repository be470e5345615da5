//! Distributed FFTs and sparse solvers over MPI. Each rank works on any [`Device`](device::Device).
//!
//! ```no_run
//! use warpmath_mpi::device::{AnyDevice, Complex64, Device, Result};
//! use warpmath_mpi::mpi::traits::Communicator;
//! use warpmath_mpi::{DistributedFft, mpi};
//!
//! fn run(world: &impl Communicator) -> Result<()> {
//!     let dev = AnyDevice::auto()?;
//!     let plan = DistributedFft::<f64>::new(world, &dev, [256, 256, 256])?;
//!     let mut data = dev.full(plan.signal_shape(), Complex64::ONE)?;
//!     plan.forward_in_place(&mut data)
//! }
//!
//! let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
//! if let Err(cause) = run(&universe.world()) {
//!     eprintln!("{cause}");
//!     // An allocation may fail on this rank alone, and the others would wait for it.
//!     universe.world().abort(1);
//! }
//! ```
//!
//! Every call that returns a `Result` is collective: all ranks make it, in the same order. An
//! argument that is wrong on one rank, or that differs between ranks, is the same error on all.
//! Only `LinearOperator::apply` leaves it to the solver to share its error.

mod comm;
mod consensus;
mod fft;
mod matrix;
mod staging;
mod tuning;

pub use mpi;
pub use warpmath_device as device;
pub use warpmath_fft::Norm;
pub use warpmath_sparse as sparse;

pub use comm::share;
pub use consensus::agree;
pub use fft::{DistributedFft, DistributedRealFft, FftBuilder};
pub use matrix::{DistributedMatrix, distribute};

#[cfg(doctest)]
#[doc = include_str!("../../docs/mpi.md")]
struct Manual;
