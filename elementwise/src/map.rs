//! The routines that give a result for each element.

use warpmath_device::{Array, AsViewMut, Device, Element, Result};

use crate::execute::{CallViews, Results};
use crate::{Expr, Inputs, Outputs};

/// Sets each element of `out` to `f` of the elements of `inputs`, which broadcast to its shape.
///
/// `f` runs once. Its steps may number 10,000, where a quotient or a function counts as up to 500;
/// more are `TooLarge`.
pub fn map<I: Inputs, O: Outputs>(
    dev: &impl Device,
    inputs: I,
    out: O,
    f: impl FnOnce(I::Exprs) -> O::Exprs,
) -> Result<()> {
    let call = CallViews::new("map", dev).reading(inputs).writing(out);
    call.map(Box::new(|loader| Results::of::<O>(f(I::load(loader)))))
}

/// Returns `f` of the elements of `inputs`, which broadcast together. The rules of [`map`] apply.
pub fn mapped<I: Inputs, T: Element>(
    dev: &impl Device,
    inputs: I,
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<Array<T>> {
    let mut out;
    let call = CallViews::new("mapped", dev).reading(inputs);
    out = call.output(&call.common_shape()?)?;
    call.writing(&mut out).map(Box::new(|loader| Results::one(f(I::load(loader)))))?;
    Ok(out)
}

/// Sets each element of `out` to `f` of the elements of `inputs` and of its own old value. The
/// rules of [`map`] apply.
pub fn update<I: Inputs, O: Outputs>(
    dev: &impl Device,
    inputs: I,
    out: O,
    f: impl FnOnce(I::Exprs, O::Exprs) -> O::Exprs,
) -> Result<()> {
    let call = CallViews::new("update", dev).reading(inputs).writing(out);
    call.map(Box::new(|loader| Results::of::<O>(f(I::load(loader), O::load(loader)))))
}

/// Sets each element of `out` to the sum of `f` along `axis`, up to and including its own index.
///
/// `inputs` broadcast to the shape of `out`, and a negative axis counts from the end. The sums are
/// made in blocks, so they round unlike those of a plain loop, but alike in every run. As in a
/// plain loop, a sum never falls at a value that is not negative, and a zero leaves it as it is.
///
/// A sum of integers that `T` cannot hold is `InvalidArgument`. The call waits for the device to
/// find that out, in the same cases as [`reduce`](crate::reduce).
#[doc(alias = "scan")]
pub fn cumsum<I: Inputs, T: Element>(
    dev: &impl Device,
    axis: isize,
    inputs: I,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    f: impl FnOnce(I::Exprs) -> Expr<T>,
) -> Result<()> {
    let call = CallViews::new("cumsum", dev).reading(inputs).writing(out);
    call.scan(axis, Box::new(|loader| Results::one(f(I::load(loader)))))
}
