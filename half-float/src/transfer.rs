//! Transfers that convert on the host, so that the device holds only the stored form.

use warpmath_device::backend::{
    Backend, ElementType, Purpose, RawArray, RawView, RawViewMut, host_vec,
};
use warpmath_device::{Array, AsView, AsViewMut, Device, FloatElement, Result};

use crate::convert::convert_raw;
use crate::plan::Conversion;

/// A new array on `dev` with the values of `host`, [converted](crate::convert) to `T`.
///
/// The device never holds the values in their old type.
pub fn upload_as<T: FloatElement>(
    dev: &impl Device,
    host: &(impl AsView<Elem: FloatElement> + ?Sized),
) -> Result<Array<T>> {
    let (backend, host) = (Backend::of(dev), host.as_view());
    let host = RawView::of(&host);
    Conversion::between("upload_as", host.element(), ElementType::of::<T>())?;
    Backend::host().admit_input("upload_as", "host", host)?;
    let mut array = backend.output("upload_as", host.shape())?;
    upload(backend, host, RawViewMut::of(&mut array.as_view_mut()))?;
    Ok(array)
}

/// The values of `from` on the host, in row-major order, [converted](crate::convert) to `T`.
///
/// The device never holds the values in their new type. Waits for the work that writes `from`.
pub fn download_as<T: FloatElement>(
    dev: &impl Device,
    from: &(impl AsView<Elem: FloatElement> + ?Sized),
) -> Result<Vec<T>> {
    let (backend, from) = (Backend::of(dev), from.as_view());
    let from = RawView::of(&from);
    Conversion::between("download_as", from.element(), ElementType::of::<T>())?;
    backend.admit_input("download_as", "from", from)?;
    host_vec("download_as", from.shape(), |to| download(backend, from, to))
}

fn upload(backend: Backend, host: &RawView, to: &mut RawViewMut) -> Result<()> {
    const ROUTINE: &str = "upload_as";
    if let Backend::Cpu(_) = backend {
        return convert_raw(ROUTINE, backend, host, to);
    }
    let mut converted =
        RawArray::new(ROUTINE, Backend::host(), to.element(), to.shape(), Purpose::Workspace)?;
    convert_raw(ROUTINE, Backend::host(), host, &mut converted.view_mut())?;
    backend.copy(ROUTINE, &converted.view(), to)
}

fn download(backend: Backend, from: &RawView, to: &mut RawViewMut) -> Result<()> {
    const ROUTINE: &str = "download_as";
    if let Backend::Cpu(_) = backend {
        return convert_raw(ROUTINE, backend, from, to);
    }
    let mut stored =
        RawArray::new(ROUTINE, Backend::host(), from.element(), from.shape(), Purpose::Workspace)?;
    backend.copy(ROUTINE, from, &mut stored.view_mut())?;
    convert_raw(ROUTINE, Backend::host(), &stored.view(), to)
}
