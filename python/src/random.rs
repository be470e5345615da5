//! The state of a generator of random numbers. It never changes: each draw returns the next.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmath::rand::{
    self, Binomial, Distribution, Exponential, Gamma, LogNormal, Normal, Pcg64, Philox, Poisson,
    Uniform, UniformInt,
};
use warpmath::{AnyDevice, Element, Real, Result};
use warpmath_runtime::ElementType::{self, *};
use warpmath_runtime::{IntoTyped, RawViewMut, error};

use crate::call::Call;
use crate::context::Context;
use crate::elements::{self, for_element};
use crate::error::exception;

const INTEGERS: &[ElementType] = &[I8, I16, I32, I64, U8, U16, U32, U64];

#[derive(Clone)]
enum State {
    Pcg64(Pcg64),
    Philox(Philox),
}

macro_rules! for_state {
    ($state:expr, $own:ident => $body:expr) => {
        match $state {
            State::Pcg64($own) => $body,
            State::Philox($own) => $body,
        }
    };
}

#[pyclass(frozen, module = "warpmath._core")]
pub struct Generator(State);

impl Generator {
    fn after<T: Element>(
        &self,
        dev: &AnyDevice,
        from: Result<impl Distribution<T>>,
        out: RawViewMut,
    ) -> Result<Self> {
        let mut state = self.0.clone();
        for_state!(&mut state, own => own.fill(dev, &from?, &mut out.into_typed()))?;
        Ok(Self(state))
    }
}

fn unknown<T>(algorithm: &str) -> PyResult<T> {
    Err(PyValueError::new_err(format!(
        "Generator: `algorithm` is {algorithm:?}; expected pcg64 or philox"
    )))
}

#[pymethods]
impl Generator {
    #[new]
    fn new(algorithm: &str, seed: u64, stream: u64) -> PyResult<Self> {
        Ok(Self(match algorithm {
            "pcg64" => State::Pcg64(Pcg64::new(seed).with_stream(stream)),
            "philox" => State::Philox(Philox::new(seed).with_stream(stream)),
            other => return unknown(other),
        }))
    }

    #[staticmethod]
    fn from_bytes(algorithm: &str, bytes: &[u8]) -> PyResult<Self> {
        let state = match algorithm {
            "pcg64" => Pcg64::from_bytes(bytes).map(State::Pcg64),
            "philox" => Philox::from_bytes(bytes).map(State::Philox),
            other => return unknown(other),
        };
        state.map(Self).map_err(exception)
    }

    fn to_bytes(&self) -> Vec<u8> {
        for_state!(&self.0, own => own.to_bytes())
    }

    /// `first` and `second` are the parameters of the distribution.
    fn fill(
        &self,
        context: &Context,
        name: &str,
        first: f64,
        second: f64,
        out: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let mut call = Call::new(out.py(), "random", context);
        let is_count = matches!(name, "poisson" | "binomial");
        let mut out = call.output("out", out, if is_count { &[I64] } else { &[F32, F64] })?;
        call.run(|dev| match (name, out.view_mut()) {
            ("poisson", out) => self.after::<i64>(dev, Poisson::new(first), out),
            ("binomial", out) => self.after::<i64>(dev, Binomial::new(first as u64, second), out),
            (_, out) => for_element!(out.element(), [F32: f32, F64: f64], T => {
                let [first, second] = [first, second].map(T::of);
                match name {
                    "uniform" => self.after(dev, Uniform::new(first, second), out),
                    "normal" => self.after(dev, Normal::new(first, second), out),
                    "lognormal" => self.after(dev, LogNormal::new(first, second), out),
                    "exponential" => self.after(dev, Exponential::new(first), out),
                    "gamma" => self.after(dev, Gamma::new(first, second), out),
                    _ => Err(error!(InvalidArgument, "random: there is no distribution {name}")),
                }
            }),
        })
    }

    /// Both ends are included.
    fn fill_integers(
        &self,
        context: &Context,
        ends: [i128; 2],
        out: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let mut call = Call::new(out.py(), "integers", context);
        let mut out = call.output("out", out, INTEGERS)?;
        let (element, name) = (out.element(), elements::name(out.element()));
        let refusal = || {
            error!(
                InvalidArgument,
                "integers: the values span {ends:?}; expected ones that {name} holds"
            )
        };
        call.run(|dev| {
            for_element!(
                element,
                [I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64],
                T => match ends.map(T::try_from) {
                    [Ok(low), Ok(high)] => {
                        self.after(dev, UniformInt::inclusive(low, high), out.view_mut())
                    }
                    _ => Err(refusal()),
                }
            )
        })
    }

    fn permutation<'py>(
        &self,
        py: Python<'py>,
        context: &Context,
        len: usize,
    ) -> PyResult<(Self, Bound<'py, PyAny>)> {
        let (mut call, mut state) = (Call::new(py, "permutation", context), self.0.clone());
        let order =
            call.run(|dev| for_state!(&mut state, own => rand::permutation(dev, own, len)))?;
        Ok((Self(state), call.deliver(order)?))
    }
}
