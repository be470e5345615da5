//! Half-precision storage on CPUs and NVIDIA GPUs.
//!
//! Supported: `f32` to and from `f16`, with the same bits on every device (NaN payloads aside).
//! `f16` has 11 significant bits, and its finite values reach 65504.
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

mod convert;
mod cpu;
mod cuda;
mod plan;
mod transfer;

pub use convert::convert;
pub use transfer::{download_as, upload_as};
pub use warpmath_device as device;
