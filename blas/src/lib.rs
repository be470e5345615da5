//! Batched dense linear algebra on CPUs and NVIDIA GPUs.
//!
//! The last two axes of a view are a matrix. Leading axes are the batch, and broadcast as in
//! NumPy's `matmul`. A transpose is a view. Supported: [`gemm`] and [`matmul`] in `f32` and `f64`.
//!
//! ```
//! use warpmath_blas::device::ndarray::array;
//! use warpmath_blas::device::{AnyDevice, Device};
//!
//! let dev = AnyDevice::auto()?;
//! let a = dev.upload(&array![[1.0, 2.0], [3.0, 4.0]])?;
//! let gram = warpmath_blas::matmul(&dev, &a.matrix_transpose(), &a)?;
//! assert_eq!(gram.to_vec()?, [10.0, 14.0, 14.0, 20.0]);
//! # Ok::<(), warpmath_blas::device::Error>(())
//! ```

mod cpu;
mod cuda;
mod gemm;
mod operand;
mod plan;

pub use gemm::{gemm, matmul};
pub use operand::Operand;
pub use warpmath_device::{self as device, GemmInput};
