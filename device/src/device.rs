//! What every device can do.

use std::fmt::Debug;

use warpmath_runtime::{
    Backend, HasBackend, IntoTyped, Purpose, RawArray, RawView, ensure, resolve_axes,
};

use crate::{AnyDevice, Array, AsView, AsViewMut, Element, Event, IntoShape, Result, Scalar, View};

/// A cheap handle to one processor and one in-order stream of work on it. Sealed.
///
/// On the CPU a call has ended when it returns. On a GPU it is queued, and whatever reads its
/// result waits for it, on any stream or thread. Borrowed host memory is never in use after a
/// call has returned. Clones share the stream.
pub trait Device: HasBackend + Clone + Debug + Send + Sync + 'static {
    /// Describes the processor.
    fn info(&self) -> DeviceInfo;

    /// The same device and stream, as a type that can hold any.
    fn to_any(&self) -> AnyDevice;

    /// A handle to the same processor whose work can overlap with this one's.
    fn new_stream(&self) -> Result<Self>;

    /// An array of zeros.
    fn zeros<T: Element>(&self, shape: impl IntoShape) -> Result<Array<T>> {
        Backend::of(self).array("zeros", shape, Purpose::Zeros)
    }

    /// An array with `value` everywhere.
    fn full<T: Element>(&self, shape: impl IntoShape, value: T) -> Result<Array<T>> {
        let mut array = Backend::of(self).output("full", shape)?;
        let value = std::slice::from_ref(&value).as_view().reshape([])?;
        Backend::of(self).copy("full", &value.raw, &mut array.as_view_mut().raw)?;
        Ok(array)
    }

    /// An array with 1 on the main diagonal of its last two axes, and 0 elsewhere.
    #[doc(alias = "identity")]
    fn eye<T: Scalar>(&self, shape: impl IntoShape) -> Result<Array<T>> {
        let mut array = Backend::of(self).array::<Array<T>>("eye", shape, Purpose::Zeros)?;
        ensure!(
            array.shape().len() >= 2,
            Shape,
            "eye: `shape` is {:?}; expected at least two axes",
            array.shape()
        );
        self.copy(&[T::one()], &mut array.diagonal_mut()?)?;
        Ok(array)
    }

    /// A new array on this device that joins `parts` along `axis`. Their other axes must agree.
    ///
    /// Like the source of [`upload`](Self::upload), a part may be on the host.
    fn concatenate<V: AsView>(&self, parts: &[V], axis: isize) -> Result<Array<V::Elem>> {
        let views = Vec::from_iter(parts.iter().map(V::as_view));
        let parts = Vec::from_iter(views.iter().map(|view: &View<_>| view.raw));
        concatenate(Backend::of(self), &parts, axis).map(RawArray::into_typed)
    }

    /// Zeroed page-locked host memory that this device's kernels can address; plain memory on the
    /// CPU. Copies to and from it are queued like kernels.
    fn pinned<T: Element>(&self, shape: impl IntoShape) -> Result<Array<T>> {
        Backend::of(self).array("pinned", shape, Purpose::Pinned)
    }

    /// A new array on this device with the shape and the elements of `from`.
    fn upload<T: Element>(&self, from: &(impl AsView<Elem = T> + ?Sized)) -> Result<Array<T>> {
        RawArray::copy_of("upload", Backend::of(self), &from.as_view().raw, Purpose::Output)
            .map(RawArray::into_typed)
    }

    /// Copies between the host and this device in any direction, with any strides.
    ///
    /// `from` broadcasts to the shape of `to`.
    fn copy<T: Element>(
        &self,
        from: &(impl AsView<Elem = T> + ?Sized),
        to: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        Backend::of(self).copy("copy", &from.as_view().raw, &mut to.as_view_mut().raw)
    }

    /// Marks the end of the work queued so far.
    fn record(&self) -> Result<Event> {
        Event::record(Backend::of(self))
    }

    /// Makes later work on this stream wait for `event`. A GPU's stream waits without the host.
    fn wait_for(&self, event: &Event) -> Result<()> {
        event.order_before(Backend::of(self))
    }

    /// Waits for the work queued so far.
    fn synchronize(&self) -> Result<()> {
        match Backend::of(self) {
            Backend::Cpu(_) => Ok(()),
            Backend::Cuda(stream) => stream.synchronize(),
        }
    }
}

fn concatenate(backend: Backend, parts: &[RawView], axis: isize) -> Result<RawArray> {
    let routine = "concatenate";
    ensure!(
        !parts.is_empty(),
        InvalidArgument,
        "{routine}: `parts` is empty; expected at least one"
    );
    let first = parts[0].shape();
    let (axis, mut shape) = (resolve_axes(routine, "axis", &[axis], first)?[0], first.to_vec());
    for (number, own) in parts.iter().map(RawView::shape).enumerate().skip(1) {
        ensure!(
            own.len() == first.len()
                && (0..own.len()).all(|other| other == axis || own[other] == first[other]),
            Shape,
            "{routine}: part {number} has shape {own:?}; expected that of part 0, {first:?}, apart from axis {axis}"
        );
        shape[axis] = shape[axis].saturating_add(own[axis]);
    }
    let mut joined = RawArray::new(routine, backend, parts[0].element(), &shape, Purpose::Output)?;
    let mut rest = joined.view_mut();
    for part in parts {
        let mut own;
        (own, rest) = rest.split_at(axis, part.shape()[axis])?;
        backend.copy(routine, part, &mut own)?;
    }
    Ok(joined)
}

/// Describes a processor.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// For people to read, such as `NVIDIA H100 80GB HBM3` or `CPU (avx2, 8 threads)`.
    pub name: String,
    /// The size of a GPU's memory. The CPU has none of its own.
    pub memory_bytes: Option<usize>,
    /// For each GPU that [`AnyDevice::auto`] could not use before it chose this device, the cause
    /// and the cure. It is empty on a machine without a GPU, and for a device chosen by name.
    pub passed_over: Vec<String>,
}
