//! Evenly spaced values, which are computed on the device.

use num_traits::ToPrimitive;
use warpmath_device::{Array, Device, Element, Real, Result};
use warpmath_runtime::{Backend, ElementType, ensure};

use crate::{Expr, index, map};

/// Returns the values from `start` to before `stop` in steps of `step`, as NumPy's `arange`.
///
/// With a step that is not whole, rounding can add a value at `stop`. [`linspace`] has no such doubt.
pub fn arange<T: Element + ToPrimitive>(
    dev: &impl Device,
    start: T,
    stop: T,
    step: T,
) -> Result<Array<T>> {
    let given = [start, stop, step];
    let [first, end, stride] = given.map(|number| number.to_f64().unwrap_or(f64::NAN));
    ensure!(
        ((end - first) / stride).is_finite()
            && stride.is_finite()
            && ElementType::of::<T>().parts() == 1,
        InvalidArgument,
        "arange: `start`, `stop` and `step` are {given:?}; expected finite real numbers, and a step other than 0"
    );
    let is_float = ElementType::of::<T>().widened().complex().is_some();
    let len = match given.map(|number| number.to_i128()) {
        [Some(first), Some(end), Some(step)] if !is_float => {
            ((end - first) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs())
                as usize
        }
        _ => ((end - first) / stride).ceil() as usize,
    };
    let mut values: Array<T> = Backend::of(dev).output("arange", len)?;
    map(dev, (), &mut values, |()| match is_float {
        true => (index(0).cast::<f64>() * (first + stride - first) + first).cast(),
        false => index(0).cast::<T>() * step + start,
    })?;
    Ok(values)
}

/// Returns `count` evenly spaced values from `start` to `stop`, both included, as NumPy's `linspace`.
pub fn linspace<T: Real>(dev: &impl Device, start: T, stop: T, count: usize) -> Result<Array<T>> {
    let [first, last] = [start, stop].map(|end| end.to_f64().unwrap_or(f64::NAN));
    ensure!(
        (last - first).is_finite(),
        InvalidArgument,
        "linspace: the range is {start} to {stop}; expected a finite width"
    );
    let (mut values, steps): (Array<T>, _) =
        (Backend::of(dev).output("linspace", count)?, count.max(2) - 1);
    map(dev, (), &mut values, |()| {
        let value = index(0).cast::<f64>() * ((last - first) / steps as f64) + first;
        index(0).eq(steps as i64).select(Expr::from(stop), value.cast::<T>())
    })?;
    Ok(values)
}
