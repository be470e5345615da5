//! Transfers that convert on whichever side of the bus leaves it the narrower type.

use warpmath_device::{Array, AsView, AsViewMut, ConvertsTo, Device, Element, Result};
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut, host_vec};

use crate::Conversion;

/// A new array on `dev` with the values of `host`, [converted](crate::convert()) to `T`.
///
/// Only the narrower of the two types crosses the bus, and the device holds no wide array but the
/// result.
pub fn upload_as<T: Element>(
    dev: &impl Device,
    host: &(impl AsView<Elem: ConvertsTo<T>> + ?Sized),
) -> Result<Array<T>> {
    Conversion::new().upload_as(dev, host)
}

/// The values of `from` on the host, in row-major order, [converted](crate::convert()) to `T`.
///
/// Only the narrower of the two types crosses the bus, and the device holds no wide array but
/// `from`. Waits for the work that writes `from`.
pub fn download_as<T: Element>(
    dev: &impl Device,
    from: &(impl AsView<Elem: ConvertsTo<T>> + ?Sized),
) -> Result<Vec<T>> {
    Conversion::new().download_as(dev, from)
}

impl Conversion {
    /// Does what [`upload_as`] does, in this mode.
    pub fn upload_as<T: Element>(
        &self,
        dev: &impl Device,
        host: &(impl AsView<Elem: ConvertsTo<T>> + ?Sized),
    ) -> Result<Array<T>> {
        const ROUTINE: &str = "upload_as";
        let (backend, host) = (Backend::of(dev), host.as_view());
        let host = RawView::of(&host);
        Backend::host().acquire_read(ROUTINE, "host", host)?;
        let mut array = backend.output(ROUTINE, host.shape())?;
        let sides = [Backend::host(), backend];
        self.transfer(
            ROUTINE,
            backend,
            sides,
            host,
            &mut RawViewMut::of(&mut array.as_view_mut()),
        )?;
        Ok(array)
    }

    /// Does what [`download_as`] does, in this mode.
    pub fn download_as<T: Element>(
        &self,
        dev: &impl Device,
        from: &(impl AsView<Elem: ConvertsTo<T>> + ?Sized),
    ) -> Result<Vec<T>> {
        const ROUTINE: &str = "download_as";
        let (backend, from) = (Backend::of(dev), from.as_view());
        let (from, sides) = (RawView::of(&from), [backend, Backend::host()]);
        backend.acquire_read(ROUTINE, "from", from)?;
        host_vec(ROUTINE, from.shape(), |to| self.transfer(ROUTINE, backend, sides, from, to))
    }

    /// Moves `from` on `source` to `to` on `target`. One of the two is the host, and the other is
    /// `backend`.
    fn transfer(
        &self,
        routine: &str,
        backend: Backend,
        [source, target]: [Backend; 2],
        from: &RawView,
        to: &mut RawViewMut,
    ) -> Result<()> {
        let narrow =
            |side, element| RawArray::new(routine, side, element, from.shape(), Purpose::Workspace);
        if let Backend::Cpu(_) = backend {
            self.run(routine, backend, from, to)
        } else if from.element() == to.element() {
            backend.copy(routine, from, to)
        } else if to.element().size() <= from.element().size() {
            let mut converted = narrow(source, to.element())?;
            self.run(routine, source, from, &mut converted.view_mut())?;
            backend.copy(routine, &converted.view(), to)
        } else {
            let mut moved = narrow(target, from.element())?;
            backend.copy(routine, from, &mut moved.view_mut())?;
            self.run(routine, target, &moved.view(), to)
        }
    }
}
