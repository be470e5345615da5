//! Batched eigenvalues, singular values, exponentials and linear systems on CPUs and NVIDIA GPUs, under the names of NumPy and SciPy.
//!
//! ```
//! use warpmath_linalg::device::{AnyDevice, Device};
//!
//! let dev = AnyDevice::auto()?;
//! let (off, diagonal) = (dev.full(3, 1.0)?, dev.full(3, 2.0)?);
//! let b = dev.upload(&[3.0, 4.0, 3.0])?;
//! let x = warpmath_linalg::solve_tridiagonal(&dev, 0, &off, &diagonal, &off, &b)?;
//! assert!(x.to_vec()?.iter().all(|x: &f64| (x - 1.0).abs() < 1e-15));
//! # Ok::<(), warpmath_linalg::device::Error>(())
//! ```
//!
//! The routines that return new arrays wait for the device. The others write to the caller's arrays, do
//! not wait, and give a status for each member of the batch.

mod banded;
mod decomposition;
mod eig;
mod eigh;
mod expm;
mod number;
mod rank;
mod scalar;
mod status;
mod svd;
mod tridiagonal;

pub use banded::{gbtrf, gbtrs, pbtrf, pbtrs, solve_banded, solveh_banded};
pub use eig::{eig, eig_into, eigvals, eigvals_into};
pub use eigh::{
    eigh, eigh_generalized, eigh_generalized_into, eigh_into, eigvalsh, eigvalsh_generalized,
    eigvalsh_generalized_into, eigvalsh_into,
};
pub use expm::{expm, expm_into};
pub use rank::{cond, cond_into, matrix_rank, matrix_rank_into, pinv, pinv_into};
pub use svd::{svd, svd_full, svd_into, svdvals, svdvals_into};
pub use tridiagonal::{gtsv, gtsv_periodic, solve_periodic_tridiagonal, solve_tridiagonal};
pub use warpmath_blas::{Triangle, det, inv, lstsq, lstsq_with_rank, slogdet, solve};
pub use warpmath_device as device;
