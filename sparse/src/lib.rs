//! Sparse matrices and iterative solvers on CPUs and NVIDIA GPUs.
//!
//! A [`Csr`] is built or read on the host. [`Matrix::new`] analyses it, and stores it on a device
//! in the format that moves the fewest bytes. A [`Solver`] takes that, or any [`LinearOperator`].
//!
//! ```
//! use warpmath_sparse::device::{AnyDevice, Device};
//! use warpmath_sparse::{Csr, Jacobi, Matrix, Solver};
//!
//! let dev = AnyDevice::auto()?;
//! let csr = Csr::from_triplets([2, 2], [(0, 0, 4.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 3.0)])?;
//! let (a, mut b, mut x) = (Matrix::new(&dev, &csr)?, dev.zeros(2)?, dev.zeros::<f64>(2)?);
//! a.spmv(1.0, &dev.upload(&[1.0, 2.0])?, 0.0, &mut b)?;
//! assert_eq!(b.to_vec()?, [6.0, 7.0]);
//!
//! Solver::cg().with(&a).preconditioner(&Jacobi::new(&dev, &csr)?).solve(&dev, &b, &mut x)?;
//! assert!((x.to_vec()?[1] - 2.0).abs() < 1e-12);
//! # Ok::<(), warpmath_sparse::device::Error>(())
//! ```

mod common;
mod csr;
mod device_csr;
#[cfg(feature = "direct")]
mod direct;
mod matrix;
mod matrix_market;
mod operator;
mod preconditioner;
mod solver;
mod spmv;
mod triangular;

pub use warpmath_device as device;

pub use csr::{Csr, Index};
pub use device_csr::{Assembly, DeviceCsr};
#[cfg(feature = "direct")]
pub use direct::{Cholesky, Lu};
pub use matrix::{Matrix, MatrixBuilder};
pub use matrix_market::{read_matrix_market_vector, write_matrix_market_vector};
pub use operator::LinearOperator;
pub use preconditioner::{BlockJacobi, Chebyshev, IncompleteCholesky, IncompleteLu, Jacobi};
pub use solver::{Report, Run, Solver};
pub use triangular::Triangular;

/// What the libraries that build on this one need of it. It has no stable API.
#[doc(hidden)]
pub mod internal {
    pub use crate::__precompiled as precompiled;
    pub use crate::common::arguments::square;
    pub use crate::common::precision::Precision;
    pub use crate::csr::conjugate;
    pub use crate::device_csr::product::LeftOperand;
    pub use crate::device_csr::raw::*;
    pub use crate::device_csr::scan::exclusive_scan;
    pub use crate::preconditioner::chebyshev::{Smoother, multiply, narrowed, start_sign};
}
