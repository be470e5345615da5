use warpmath_device::backend::{Backend, Nest, RawView, RawViewMut};
use warpmath_device::{AsView, AsViewMut, Device, FloatElement, Result};

use crate::plan::Conversion;
use crate::{cpu, cuda};

/// Converts each element with one rounding, to nearest with ties to even.
///
/// Values too large become infinities. Subnormals, signed zeros and NaN are kept. Both views are on
/// `dev`, and `from` broadcasts to the shape of `to`. Contiguous views are the fast ones.
pub fn convert<S: FloatElement, T: FloatElement>(
    dev: &impl Device,
    from: &(impl AsView<Elem = S> + ?Sized),
    to: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    convert_raw(
        "convert",
        Backend::of(dev),
        RawView::of(&from.as_view()),
        RawViewMut::of(&mut to.as_view_mut()),
    )
}

pub(crate) fn convert_raw(
    routine: &str,
    backend: Backend,
    from: &RawView,
    to: &mut RawViewMut,
) -> Result<()> {
    let conversion = Conversion::between(routine, from.element(), to.element())?;
    backend.admit_input(routine, "from", from)?;
    backend.admit_output(routine, "to", to)?;
    let Some(conversion) = conversion else { return backend.copy(routine, from, to) };
    if !from.layout().has_shape(to.shape()) {
        return convert_raw(routine, backend, &from.broadcast(routine, "from", to.shape())?, to);
    }
    let nest = Nest::elementwise([to.layout(), from.layout()]);
    match backend {
        Backend::Cpu(processor) => cpu::convert(processor, conversion, &nest, from, to),
        Backend::Cuda(stream) => cuda::convert(stream, conversion, &nest, from, to),
    }
}
