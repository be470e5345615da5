//! Conversions between the floating-point types.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmath::half_float::{Conversion, Rounding};
use warpmath::{View, ViewMut, bf16, f16};
use warpmath_runtime::ElementType::{self, Bf16, F16, F32, F64};
use warpmath_runtime::{IntoTyped, typed};

use crate::call::{Call, apart_from};
use crate::context::Context;
use crate::elements::{self, for_element};

const FLOATS: &[ElementType] = &[F16, Bf16, F32, F64];

macro_rules! for_float {
    ($element:expr, $T:ident => $body:expr) => {
        for_element!($element, [F16: f16, Bf16: bf16, F32: f32, F64: f64], $T => $body)
    };
}

/// A type, a rounding, the seed of a stochastic one, and whether it saturates.
type Options = (String, String, u64, bool);

fn parsed(
    routine: &str,
    (dtype, rounding, seed, saturates): Options,
) -> PyResult<(ElementType, Conversion)> {
    let refusal = |name, own: &str, expected| {
        Err(PyValueError::new_err(format!("{routine}: `{name}` is {own:?}; expected {expected}")))
    };
    let conversion = match &*rounding {
        "nearest" => Conversion::new(),
        "toward_zero" => Conversion::new().rounding(Rounding::TowardZero),
        "up" => Conversion::new().rounding(Rounding::Up),
        "down" => Conversion::new().rounding(Rounding::Down),
        "stochastic" => Conversion::new().stochastic(seed),
        other => return refusal("rounding", other, "nearest, toward_zero, up, down or stochastic"),
    };
    match FLOATS.iter().find(|&&own| elements::name(own) == dtype) {
        Some(&to) => Ok((to, if saturates { conversion.saturating() } else { conversion })),
        None => refusal("dtype", &dtype, "float16, bfloat16, float32 or float64"),
    }
}

#[pyfunction]
pub fn convert<'py>(
    context: &Context,
    x: &Bound<'py, PyAny>,
    options: Options,
    out: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (mut call, (element, conversion)) =
        (Call::new(x.py(), "convert", context), parsed("convert", options)?);
    let from = call.input("x", x, FLOATS)?;
    let (result, mut to) = call.result(out, from.shape(), element)?;
    call.run(|dev| {
        apart_from(dev, &from, from.may_overlap(&to), |from| {
            for_float!(from.element(), S => for_float!(element, T => {
                let mut to: ViewMut<T> = to.view_mut().into_typed();
                conversion.convert(dev, &typed::<View<S>>(from), &mut to)
            }))
        })
    })?;
    Ok(result)
}

#[pyfunction]
pub fn loss(
    context: &Context,
    x: &Bound<PyAny>,
    options: Options,
) -> PyResult<(usize, usize, usize, f64, f64)> {
    let (mut call, (element, conversion)) =
        (Call::new(x.py(), "loss", context), parsed("loss", options)?);
    let from = call.input("x", x, FLOATS)?;
    let loss = call.run(|dev| {
        for_float!(from.element(), S => for_float!(element, T => {
            conversion.loss::<T>(dev, &typed::<View<S>>(&from.view()))
        }))
    })?;
    Ok((
        loss.overflows,
        loss.underflows,
        loss.subnormals,
        loss.largest_error,
        loss.largest_relative_error,
    ))
}
