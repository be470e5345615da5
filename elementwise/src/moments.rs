//! The mean and the variance, in one pass.

use warpmath_device::{Array, AsViewMut, Device, Real, Result};

use crate::execute::{CallViews, Results};
use crate::plan::ReduceOp;
use crate::{Axes, Expr, Inputs, update};

/// Returns the mean and the variance of `f` along `axes`, with shapes as in [`reduced`](crate::reduced).
///
/// The squared deviations are divided by their number less `ddof`, as in NumPy. They are summed pairwise
/// by the formula of Chan, Golub and LeVeque, so a large mean costs only the digits that it takes from the values.
/// No values give NaN.
#[doc(alias = "std")]
pub fn mean_and_variance<'a, I: Inputs, T: Real>(
    dev: &impl Device,
    axes: impl Into<Axes<'a>>,
    ddof: usize,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<(Array<T>, Array<T>)> {
    let (mut mean, mut variance);
    let (call, axes) = (CallViews::new("mean_and_variance", dev).reading(inputs), axes.into());
    let shape = call.reduced_shape(axes)?;
    (mean, variance) = (call.output(&shape)?, call.output(&shape)?);
    let count = sum_moments::<I, T>(call.writing((&mut mean, &mut variance)), axes.axes, f)?;
    divide(dev, count, ddof, &mut mean, &mut variance)?;
    Ok((mean, variance))
}

/// Writes the results of [`mean_and_variance`], with shapes as in [`reduce`](crate::reduce).
pub fn mean_and_variance_into<I: Inputs, T: Real>(
    dev: &impl Device,
    axes: &[isize],
    ddof: usize,
    inputs: I,
    mean: &mut (impl AsViewMut<Elem = T> + ?Sized),
    variance: &mut (impl AsViewMut<Elem = T> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let (mean, variance) = (&mut mean.as_view_mut(), &mut variance.as_view_mut());
    let call = CallViews::new("mean_and_variance_into", dev).reading(inputs);
    let count = sum_moments::<I, T>(call.writing((&mut *mean, &mut *variance)), axes, f)?;
    divide(dev, count, ddof, mean, variance)
}

/// Writes the sums and the sums of the squared deviations, and returns the length of a line.
fn sum_moments<I: Inputs, T: Real>(
    call: CallViews,
    axes: &[isize],
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<usize> {
    call.reduce(
        &[ReduceOp::Moments],
        Some(axes),
        Box::new(|loader| Results::moments(f(I::load(loader)))),
    )?;
    call.line_len(axes)
}

fn divide<T: Real>(
    dev: &impl Device,
    count: usize,
    ddof: usize,
    mean: &mut impl AsViewMut<Elem = T>,
    variance: &mut impl AsViewMut<Elem = T>,
) -> Result<()> {
    update(dev, (), (mean, variance), |(), (sum, squares)| {
        (sum / count as f64, squares / count.saturating_sub(ddof) as f64)
    })
}
