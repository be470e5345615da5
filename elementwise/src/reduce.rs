//! The routines that reduce elements. All are pairwise, and give the same bits in every run.

use warpmath_device::{Array, AsViewMut, Device, Element, Result};
use warpmath_runtime::Backend;

use crate::execute::{CallViews, Results};
use crate::plan::ReduceOp;
use crate::{Expr, Inputs, Outputs, ShortVec};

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

impl Reduce {
    fn op(self) -> ReduceOp {
        match self {
            Self::Sum => ReduceOp::Sum,
            Self::Min => ReduceOp::Min,
            Self::Max => ReduceOp::Max,
        }
    }
}

/// The axes of a reduction that allocates its result. A list of them converts to this, and the result then
/// lacks them.
#[derive(Clone, Copy, Debug)]
pub struct Axes<'a> {
    pub(crate) axes: &'a [isize],
    pub(crate) are_kept: bool,
}

impl<'a> Axes<'a> {
    /// Axes that the result keeps with length 1, so that it broadcasts against the inputs.
    #[doc(alias = "keepdims")]
    pub fn kept(axes: &'a [isize]) -> Self {
        Self { axes, are_kept: true }
    }
}

impl<'a, List: AsRef<[isize]> + ?Sized> From<&'a List> for Axes<'a> {
    fn from(axes: &'a List) -> Self {
        Self { axes: axes.as_ref(), are_kept: false }
    }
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
        call.reduce(&[op], None, Box::new(|loader| Results::one(f(I::load(loader)))))
    })
}

/// Reduces the values of `f` along `axes`, of which a negative one counts from the end.
///
/// `inputs` broadcast together, and `out` has their shape without `axes`, or with length 1 on them.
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
    let call = CallViews::new("reduce", dev).reading(inputs).writing(out);
    call.reduce(&[how.op()], Some(axes), Box::new(|loader| Results::one(f(I::load(loader)))))
}

/// Returns the result of [`reduce`].
pub fn reduced<'a, I: Inputs, T: Element>(
    dev: &impl Device,
    how: Reduce,
    axes: impl Into<Axes<'a>>,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<Array<T>> {
    let mut out;
    let (call, axes) = (CallViews::new("reduced", dev).reading(inputs), axes.into());
    out = call.output(&call.reduced_shape(axes)?)?;
    call.writing(&mut out).reduce(
        &[how.op()],
        Some(axes.axes),
        Box::new(|loader| Results::one(f(I::load(loader)))),
    )?;
    Ok(out)
}

/// Works like [`reduce`] for several outputs, in one pass. `how` has one entry for all, or one for each.
///
/// A sum of integers that could overflow takes a pass of its own.
pub fn reduce_many<I: Inputs, O: Outputs>(
    dev: &impl Device,
    how: &[Reduce],
    axes: &[isize],
    inputs: I,
    out: O,
    f: impl FnOnce(I::Exprs) -> O::Exprs,
) -> Result<()> {
    let ops = ShortVec::<_>::from_iter(how.iter().map(|how| how.op()));
    let call = CallViews::new("reduce_many", dev).reading(inputs).writing(out);
    call.reduce(&ops, Some(axes), Box::new(|loader| Results::of::<O>(f(I::load(loader)))))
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
        &[ReduceOp::ArgMin],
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
        &[ReduceOp::ArgMax],
        Some(axes),
        Box::new(|loader| Results::with_index(f(I::load(loader)))),
    )
}
