//! Half-precision storage on CPUs and NVIDIA GPUs.
//!
//! It converts between `f16`, `bf16`, `f32` and `f64`, and between their complex forms, with one
//! rounding and the same bits on every device (NaN payloads aside).
//!
//! ```
//! use warpmath_half_float::device::{AnyDevice, f16};
//! use warpmath_half_float::{download_as, upload_as};
//!
//! let dev = AnyDevice::auto()?;
//! let table = upload_as::<f16>(&dev, &[0.5f32, 2049.0])?;
//! assert_eq!(download_as::<f32>(&dev, &table)?, [0.5, 2048.0]);
//! # Ok::<(), warpmath_half_float::device::Error>(())
//! ```

mod conversion;
mod convert;
mod cpu;
mod cuda;
mod loss;
mod plan;
mod transfer;

pub use conversion::Conversion;
pub use convert::convert;
pub use loss::{Loss, loss};
pub use transfer::{download_as, upload_as};
pub use warpmath_device as device;
pub use warpmath_device::Rounding;
