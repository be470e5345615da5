//! The iterative solvers, which a signal such as Ctrl-C stops.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use warpmath::sparse::{LinearOperator, Report, Solver};
use warpmath::sparse_linalg::Lobpcg;
use warpmath::{AnyDevice, ErrorKind, Result, Scalar, View, ViewMut};
use warpmath_runtime::{IntoTyped, error, for_scalar, typed};

use crate::call::Call;
use crate::context::Context;
use crate::sparse::Operator;

/// Each look at the signals takes the GIL, for which another thread can make it wait 5 ms.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// An operator that runs Python's signal handlers now and then, and fails if one raises.
struct Interruptible<'a, T> {
    operator: Box<dyn LinearOperator<T> + 'a>,
    last_look: Instant,
    raised: &'a OnceLock<PyErr>,
}

impl<'a, T: Scalar> Interruptible<'a, T> {
    fn new(a: &'a Operator, raised: &'a OnceLock<PyErr>) -> Self {
        Self { operator: a.kind().operator(), last_look: Instant::now(), raised }
    }
}

impl<T: Scalar> LinearOperator<T> for Interruptible<'_, T> {
    fn shape(&self) -> [usize; 2] {
        self.operator.shape()
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        if self.last_look.elapsed() > SIGNAL_INTERVAL {
            if let Some(Err(exception)) = Python::try_attach(|py| py.check_signals()) {
                self.raised.get_or_init(|| exception);
                return Err(error!(InvalidArgument, "a signal has stopped the solve"));
            }
            self.last_look = Instant::now();
        }
        self.operator.apply(dev, x, y)
    }

    fn apply_adjoint(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.operator.apply_adjoint(dev, x, y)
    }
}

/// Starts a call on the device of `a`, with `others` that must have its type.
fn call_on<'a, 'py>(
    py: Python<'py>,
    routine: &'static str,
    context: &'a Context,
    a: &'a Operator,
    others: &[Option<&'a Operator>],
) -> PyResult<Call<'a, 'py>> {
    let mut call = Call::new(py, routine, context);
    for other in others.iter().flatten() {
        if other.element != a.element {
            return Err(PyTypeError::new_err(format!(
                "{routine}: the operators differ in type; expected one type"
            )));
        }
        call = call.on(&other.device)?;
    }
    call.on(&a.device)
}

/// Improves `x` in place. Returns the iterations, and the message if the solve has not converged.
#[pyfunction]
pub fn iterate(
    context: &Context,
    settings: (String, usize, f64, Option<usize>),
    a: &Operator,
    m: Option<&Operator>,
    b: &Bound<PyAny>,
    x: &Bound<PyAny>,
) -> PyResult<(usize, Option<String>)> {
    let ((method, restart, tolerance, max_iterations), raised) = (settings, OnceLock::new());
    let mut call = call_on(b.py(), "solve", context, a, &[m])?;
    let (b, mut x) = (call.input("b", b, &[a.element])?, call.output("x0", x, &[a.element])?);
    if b.may_overlap(&x) {
        return Err(PyValueError::new_err(
            "solve: `x0` overlaps `b`; expected an array of its own",
        ));
    }
    let outcome = call.run(|dev| {
        let outcome = for_scalar!(a.element, S => {
            let mut solver = match &*method {
                "cg" => Solver::<S>::cg(),
                "minres" => Solver::minres(),
                "bicgstab" => Solver::bicgstab(),
                "gmres" => Solver::gmres(restart),
                "lsqr" => Solver::lsqr(),
                _ => return Err(error!(InvalidArgument, "sparse has no solver {method}")),
            }
            .tolerance(tolerance);
            if let Some(count) = max_iterations {
                solver = solver.max_iterations(count);
            }
            let mut run = solver.with(Interruptible::new(a, &raised));
            if let Some(m) = m {
                run = run.preconditioner(m.kind().operator());
            }
            run.solve(dev, &typed::<View<S>>(&b.view()), &mut x.view_mut().into_typed())
        });
        match outcome {
            Err(cause) if cause.kind() == ErrorKind::NotConverged => {
                let iterations = cause.detail::<Report>().map_or(0, |report| report.iterations);
                Ok((iterations, Some(cause.to_string())))
            }
            outcome => Ok((outcome?.iterations, None)),
        }
    });
    raised.into_inner().map_or(outcome, Err)
}

/// Improves the `vectors` in place, and returns the values.
#[pyfunction]
pub fn lobpcg<'py>(
    context: &Context,
    settings: (bool, Option<f64>, Option<usize>),
    a: &Operator,
    b: Option<&Operator>,
    m: Option<&Operator>,
    vectors: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let ((wants_highest, tolerance, max_iterations), raised) = (settings, OnceLock::new());
    let mut call = call_on(vectors.py(), "lobpcg", context, a, &[b, m])?;
    let mut vectors = call.output("X", vectors, &[a.element])?;
    let count = vectors.shape().last().copied().unwrap_or(0);
    let (result, mut values) = call.result(None, &[count], a.element.real())?;
    let outcome = call.run(|dev| {
        for_scalar!(a.element, S => {
            let own = Interruptible::<S>::new(a, &raised);
            let mut problem = if wants_highest { Lobpcg::highest(own) } else { Lobpcg::lowest(own) };
            if let Some(b) = b {
                problem = problem.mass(b.kind().operator());
            }
            if let Some(m) = m {
                problem = problem.preconditioner(m.kind().operator());
            }
            if let Some(relative) = tolerance {
                problem = problem.tolerance(relative);
            }
            if let Some(count) = max_iterations {
                problem = problem.max_iterations(count);
            }
            problem.solve(dev, &mut values.view_mut().into_typed(), &mut vectors.view_mut().into_typed())
        })
    });
    raised.into_inner().map_or(outcome, Err).map(|_| result)
}
