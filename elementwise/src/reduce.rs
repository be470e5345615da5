//! The routines that reduce elements. All are pairwise, and give the same bits in every run.

use warpmath_device::{AsViewMut, Device, Element, Result};
use warpmath_runtime::Backend;

use crate::execute::{CallViews, Results};
use crate::plan::ReduceOp;
use crate::{Expr, Inputs};

/// How [`reduce`] combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduce {
    /// The sum, which is 0 for no values. `f16` and `bf16` add up in `f32`.
    ///
    /// A sum of integers is exact, or `InvalidArgument` if its type cannot hold it.
    Sum,
    /// The minimum, by the rules of [`Expr::min`]. It needs at least one value, of a real type.
    Min,
    /// The maximum, by the rules of [`Expr::max`]. It needs at least one value, of a real type.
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
    reduce_all("sum", ReduceOp::Sum, dev, inputs, f)
}

/// The [minimum](Reduce::Min) of `f` over all elements of `inputs`, which broadcast together. Waits
/// for the device.
pub fn min<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<T> {
    reduce_all("min", ReduceOp::Min, dev, inputs, f)
}

/// The [maximum](Reduce::Max) of `f` over all elements of `inputs`, which broadcast together. Waits
/// for the device.
pub fn max<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<T> {
    reduce_all("max", ReduceOp::Max, dev, inputs, f)
}

fn reduce_all<I: Inputs, T: Element>(
    routine: &'static str,
    op: ReduceOp,
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<T> {
    Backend::of(dev).fetch_one(routine, |total| {
        let mut call = CallViews::new(routine, dev).reading(inputs);
        call.add_output(total);
        call.reduce(op, None, Box::new(|loader| Results::one(f(I::load(loader)))))
    })
}

/// Reduces the values of `f` along `axes`, of which a negative one counts from the end.
///
/// `inputs` broadcast together, and `out` has their shape without `axes`.
///
/// If a sum of integers could overflow, the call waits for the device to find out. After that error
/// the values of `out` are unspecified. It does not wait if `f` ends in a cast from a type so
/// narrow that every sum must fit.
pub fn reduce<I: Inputs, T: Element>(
    dev: &impl Device,
    how: Reduce,
    axes: &[isize],
    inputs: I,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let op = match how {
        Reduce::Sum => ReduceOp::Sum,
        Reduce::Min => ReduceOp::Min,
        Reduce::Max => ReduceOp::Max,
    };
    let call = CallViews::new("reduce", dev).reading(inputs).writing(out);
    call.reduce(op, Some(axes), Box::new(|loader| Results::one(f(I::load(loader)))))
}

/// Finds the index at which `f` is smallest along `axes`, with shapes as in [`reduce`].
///
/// It finds the first NaN, or else the first of the smallest values; -0 equals 0 here. Indices
/// count through `axes` in the row-major order of the inputs.
pub fn argmin<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    axes: &[isize],
    inputs: I,
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let call = CallViews::new("argmin", dev).reading(inputs).writing(out);
    call.reduce(
        ReduceOp::ArgMin,
        Some(axes),
        Box::new(|loader| Results::with_index(f(I::load(loader)))),
    )
}

/// Finds the index at which `f` is largest along `axes`, by the rules of [`argmin`].
pub fn argmax<I: Inputs, T: Element + PartialOrd>(
    dev: &impl Device,
    axes: &[isize],
    inputs: I,
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let call = CallViews::new("argmax", dev).reading(inputs).writing(out);
    call.reduce(
        ReduceOp::ArgMax,
        Some(axes),
        Box::new(|loader| Results::with_index(f(I::load(loader)))),
    )
}
