//! Plans for circular convolution.

use std::marker::PhantomData;

use warpmath_device::{AsView, AsViewMut, Complex, Device, IntoShape, Result, Scalar};
use warpmath_runtime::{RawView, RawViewMut};

use crate::builder::plan_methods;
use crate::plan::Family;
use crate::transform::Transform;

/// A plan that transforms real or complex signals, multiplies them by a spectrum, and transforms
/// them back, while they are in the cache. See [`Fft`](crate::Fft) for what all plans share.
///
/// With the default norm, and a kernel's spectrum from an `Fft` or `RealFft` along the same axes,
/// that is circular convolution with the kernel.
///
/// ```
/// use warpmath_fft::device::Cpu;
/// use warpmath_fft::{Convolution, rfft};
///
/// let (dev, mut result) = (Cpu::new(), [0.0; 4]);
/// let delay = rfft(&dev, &[0.0, 1.0, 0.0, 0.0])?;
/// Convolution::<f64>::last_axis(&dev, 4)?.convolve(&[1.0, 2.0, 3.0, 4.0], &delay, &mut result)?;
/// assert_eq!(result, [4.0, 1.0, 2.0, 3.0]);
/// # Ok::<(), warpmath_fft::device::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Convolution<T> {
    transform: Transform,
    element: PhantomData<T>,
}

impl<T: Scalar> Convolution<T> {
    plan_methods!(Family::Convolution, T);

    /// Writes `inverse(forward(signal) * spectrum)` to `result`. `spectrum` broadcasts to
    /// [`spectrum_shape`](Self::spectrum_shape).
    pub fn convolve(
        &self,
        signal: &(impl AsView<Elem = T> + ?Sized),
        spectrum: &(impl AsView<Elem = Complex<T::Real>> + ?Sized),
        result: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (from, by, to) = (&signal.as_view(), &spectrum.as_view(), &mut result.as_view_mut());
        self.transform.convolve(
            Some(RawView::of(from)),
            RawView::of(by),
            false,
            &mut RawViewMut::of(to),
        )
    }

    /// Works like [`convolve`](Self::convolve), but multiplies by the conjugate of `spectrum`, so
    /// that `result[k]` is `Σ signal[j + k] conj(kernel[j])`.
    pub fn correlate(
        &self,
        signal: &(impl AsView<Elem = T> + ?Sized),
        spectrum: &(impl AsView<Elem = Complex<T::Real>> + ?Sized),
        result: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (from, by, to) = (&signal.as_view(), &spectrum.as_view(), &mut result.as_view_mut());
        self.transform.convolve(
            Some(RawView::of(from)),
            RawView::of(by),
            true,
            &mut RawViewMut::of(to),
        )
    }
}
