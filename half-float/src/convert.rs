//! Conversions between two views on one device.

use warpmath_device::{AsView, AsViewMut, ConvertsTo, Device, Element, Result};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use crate::plan::Plan;
use crate::{Conversion, cpu, cuda};

/// Converts each element with one rounding, to nearest with ties to even.
///
/// Values too large become infinities. Subnormals, signed zeros and NaN are kept. Both views are on
/// `dev`, and `from` broadcasts to the shape of `to`. Contiguous views are the fast ones.
pub fn convert<S: ConvertsTo<T>, T: Element>(
    dev: &impl Device,
    from: &(impl AsView<Elem = S> + ?Sized),
    to: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    Conversion::new().convert(dev, from, to)
}

impl Conversion {
    /// Does what [`convert`] does, in this mode.
    pub fn convert<S: ConvertsTo<T>, T: Element>(
        &self,
        dev: &impl Device,
        from: &(impl AsView<Elem = S> + ?Sized),
        to: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (from, mut to) = (from.as_view(), to.as_view_mut());
        self.run("convert", Backend::of(dev), RawView::of(&from), &mut RawViewMut::of(&mut to))
    }

    /// The conversion with its types erased.
    pub(crate) fn run(
        &self,
        routine: &str,
        backend: Backend,
        from: &RawView,
        to: &mut RawViewMut,
    ) -> Result<()> {
        backend.acquire_read(routine, "from", from)?;
        backend.acquire_write(routine, "to", to)?;
        if from.element() == to.element() {
            return backend.copy(routine, from, to);
        }
        if !from.layout().has_shape(to.shape()) {
            return self.run(routine, backend, &from.broadcast(routine, "from", to.shape())?, to);
        }
        let plan = Plan::new(self, [to.element(), from.element()], [to.layout(), from.layout()]);
        // SAFETY: both views were acquired on this backend, and the plan was made from them.
        unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::convert(pool, &plan, from, to),
                Backend::Cuda(stream) => cuda::convert(stream, &plan, from, to),
            }
        }
    }
}
