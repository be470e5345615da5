//! Level 1: the routines that make a number of a vector.

use warpmath_device::{AsView, AsViewMut, Device, Element, Result, Scalar};
use warpmath_runtime::{Backend, Purpose, RawArray, RawViewMut, ensure};

use crate::blocked::{ONE, ZERO};
use crate::call::{ANY, Call};
use crate::operand::Input;
use crate::plan::Reduction;

/// `Σ x y` of two vectors with one axis. Waits for the result.
pub fn dot<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
) -> Result<T> {
    value("dot", Backend::of(dev), Reduction::Dot, &Input::of(x), &Input::of(y))
}

/// [`dot`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn dot_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    reduce(
        Call::new("dot_into", Backend::of(dev)),
        Reduction::Dot,
        &Input::of(x),
        &Input::of(y),
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// `Σ conj(x) y` of two vectors with one axis. Waits for the result.
pub fn dotc<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
) -> Result<T> {
    value("dotc", Backend::of(dev), Reduction::Dot, &Input::conjugate_of(x), &Input::of(y))
}

/// [`dotc`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn dotc_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    reduce(
        Call::new("dotc_into", Backend::of(dev)),
        Reduction::Dot,
        &Input::conjugate_of(x),
        &Input::of(y),
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// The Euclidean norm of a vector with one axis. Waits for the result.
///
/// Nothing overflows or underflows unless the result does.
pub fn nrm2<T: Scalar>(dev: &impl Device, x: &(impl AsView<Elem = T> + ?Sized)) -> Result<T::Real> {
    let x = &Input::of(x);
    value("nrm2", Backend::of(dev), Reduction::Norm, x, x)
}

/// [`nrm2`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn nrm2_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
) -> Result<()> {
    let x = &Input::of(x);
    reduce(
        Call::new("nrm2_into", Backend::of(dev)),
        Reduction::Norm,
        x,
        x,
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// `Σ |re| + |im|` of a vector with one axis. Waits for the result.
pub fn asum<T: Scalar>(dev: &impl Device, x: &(impl AsView<Elem = T> + ?Sized)) -> Result<T::Real> {
    let x = &Input::of(x);
    value("asum", Backend::of(dev), Reduction::Magnitudes, x, x)
}

/// [`asum`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn asum_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
) -> Result<()> {
    let x = &Input::of(x);
    reduce(
        Call::new("asum_into", Backend::of(dev)),
        Reduction::Magnitudes,
        x,
        x,
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// The index of the first NaN of a vector with one axis, or else of its first largest
/// `|re| + |im|`. Waits for the result. An empty vector is an error.
pub fn iamax<T: Scalar>(dev: &impl Device, x: &(impl AsView<Elem = T> + ?Sized)) -> Result<usize> {
    let x = &Input::of(x);
    value::<u64>("iamax", Backend::of(dev), Reduction::Largest, x, x).map(|index| index as usize)
}

/// [`iamax`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn iamax_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = u64> + ?Sized),
) -> Result<()> {
    let x = &Input::of(x);
    reduce(
        Call::new("iamax_into", Backend::of(dev)),
        Reduction::Largest,
        x,
        x,
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

fn value<T: Element>(
    routine: &str,
    backend: Backend,
    reduction: Reduction,
    x: &Input,
    y: &Input,
) -> Result<T> {
    let mut value = [T::default()];
    let scalar = &mut value.as_view_mut().reshape([])?;
    reduce_to_host(routine, backend, reduction, [x, y], &mut RawViewMut::of(scalar))?;
    Ok(value[0])
}

pub(crate) fn reduce_to_host(
    routine: &str,
    backend: Backend,
    reduction: Reduction,
    [x, y]: [&Input; 2],
    out: &mut RawViewMut,
) -> Result<()> {
    for (name, shape) in [("x", x.view.shape()), ("y", y.view.shape())] {
        ensure!(
            shape.len() == 1,
            Shape,
            "{routine}: `{name}` has shape {shape:?}; expected one axis (`{routine}_into` takes a \
             batch)"
        );
    }
    let call = Call::new(routine, backend);
    if let Backend::Cpu(_) = backend {
        return reduce(call, reduction, x, y, out);
    }
    let mut result = RawArray::new(routine, backend, out.element(), &[], Purpose::Workspace)?;
    reduce(call, reduction, x, y, &result.view_mut())?;
    backend.copy(routine, &result.view(), out)
}

fn reduce<'a>(
    mut call: Call<'a>,
    reduction: Reduction,
    x: &'a Input,
    y: &'a Input,
    out: &'a RawViewMut,
) -> Result<()> {
    let out = call.output("out", out, &[])?;
    let x = call.input("x", x, &[ANY])?;
    let y = call.input("y", y, &[x.rows()])?;
    ensure!(
        reduction != Reduction::Largest || x.rows() > 0,
        InvalidArgument,
        "{}: `x` has length 0; expected at least 1",
        call.routine
    );
    call.run(|job| job.reduce(reduction, [ONE, ZERO], [out, x.transposed(), y.transposed()]))
}
