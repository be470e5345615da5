//! FFT, batched BLAS, sparse matrices, random numbers, f16 storage and fused expressions, on CPUs
//! and NVIDIA GPUs.
//!
//! One call has the same meaning on every [`Device`]. Each library is also a crate of its own.
//!
//! ```
//! use warpmath::prelude::*;
//! use warpmath::rand::{Philox, Uniform};
//!
//! let dev = AnyDevice::auto()?;
//! let mut a = dev.zeros::<f64>([1000, 4, 4])?;
//! Philox::new(1).fill(&dev, &Uniform::new(-1.0, 1.0)?, &mut a)?;
//! let grams = blas::matmul(&dev, &a.matrix_transpose(), &a)?;
//! assert!(grams.slice(s![.., 0, 0])?.to_vec()?.iter().all(|&norm| norm > 0.0));
//! # Ok::<(), warpmath::Error>(())
//! ```

#[cfg(feature = "npy")]
pub mod npy;

#[doc(inline)]
pub use warpmath_device::*;
#[cfg(feature = "linalg")]
#[doc(inline)]
pub use warpmath_linalg as linalg;
#[cfg(feature = "primitives")]
#[doc(inline)]
pub use warpmath_primitives as primitives;
#[cfg(feature = "sparse-linalg")]
#[doc(inline)]
pub use warpmath_sparse_linalg as sparse_linalg;
#[doc(inline)]
pub use {
    warpmath_blas as blas, warpmath_elementwise as elementwise, warpmath_fft as fft,
    warpmath_half_float as half_float, warpmath_rand as rand, warpmath_sparse as sparse,
};

/// What most programs need.
///
/// It holds no name that `ndarray::prelude` gives another meaning, and neither `Result` nor `rand`.
pub mod prelude {
    #[cfg(feature = "linalg")]
    pub use crate::linalg;
    pub use crate::ndarray::{NewAxis, s};
    #[cfg(feature = "primitives")]
    pub use crate::primitives;
    #[cfg(feature = "sparse-linalg")]
    pub use crate::sparse_linalg;
    pub use crate::{
        AnyDevice, AsView, AsViewMut, Complex32, Complex64, Cpu, Device, Real, Scalar, bf16, f16,
    };
    pub use crate::{blas, elementwise, fft, half_float, sparse};
}

#[cfg(doctest)]
mod manual;
