//! Complex-to-complex plans.

use std::marker::PhantomData;

use warpmath_device::backend::{ElementType, RawView, RawViewMut};
use warpmath_device::{AsView, AsViewMut, Complex, Device, IntoShape, Real, Result};

use crate::Builder;
use crate::plan::Direction;
use crate::transform::Transform;

/// A plan for complex transforms of one shape, on one device.
///
/// The forward transform is `X[k] = Σ x[j] exp(-2πi jk / n)`. A plan can be used from many
/// threads at once, and takes views with any strides. It is fastest where the transformed axis has
/// stride 1.
#[derive(Clone, Debug)]
pub struct Fft<T> {
    transform: Transform,
    real: PhantomData<T>,
}

impl<T: Real> Builder<Fft<T>> {
    /// Plans the transform. On a GPU this compiles its kernel, unless that is cached.
    pub fn build(self, dev: &impl Device) -> Result<Fft<T>> {
        Transform::new(dev.to_any(), ElementType::of::<T>(), &self.options).map(Fft::from_transform)
    }
}

impl<T: Real> Fft<T> {
    fn from_transform(transform: Transform) -> Self {
        Self { transform, real: PhantomData }
    }

    /// Transforms along the last axis; the others are the batch.
    pub fn last_axis(dev: &impl Device, signal_shape: impl IntoShape) -> Result<Self> {
        Self::builder(signal_shape).build(dev)
    }

    /// Transforms along every axis.
    pub fn all_axes(dev: &impl Device, signal_shape: impl IntoShape) -> Result<Self> {
        Self::builder(signal_shape).all_axes().build(dev)
    }

    /// Starts a plan with a choice of axes and scaling.
    pub fn builder(signal_shape: impl IntoShape) -> Builder<Self> {
        Builder::new(signal_shape)
    }

    /// The same plan on another stream of its device. A plan runs on the stream that it was built
    /// with.
    pub fn on(&self, stream: &impl Device) -> Result<Self> {
        self.transform.on(stream.to_any()).map(Self::from_transform)
    }

    /// The shape of the spectrum, which is that of the signal.
    pub fn spectrum_shape(&self) -> &[usize] {
        self.transform.shape()
    }

    /// Writes the transform of `signal` to `spectrum`.
    pub fn forward(
        &self,
        signal: &(impl AsView<Elem = Complex<T>> + ?Sized),
        spectrum: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&signal.as_view(), &mut spectrum.as_view_mut());
        self.transform.run(Direction::Forward, Some(RawView::of(from)), RawViewMut::of(to))
    }

    /// Writes the inverse transform of `spectrum` to `signal`.
    pub fn inverse(
        &self,
        spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
        signal: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&spectrum.as_view(), &mut signal.as_view_mut());
        self.transform.run(Direction::Inverse, Some(RawView::of(from)), RawViewMut::of(to))
    }

    /// Replaces `data` with its transform.
    pub fn forward_in_place(
        &self,
        data: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        self.transform.run(Direction::Forward, None, RawViewMut::of(&mut data.as_view_mut()))
    }

    /// Replaces `data` with its inverse transform.
    pub fn inverse_in_place(
        &self,
        data: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        self.transform.run(Direction::Inverse, None, RawViewMut::of(&mut data.as_view_mut()))
    }
}
