//! Complex-to-complex plans.

use std::marker::PhantomData;

use warpmath_device::{
    AsView, AsViewMut, Complex, Device, Element, FloatElement, IntoShape, Result,
};
use warpmath_runtime::{RawView, RawViewMut};

use crate::builder::plan_methods;
use crate::plan::{Direction, Family};
use crate::transform::Transform;

/// A plan for complex transforms of one shape, on one device.
///
/// The forward transform is `X[k] = Σ x[j] exp(-2πi jk / n)`. `T` is `f64`, `f32`, or `f16` with
/// arithmetic in `f32`. A plan can be used from many threads at once, and takes views with any
/// strides. It is fastest on row-major arrays.
#[derive(Clone, Debug)]
pub struct Fft<T> {
    transform: Transform,
    element: PhantomData<T>,
}

impl<T: FloatElement> Fft<T>
where
    Complex<T>: Element,
{
    plan_methods!(Family::Fourier, Complex<T>);

    /// Writes the transform of `signal` to `spectrum`.
    pub fn forward(
        &self,
        signal: &(impl AsView<Elem = Complex<T>> + ?Sized),
        spectrum: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&signal.as_view(), &mut spectrum.as_view_mut());
        self.transform.run(Direction::Forward, RawView::of(from), &mut RawViewMut::of(to))
    }

    /// Writes the inverse transform of `spectrum` to `signal`.
    pub fn inverse(
        &self,
        spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
        signal: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&spectrum.as_view(), &mut signal.as_view_mut());
        self.transform.run(Direction::Inverse, RawView::of(from), &mut RawViewMut::of(to))
    }

    /// Replaces `data` with its transform.
    pub fn forward_in_place(
        &self,
        data: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        self.transform
            .run_in_place(Direction::Forward, &mut RawViewMut::of(&mut data.as_view_mut()))
    }

    /// Replaces `data` with its inverse transform.
    pub fn inverse_in_place(
        &self,
        data: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        self.transform
            .run_in_place(Direction::Inverse, &mut RawViewMut::of(&mut data.as_view_mut()))
    }
}
