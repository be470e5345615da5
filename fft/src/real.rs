//! Plans between real signals and their half spectra.

use std::marker::PhantomData;

use warpmath_device::{
    AsView, AsViewMut, Complex, Device, Element, FloatElement, IntoShape, Result,
};
use warpmath_runtime::{RawView, RawViewMut};

use crate::builder::plan_methods;
use crate::plan::{Direction, Family};
use crate::transform::Transform;

/// A plan for transforms of real signals. See [`Fft`](crate::Fft) for what all plans share.
///
/// Along the last axis listed, the spectrum of `n` points keeps the first `n / 2 + 1`; the others
/// are their conjugates.
///
/// ```
/// use warpmath_fft::RealFft;
/// use warpmath_fft::device::{Complex64, Cpu};
///
/// let mut spectrum = [Complex64::ZERO; 3];
/// RealFft::<f64>::last_axis(&Cpu::new(), 4)?.forward(&[1.0, 2.0, 3.0, 4.0], &mut spectrum)?;
/// assert_eq!(spectrum[1], Complex64::new(-2.0, 2.0));
/// # Ok::<(), warpmath_fft::device::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RealFft<T> {
    transform: Transform,
    element: PhantomData<T>,
}

impl<T: FloatElement> RealFft<T>
where
    Complex<T>: Element,
{
    plan_methods!(Family::Fourier, T);

    /// Writes the transform of `signal` to `spectrum`.
    pub fn forward(
        &self,
        signal: &(impl AsView<Elem = T> + ?Sized),
        spectrum: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&signal.as_view(), &mut spectrum.as_view_mut());
        self.transform.run(Direction::Forward, RawView::of(from), &mut RawViewMut::of(to))
    }

    /// Writes the inverse transform of `spectrum` to `signal`.
    ///
    /// The imaginary parts that a real signal cannot have are ignored, as in NumPy.
    pub fn inverse(
        &self,
        spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
        signal: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&spectrum.as_view(), &mut signal.as_view_mut());
        self.transform.run(Direction::Inverse, RawView::of(from), &mut RawViewMut::of(to))
    }

    /// Replaces a signal with its transform, in FFTW's padded layout.
    ///
    /// The halved axis must be the last. Along it `data` has `2 * (n / 2 + 1)` reals: first the `n`
    /// of the signal, and afterwards the real and imaginary part of each point in turn.
    pub fn forward_in_place(&self, data: &mut (impl AsViewMut<Elem = T> + ?Sized)) -> Result<()> {
        self.transform.run_padded(Direction::Forward, &mut RawViewMut::of(&mut data.as_view_mut()))
    }

    /// Undoes [`forward_in_place`](Self::forward_in_place). The padding is left arbitrary.
    pub fn inverse_in_place(&self, data: &mut (impl AsViewMut<Elem = T> + ?Sized)) -> Result<()> {
        self.transform.run_padded(Direction::Inverse, &mut RawViewMut::of(&mut data.as_view_mut()))
    }
}
