//! Transforms that allocate their result, and keep their plans in a cache.

use warpmath_device::{
    Array, AsView, AsViewMut, Complex, Device, Element, FloatElement, Result, View,
};
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut, ensure, typed};

use crate::Norm;
use crate::padding::with_padding;
use crate::plan::{Direction, Family, Problem, axes};
use crate::transform::{cache, check_shape};

/// The transform along the last axis, as `numpy.fft.fft`.
///
/// This function and its siblings keep their 32 latest plans. To choose the [`Norm`], or where the
/// result goes, use an [`Fft`](crate::Fft).
pub fn fft<T: FloatElement>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = Complex<T>> + ?Sized),
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    fftn(dev, signal, &[-1])
}

/// The inverse of [`fft`].
pub fn ifft<T: FloatElement>(
    dev: &impl Device,
    spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    ifftn(dev, spectrum, &[-1])
}

/// The first `n / 2 + 1` points of the transform of a real signal along the last axis.
pub fn rfft<T: FloatElement>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    rfftn(dev, signal, &[-1])
}

/// The inverse of [`rfft`], for a signal of `len` points.
pub fn irfft<T: FloatElement>(
    dev: &impl Device,
    spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
    len: usize,
) -> Result<Array<T>>
where
    Complex<T>: Element,
{
    irfftn(dev, spectrum, len, &[-1])
}

/// The transform along `axes`.
pub fn fftn<T: FloatElement>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = Complex<T>> + ?Sized),
    axes: &[isize],
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    forward(dev, &signal.as_view(), axes)
}

/// The inverse of [`fftn`].
pub fn ifftn<T: FloatElement>(
    dev: &impl Device,
    spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
    axes: &[isize],
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    let spectrum = spectrum.as_view();
    inverse(dev, &spectrum, spectrum.shape(), axes)
}

/// The transform of a real signal along `axes`, of which the last one listed is halved.
pub fn rfftn<T: FloatElement>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = T> + ?Sized),
    axes: &[isize],
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    forward(dev, &signal.as_view(), axes)
}

/// The inverse of [`rfftn`], for a signal of `len` points along the last axis listed.
pub fn irfftn<T: FloatElement>(
    dev: &impl Device,
    spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
    len: usize,
    axes: &[isize],
) -> Result<Array<T>>
where
    Complex<T>: Element,
{
    let spectrum = spectrum.as_view();
    let mut shape = spectrum.shape().to_vec();
    if let Some(&halved) = axes::resolve("fft", axes, &shape)?.last() {
        shape[halved] = len;
    }
    inverse(dev, &spectrum, &shape, axes)
}

/// Works like [`fftn`], after it has cropped the signal or padded it with zeros to `lens` along `axes`.
///
/// That is NumPy's `n=` or `s=`, as in `fftn_resized(&dev, &signal, &[1024], &[-1])`.
pub fn fftn_resized<T: FloatElement>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = Complex<T>> + ?Sized),
    lens: &[usize],
    axes: &[isize],
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    with_resized(dev, ("signal", &signal.as_view()), lens, axes, |signal| {
        forward(dev, signal, axes)
    })
}

/// Works like [`ifftn`], after it has cropped the spectrum or padded it with zeros to `lens` along `axes`.
pub fn ifftn_resized<T: FloatElement>(
    dev: &impl Device,
    spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
    lens: &[usize],
    axes: &[isize],
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    with_resized(dev, ("spectrum", &spectrum.as_view()), lens, axes, |spectrum| {
        ifftn(dev, spectrum, axes)
    })
}

/// Works like [`rfftn`], after it has cropped the signal or padded it with zeros to `lens` along `axes`.
pub fn rfftn_resized<T: FloatElement>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = T> + ?Sized),
    lens: &[usize],
    axes: &[isize],
) -> Result<Array<Complex<T>>>
where
    Complex<T>: Element,
{
    with_resized(dev, ("signal", &signal.as_view()), lens, axes, |signal| {
        forward(dev, signal, axes)
    })
}

/// Works like [`irfftn`] for a signal of `lens` along `axes`. The spectrum is cropped or padded with zeros to fit.
pub fn irfftn_resized<T: FloatElement>(
    dev: &impl Device,
    spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
    lens: &[usize],
    axes: &[isize],
) -> Result<Array<T>>
where
    Complex<T>: Element,
{
    let mut halved = lens.to_vec();
    let len = halved.last_mut().map_or(0, |last| std::mem::replace(last, *last / 2 + 1));
    with_resized(dev, ("spectrum", &spectrum.as_view()), &halved, axes, |spectrum| {
        irfftn(dev, spectrum, len, axes)
    })
}

/// Gives `transform` a named input that has `lens` along `axes`. Only padding takes a copy.
fn with_resized<T: Element, R>(
    dev: &impl Device,
    (name, input): (&str, &View<T>),
    lens: &[usize],
    axes: &[isize],
    transform: impl FnOnce(&View<T>) -> Result<R>,
) -> Result<R> {
    let (backend, input) = (Backend::of(dev), RawView::of(input));
    backend.acquire_read("fft", name, input)?;
    ensure!(
        lens.len() == axes.len(),
        InvalidArgument,
        "fft: `lens` has {} lengths; expected one for each of the axes {axes:?}",
        lens.len()
    );
    let mut ranges = Vec::from_iter(input.shape().iter().map(|&len| 0..len as isize));
    for (axis, &len) in axes::resolve("fft", axes, input.shape())?.into_iter().zip(lens) {
        ranges[axis].end = len.try_into().unwrap_or(isize::MAX);
    }
    with_padding("fft", backend, input, &ranges, |resized| transform(&typed(resized)))
}

fn forward<Signal: Element, Spectrum: Element>(
    dev: &impl Device,
    signal: &View<Signal>,
    axes: &[isize],
) -> Result<Array<Spectrum>> {
    let plan = cache::plan(dev.to_any(), problem::<Signal>(signal.shape(), axes)?)?;
    let mut spectrum = Backend::of(dev).output("fft", plan.spectrum_shape())?;
    plan.run(
        Direction::Forward,
        RawView::of(signal),
        &mut RawViewMut::of(&mut spectrum.as_view_mut()),
    )?;
    Ok(spectrum)
}

fn inverse<Signal: Element, Spectrum: Element>(
    dev: &impl Device,
    spectrum: &View<Spectrum>,
    shape: &[usize],
    axes: &[isize],
) -> Result<Array<Signal>> {
    let problem = problem::<Signal>(shape, axes)?;
    // A wrong length must not get as far as making tables for it.
    check_shape("spectrum", &problem.spectrum_shape(), RawView::of(spectrum))?;
    let plan = cache::plan(dev.to_any(), problem)?;
    let mut signal = Backend::of(dev).output("fft", shape)?;
    plan.run(
        Direction::Inverse,
        RawView::of(spectrum),
        &mut RawViewMut::of(&mut signal.as_view_mut()),
    )?;
    Ok(signal)
}

fn problem<Signal: Element>(shape: &[usize], axes: &[isize]) -> Result<Problem> {
    Problem::new(Family::Fourier, ElementType::of::<Signal>(), shape, axes, Norm::Backward)
}
