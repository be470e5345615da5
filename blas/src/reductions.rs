//! Level 1: the routines that make a number of a vector.

use warpmath_device::{AsView, AsViewMut, Device, Element, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut, ensure};

use crate::cpu::reduce_lone;
use crate::engine::{ANY, Call, Input, Lone, Matrix, Reduction};
use crate::plan::cpu::tuning::{MAX_GATHERED_LEN, MAX_LONE_LEN};

/// `Σ x y` of two vectors with one axis. Waits for the result.
pub fn dot<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
) -> Result<T> {
    reduce_to_value("dot", Backend::of(dev), Reduction::Dot, &Input::of(x), Some(&Input::of(y)))
}

/// [`dot`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn dot_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    reduce(
        "dot_into",
        Backend::of(dev),
        Reduction::Dot,
        &Input::of(x),
        Some(&Input::of(y)),
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// `Σ conj(x) y` of two vectors with one axis. Waits for the result.
pub fn dotc<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
) -> Result<T> {
    reduce_to_value(
        "dotc",
        Backend::of(dev),
        Reduction::Dot,
        &Input::conjugate_of(x),
        Some(&Input::of(y)),
    )
}

/// [`dotc`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn dotc_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    reduce(
        "dotc_into",
        Backend::of(dev),
        Reduction::Dot,
        &Input::conjugate_of(x),
        Some(&Input::of(y)),
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// The Euclidean norm of a vector with one axis. Waits for the result.
///
/// Nothing overflows or underflows unless the result does.
pub fn nrm2<T: Scalar>(dev: &impl Device, x: &(impl AsView<Elem = T> + ?Sized)) -> Result<T::Real> {
    reduce_to_value("nrm2", Backend::of(dev), Reduction::Nrm2, &Input::of(x), None)
}

/// [`nrm2`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn nrm2_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
) -> Result<()> {
    reduce(
        "nrm2_into",
        Backend::of(dev),
        Reduction::Nrm2,
        &Input::of(x),
        None,
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// `Σ |re| + |im|` of a vector with one axis. Waits for the result.
pub fn asum<T: Scalar>(dev: &impl Device, x: &(impl AsView<Elem = T> + ?Sized)) -> Result<T::Real> {
    reduce_to_value("asum", Backend::of(dev), Reduction::Asum, &Input::of(x), None)
}

/// [`asum`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn asum_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
) -> Result<()> {
    reduce(
        "asum_into",
        Backend::of(dev),
        Reduction::Asum,
        &Input::of(x),
        None,
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// The index of the first NaN of a vector with one axis, or else of its first largest
/// `|re| + |im|`. Waits for the result. An empty vector is an error.
pub fn iamax<T: Scalar>(dev: &impl Device, x: &(impl AsView<Elem = T> + ?Sized)) -> Result<usize> {
    reduce_to_value::<u64>("iamax", Backend::of(dev), Reduction::Iamax, &Input::of(x), None)
        .map(|index| index as usize)
}

/// [`iamax`] for a batch `[.., n]`, into `out` of `[..]`.
pub fn iamax_into<T: Scalar>(
    dev: &impl Device,
    x: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = u64> + ?Sized),
) -> Result<()> {
    reduce(
        "iamax_into",
        Backend::of(dev),
        Reduction::Iamax,
        &Input::of(x),
        None,
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// Reduces vectors with one axis, and waits for the result.
pub(crate) fn reduce_to_value<T: Element>(
    routine: &str,
    backend: Backend,
    reduction: Reduction,
    x: &Input,
    y: Option<&Input>,
) -> Result<T> {
    let mut value = T::default();
    if let Some((call, out)) = Lone::of_value(backend, &mut value)
        && let Some(outcome) = try_lone::<false>(call, reduction, x, y, &out)
    {
        return outcome.map(|()| value);
    }
    reduce_any_to_value(routine, backend, reduction, x, y)
}

#[inline(never)]
fn reduce_any_to_value<T: Element>(
    routine: &str,
    backend: Backend,
    reduction: Reduction,
    x: &Input,
    y: Option<&Input>,
) -> Result<T> {
    for (name, vector) in [("x", x)].into_iter().chain(y.map(|y| ("y", y))) {
        let shape = vector.view.shape();
        ensure!(
            shape.len() == 1,
            Shape,
            "{routine}: `{name}` has shape {shape:?}; expected one axis (`{routine}_into` takes a \
             batch)"
        );
    }
    backend.fetch_one(routine, |out| reduce_any(routine, backend, reduction, x, y, &out))
}

fn reduce(
    routine: &str,
    backend: Backend,
    reduction: Reduction,
    x: &Input,
    y: Option<&Input>,
    out: &RawViewMut,
) -> Result<()> {
    if let Some((call, out)) = Lone::new(backend, out, 0)
        && let Some(outcome) = try_lone::<false>(call, reduction, x, y, &out)
    {
        return outcome;
    }
    reduce_any(routine, backend, reduction, x, y, out)
}

/// Takes the second route for one short vector, if the arguments fit it. Only the form that `GATHERS`
/// takes strides, since that would slow the other.
#[inline(always)]
fn try_lone<const GATHERS: bool>(
    call: Lone,
    reduction: Reduction,
    x: &Input,
    y: Option<&Input>,
    out: &Matrix,
) -> Option<Result<()>> {
    let x = call.input(x, 1)?;
    // A closure here would not be inlined.
    let y = if let Some(y) = y { call.input(y, 1)? } else { x };
    let fits = match GATHERS {
        true => x.rows() <= MAX_GATHERED_LEN,
        false => x.rows() <= MAX_LONE_LEN && [x.strides().row, y.strides().row] == [1; 2],
    };
    if !fits || y.rows() != x.rows() {
        return None;
    }
    // SAFETY: the vectors are the borrowed arguments, with one length and strides that the form takes.
    Some(unsafe { reduce_lone::<GATHERS>(reduction, &x, &y, out) })
}

#[inline(never)]
fn reduce_any<'a>(
    routine: &'a str,
    backend: Backend<'a>,
    reduction: Reduction,
    x: &'a Input,
    y: Option<&'a Input>,
    out: &'a RawViewMut,
) -> Result<()> {
    if let Some((call, out)) = Lone::new(backend, out, 0)
        && let Some(outcome) = try_lone::<true>(call, reduction, x, y, &out)
    {
        return outcome;
    }
    let mut call = Call::new(routine, backend);
    let out = call.output("out", out, &[])?;
    let x = call.input("x", x, &[ANY])?;
    let y = match y {
        Some(y) => Some(call.input("y", y, &[x.rows()])?.transposed()),
        None => None,
    };
    ensure!(
        reduction != Reduction::Iamax || x.rows() > 0,
        InvalidArgument,
        "{}: `x` has length 0; expected at least 1",
        call.routine
    );
    call.run(|job| job.reduce(reduction, x.transposed(), y, out))
}
