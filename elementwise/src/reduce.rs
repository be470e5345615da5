//! The routines that join elements. All are pairwise, and give the same bits in every run.

use warpmath_device::{AsViewMut, Device, Element, Result};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawViewMut};

use crate::call::{Call, Results};
use crate::plan::Join;
use crate::{Expr, Inputs};

/// How [`reduce`] joins values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduce {
    /// `f16` and `bf16` add up in `f32`. The sum of nothing is 0.
    ///
    /// A sum of integers is exact, or `InvalidArgument` if its type cannot hold it.
    Sum,
    /// As [`Expr::min`], of at least one value that is not complex.
    Min,
    /// As [`Expr::max`], likewise.
    Max,
}

/// The sum of `f` over all elements of `inputs`, which broadcast together. Waits for the device.
///
/// A sum of integers is exact, or `InvalidArgument` if `T` cannot hold it.
pub fn sum<I: Inputs, T: Element>(
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<T> {
    join_all("sum", Join::Sum, dev, inputs, f)
}

/// As [`sum`], for [`Reduce::Min`].
pub fn min<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<T> {
    join_all("min", Join::Min, dev, inputs, f)
}

/// As [`sum`], for [`Reduce::Max`].
pub fn max<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<T> {
    join_all("max", Join::Max, dev, inputs, f)
}

fn join_all<I: Inputs, T: Element>(
    routine: &'static str,
    join: Join,
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<T> {
    let (backend, mut on_host) = (Backend::of(dev), [T::default()]);
    let mut total =
        RawArray::new(routine, backend, ElementType::of::<T>(), &[], Purpose::Workspace)?;
    let mut call = Call::new(routine, dev).reading(inputs);
    call.add_output(total.view_mut());
    call.reduce(join, None, Box::new(|loader| Results::one(f(I::load(loader)))))?;
    backend.copy(routine, &total.view(), &mut RawViewMut::of(&mut on_host.as_view_mut()))?;
    Ok(on_host[0])
}

/// Joins the values of `f` along `axes`, of which a negative one counts from the end.
///
/// `inputs` broadcast together, and `out` has their shape without `axes`.
///
/// If a sum of integers could overflow, the call waits for the device to find out. After that error
/// the values of `out` are unspecified. It does not wait if `f` ends in a cast from a type so narrow
/// that every sum must fit.
pub fn reduce<I: Inputs, T: Element>(
    dev: &impl Device,
    how: Reduce,
    axes: &[isize],
    inputs: I,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let join = match how {
        Reduce::Sum => Join::Sum,
        Reduce::Min => Join::Min,
        Reduce::Max => Join::Max,
    };
    let call = Call::new("reduce", dev).reading(inputs).writing(out);
    call.reduce(join, Some(axes), Box::new(|loader| Results::one(f(I::load(loader)))))
}

/// Where `f` is smallest along `axes`, with shapes as in [`reduce`].
///
/// It finds the first NaN, or else the first of the smallest values; -0 equals 0 here. Places count
/// through `axes` in the row-major order of the inputs.
pub fn argmin<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    axes: &[isize],
    inputs: I,
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let call = Call::new("argmin", dev).reading(inputs).writing(out);
    call.reduce(Join::ArgMin, Some(axes), Box::new(|loader| Results::placed(f(I::load(loader)))))
}

/// As [`argmin`], for the largest value.
pub fn argmax<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    axes: &[isize],
    inputs: I,
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let call = Call::new("argmax", dev).reading(inputs).writing(out);
    call.reduce(Join::ArgMax, Some(axes), Box::new(|loader| Results::placed(f(I::load(loader)))))
}
