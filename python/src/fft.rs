//! The plans of the FFT, whatever their family and precision.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmath::fft::{Builder, Fft, Norm, RealFft, Trig, TrigFft};
use warpmath::{AnyDevice, Complex, Real, Result, View, ViewMut};
use warpmath_runtime::{ElementType, IntoTyped, RawView, RawViewMut, typed};

use crate::call::{Call, apart_from};
use crate::context::Context;
use crate::elements::{self, for_element};

const TRIGS: [(&str, Trig); 8] = [
    ("dct1", Trig::Dct1),
    ("dct2", Trig::Dct2),
    ("dct3", Trig::Dct3),
    ("dct4", Trig::Dct4),
    ("dst1", Trig::Dst1),
    ("dst2", Trig::Dst2),
    ("dst3", Trig::Dst3),
    ("dst4", Trig::Dst4),
];

trait Plan: Send + Sync {
    /// Without `from`, it works in place, which a real transform cannot.
    fn run(
        &self,
        dev: &AnyDevice,
        is_inverse: bool,
        from: Option<&RawView>,
        to: RawViewMut,
    ) -> Result<()>;
}

macro_rules! run_in_or_out_of_place {
    ($plan:expr, $T:ty, $is_inverse:expr, $from:expr, $to:expr) => {{
        let (from, mut to): (Option<View<$T>>, ViewMut<$T>) = ($from.map(typed), $to.into_typed());
        match (from, $is_inverse) {
            (Some(from), false) => $plan.forward(&from, &mut to),
            (Some(from), true) => $plan.inverse(&from, &mut to),
            (None, false) => $plan.forward_in_place(&mut to),
            (None, true) => $plan.inverse_in_place(&mut to),
        }
    }};
}

impl<T: Real> Plan for Fft<T> {
    fn run(
        &self,
        dev: &AnyDevice,
        is_inverse: bool,
        from: Option<&RawView>,
        to: RawViewMut,
    ) -> Result<()> {
        run_in_or_out_of_place!(self.on(dev)?, Complex<T>, is_inverse, from, to)
    }
}

impl<T: Real> Plan for TrigFft<T> {
    fn run(
        &self,
        dev: &AnyDevice,
        is_inverse: bool,
        from: Option<&RawView>,
        to: RawViewMut,
    ) -> Result<()> {
        if to.element() == ElementType::of::<T>() {
            return run_in_or_out_of_place!(self.on(dev)?, T, is_inverse, from, to);
        }
        let from = from.map(RawView::parts);
        let mut parts = to.into_parts().into_iter().enumerate();
        parts.try_for_each(|(part, to)| {
            self.run(dev, is_inverse, from.as_ref().map(|from| &from[part]), to)
        })
    }
}

impl<T: Real> Plan for RealFft<T> {
    fn run(
        &self,
        dev: &AnyDevice,
        is_inverse: bool,
        from: Option<&RawView>,
        to: RawViewMut,
    ) -> Result<()> {
        let (plan, from) = (self.on(dev)?, from.expect("its input and output differ in type"));
        match is_inverse {
            true => plan.inverse(&typed::<View<Complex<T>>>(from), &mut to.into_typed()),
            false => plan.forward(&typed::<View<T>>(from), &mut to.into_typed()),
        }
    }
}

/// One direction of a plan, for arrays of one shape and type.
#[pyclass(frozen, module = "warpmath._core")]
pub struct Transform {
    plan: Box<dyn Plan>,
    is_inverse: bool,
    from: ElementType,
    to: (Vec<usize>, ElementType),
}

#[pymethods]
impl Transform {
    /// `family` is `complex`, `real`, or a name such as `dct2`. `shape` is that of the signal, and
    /// `dtype` that of the input.
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are the options of a plan")]
    fn new(
        py: Python,
        context: &Context,
        family: &str,
        is_inverse: bool,
        dtype: &str,
        shape: Vec<usize>,
        axes: Vec<isize>,
        norm: &str,
    ) -> PyResult<Self> {
        let norm = match norm {
            "ortho" => Norm::Ortho,
            "forward" => Norm::Forward,
            _ => Norm::Backward,
        };
        let (from, trig) = (elements::named(dtype)?, TRIGS.iter().find(|own| own.0 == family));
        let (real, complex) = match from.real() {
            ElementType::F32 => (ElementType::F32, ElementType::ComplexF32),
            _ => (ElementType::F64, ElementType::ComplexF64),
        };
        let (expected, to) = match (family, is_inverse) {
            ("complex", _) => (complex, complex),
            ("real", false) => (real, complex),
            ("real", true) => (complex, real),
            _ => (if from == complex { complex } else { real }, from),
        };
        if from != expected || trig.is_none() != matches!(family, "complex" | "real") {
            return Err(PyValueError::new_err(format!(
                "fft: there is no {family} transform of {dtype}"
            )));
        }
        fn built<P>(
            builder: Builder<P>,
            dev: &AnyDevice,
            (axes, norm): (&[isize], Norm),
        ) -> Result<P> {
            builder.axes(axes).norm(norm).build(dev)
        }
        let (options, mut to_shape) = ((&axes[..], norm), shape.clone());
        let plan = Call::new(py, "fft", context).run(|dev| {
            Ok(for_element!(real, [F32: f32, F64: f64], T => match trig {
                Some(&(_, trig)) => Box::new(built(TrigFft::<T>::builder(trig, shape), dev, options)?) as Box<dyn Plan>,
                None if family == "complex" => Box::new(built(Fft::<T>::builder(shape), dev, options)?),
                None => {
                    let plan = built(RealFft::<T>::builder(shape), dev, options)?;
                    if !is_inverse {
                        to_shape = plan.spectrum_shape().to_vec();
                    }
                    Box::new(plan)
                }
            }))
        })?;
        Ok(Self { plan, is_inverse, from, to: (to_shape, to) })
    }

    fn run<'py>(
        &self,
        context: &Context,
        x: &Bound<'py, PyAny>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut call = Call::new(x.py(), "fft", context);
        let from = call.input("x", x, &[self.from])?;
        let (result, mut to) = call.result(out, &self.to.0, self.to.1)?;
        call.run(|dev| match from.is(&to) {
            true => self.plan.run(dev, self.is_inverse, None, to.view_mut()),
            false => apart_from(dev, &from, from.may_overlap(&to), |from| {
                self.plan.run(dev, self.is_inverse, Some(from), to.view_mut())
            }),
        })?;
        Ok(result)
    }
}
