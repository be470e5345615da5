//! Fast Fourier transforms on CPUs and NVIDIA GPUs, with NumPy's conventions: any length, any axes
//! and any strides, in `f64`, `f32` and `f16`.
//!
//! | For | In one call | With a plan |
//! |---|---|---|
//! | Complex signals | [`fft`], [`ifft`], [`fftn`], [`ifftn`] | [`Fft`] |
//! | Real signals | [`rfft`], [`irfft`], [`rfftn`], [`irfftn`] | [`RealFft`] |
//! | Cosine and sine transforms | | [`TrigFft`] |
//! | Convolution | Linear: [`convolve`], [`correlate`] | Circular: [`Convolution`] |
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
mod convolution;
mod cpu;
mod cuda;
mod frequencies;
mod linear;
mod one_call;
mod padding;
mod plan;
mod real;
mod shift;
mod transform;
mod trig;

pub use builder::{Builder, Norm};
pub use complex::Fft;
pub use convolution::Convolution;
pub use frequencies::{fftfreq, next_fast_len, rfftfreq};
pub use linear::{Mode, convolve, convolve_along, correlate, correlate_along};
pub use one_call::{
    fft, fftn, fftn_resized, ifft, ifftn, ifftn_resized, irfft, irfftn, irfftn_resized, rfft,
    rfftn, rfftn_resized,
};
pub use real::RealFft;
pub use shift::{fftshift, ifftshift};
pub use trig::{Trig, TrigFft};
pub use warpmath_device as device;
