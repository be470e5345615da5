//! Batched dense linear algebra on CPUs and NVIDIA GPUs, in `f32`, `f64` and their complex forms.
//!
//! ```
//! use warpmath_blas::device::ndarray::array;
//! use warpmath_blas::device::{AnyDevice, Device};
//!
//! let dev = AnyDevice::auto()?;
//! let a = dev.upload(&array![[1.0, 2.0], [4.0, 4.0]])?;
//! let gram = warpmath_blas::matmul(&dev, &a.matrix_transpose(), &a)?;
//! assert_eq!(gram.to_vec()?, [17.0, 18.0, 18.0, 20.0]);
//!
//! let x = warpmath_blas::solve(&dev, &a, &dev.upload(&[5.0, 12.0])?)?;
//! assert_eq!(x.to_vec()?, [1.0, 2.0]);
//! # Ok::<(), warpmath_blas::device::Error>(())
//! ```
//!
//! - The last axis of a view is a vector, or its last two are a matrix. Leading axes are the batch.
//! - The batches of inputs broadcast to that of the outputs, as in NumPy.
//! - Views have any strides. A transpose is a view, and [`adjoint`] also conjugates.
//! - With `beta = 0` the output is not read, and with `alpha = 0` the factors are not.
//!
//! The top files of the source are the public routines. They check their arguments in `engine`, and
//! run the algorithms of `blocked` on the kernels of `cpu` or `cuda`, with sizes from `plan`.

mod blocked;

mod cholesky;
mod cpu;
mod cuda;
mod engine;
mod gemm;
mod grouped;
mod level1;
mod level2;
mod level3;
mod lu;
mod one_call;
mod operand;
mod options;
mod plan;
mod qr;
mod reductions;

pub use cholesky::{potrf, potrs};
pub use gemm::{gemm, gemm_split, matmul};
pub use grouped::{Group, gemm_grouped};
pub use level1::{axpy, rot, scal, swap};
pub use level2::{gemv, ger, gerc, hemv, symv, trmv, trsv};
pub use level3::{hemm, herk, symm, syrk, trmm, trsm};
pub use lu::{gesv, getrf, getri, getrs, lu_det, lu_slogdet};
pub use one_call::{det, inv, lstsq, lstsq_with_rank, slogdet, solve};
pub use operand::{Adjoint, Operand, adjoint};
pub use options::{Diagonal, Side, Triangle};
pub use qr::{gels, geqrf, orgqr, ormqr};
pub use reductions::{
    asum, asum_into, dot, dot_into, dotc, dotc_into, iamax, iamax_into, nrm2, nrm2_into,
};
pub use warpmath_device::{self as device, GemmInput};
