//! Moves the zero frequency to the middle of a spectrum, and back.

use warpmath_device::{Array, AsView, AsViewMut, Device, Element, Result, View};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use crate::plan::axes::resolve;

/// A copy of `values` in which point 0 of each of `axes` has moved to `n / 2`, as
/// `numpy.fft.fftshift`.
pub fn fftshift<T: Element>(
    dev: &impl Device,
    values: &(impl AsView<Elem = T> + ?Sized),
    axes: &[isize],
) -> Result<Array<T>> {
    rolled("fftshift", Backend::of(dev), &values.as_view(), axes, |len| len / 2)
}

/// The inverse of [`fftshift`], from which it differs for odd lengths.
pub fn ifftshift<T: Element>(
    dev: &impl Device,
    values: &(impl AsView<Elem = T> + ?Sized),
    axes: &[isize],
) -> Result<Array<T>> {
    rolled("ifftshift", Backend::of(dev), &values.as_view(), axes, |len| len.div_ceil(2))
}

fn rolled<T: Element>(
    routine: &str,
    backend: Backend,
    values: &View<T>,
    axes: &[isize],
    distance: fn(usize) -> usize,
) -> Result<Array<T>> {
    backend.acquire_read(routine, "values", RawView::of(values))?;
    let axes = resolve(routine, axes, values.shape())?;
    let mut result = backend.output(routine, values.shape())?;
    let to = &mut result.as_view_mut();
    roll(routine, backend, RawView::of(values), &mut RawViewMut::of(to), &axes, distance)?;
    Ok(result)
}

/// Copies `from` to `to`, rotated by `distance(len)` along each of `axes`. It exchanges the two
/// parts of the first axis, and recurses into each part for the other axes.
fn roll(
    routine: &str,
    backend: Backend,
    from: &RawView,
    to: &mut RawViewMut,
    axes: &[usize],
    distance: fn(usize) -> usize,
) -> Result<()> {
    let Some((&axis, others)) = axes.split_first() else { return backend.copy(routine, from, to) };
    let mut source: Vec<_> = from.shape().iter().map(|&len| 0..len).collect();
    let (mut target, len) = (source.clone(), from.shape()[axis]);
    let (moved, cut) = (distance(len), len - distance(len));
    for parts in [(0..cut, moved..len), (cut..len, 0..moved)] {
        (source[axis], target[axis]) = parts;
        let (from, to) = (&from.part(routine, &source)?, &mut to.part_mut(routine, &target)?);
        roll(routine, backend, from, to, others, distance)?;
    }
    Ok(())
}
