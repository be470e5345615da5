//! Fast Fourier transforms on CPUs and NVIDIA GPUs, with NumPy's conventions.
//!
//! Supported: complex `f64` transforms along one axis, whose length is a power of two up to 4096.
//! The other axes are the batch.
//!
//! ```
//! use warpmath_fft::Fft;
//! use warpmath_fft::device::{AnyDevice, Complex64, Device};
//!
//! let dev = AnyDevice::auto()?;
//! let mut data = dev.upload(&[1.0, 2.0, 3.0, 4.0].map(Complex64::from))?;
//! Fft::<f64>::last_axis(&dev, 4)?.forward_in_place(&mut data)?;
//! assert_eq!(data.to_vec()?[..2], [Complex64::new(10.0, 0.0), Complex64::new(-2.0, 2.0)]);
//! # Ok::<(), warpmath_fft::device::Error>(())
//! ```

mod builder;
mod complex;
mod cpu;
mod cuda;
mod plan;
mod transform;

pub use builder::{Builder, Norm};
pub use complex::Fft;
pub use warpmath_device as device;
