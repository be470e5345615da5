//! The routines of `linalg`, which return lists of new arrays.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmath::blas::{self, Triangle};
use warpmath::ndarray::{Dimension, IxDyn, indices};
use warpmath::{AnyDevice, Array, Device, Error, ErrorKind, Result, View, ViewMut, linalg};
use warpmath_runtime::{IntoTyped, for_scalar, typed};

use crate::call::Call;
use crate::context::Context;
use crate::elements::SCALARS;
use crate::operand::Operand;

type Results<'py> = PyResult<Vec<Bound<'py, PyAny>>>;

/// Runs a routine, and delivers each of the arrays that it returns.
macro_rules! delivered {
    ($call:ident, $routine:path, $($argument:ident),* => $pattern:pat, [$($result:ident),*]) => {{
        let $pattern = $call.run(|dev| $routine(dev, $(&$argument),*))?;
        Ok(vec![$($call.deliver($result)?),*])
    }};
}

fn unknown<T>(name: &str) -> PyResult<T> {
    Err(PyValueError::new_err(format!("linalg has no routine {name}")))
}

/// The routines that take only a batch of matrices.
#[pyfunction]
pub fn decompose<'py>(context: &Context, name: &str, a: &Bound<'py, PyAny>) -> Results<'py> {
    let mut call = Call::new(a.py(), "linalg", context);
    let a = call.input("a", a, SCALARS)?;
    for_scalar!(a.element(), S => {
        let a: View<S> = a.view().into_typed();
        match name {
            "cond" => delivered!(call, linalg::cond, a => x, [x]),
            "det" => delivered!(call, linalg::det, a => x, [x]),
            "eig" => delivered!(call, linalg::eig, a => (w, v), [w, v]),
            "eigh" => delivered!(call, linalg::eigh, a => (w, v), [w, v]),
            "eigvals" => delivered!(call, linalg::eigvals, a => w, [w]),
            "eigvalsh" => delivered!(call, linalg::eigvalsh, a => w, [w]),
            "expm" => delivered!(call, linalg::expm, a => x, [x]),
            "inv" => delivered!(call, linalg::inv, a => x, [x]),
            "matrix_rank" => delivered!(call, linalg::matrix_rank, a => rank, [rank]),
            "slogdet" => delivered!(call, linalg::slogdet, a => (sign, log), [sign, log]),
            "svd" => delivered!(call, linalg::svd, a => (u, s, vh), [u, s, vh]),
            "svd_full" => delivered!(call, linalg::svd_full, a => (u, s, vh), [u, s, vh]),
            "svdvals" => delivered!(call, linalg::svdvals, a => s, [s]),
            _ => unknown(name),
        }
    })
}

/// The routines that take right-hand sides too.
#[pyfunction]
pub fn solve<'py>(
    context: &Context,
    name: &str,
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
) -> Results<'py> {
    let mut call = Call::new(a.py(), "linalg", context);
    let a = call.input("a", a, SCALARS)?;
    let b = call.input("b", b, &[a.element()])?;
    for_scalar!(a.element(), S => {
        let (a, b): (View<S>, View<S>) = (a.view().into_typed(), b.view().into_typed());
        match name {
            "solve" => delivered!(call, linalg::solve, a, b => x, [x]),
            "lstsq" => delivered!(call, linalg::lstsq_with_rank, a, b => (x, rank), [x, rank]),
            _ => unknown(name),
        }
    })
}

/// The batch of `a`, and the rows and the columns of its matrices.
fn matrices<'a>(routine: &str, a: &'a Operand) -> PyResult<(&'a [usize], [usize; 2])> {
    let split = a.shape().split_last_chunk().map(|(batch, &sides)| (batch, sides));
    split.ok_or_else(|| {
        PyValueError::new_err(format!(
            "{routine}: `a` has shape {:?}; expected matrices",
            a.shape()
        ))
    })
}

/// Lends `work` the statuses of a batch, and fails if any `is_failure`.
fn with_statuses(
    dev: &AnyDevice,
    batch: &[usize],
    work: impl FnOnce(&mut Array<u32>) -> Result<()>,
    is_failure: fn(u32) -> bool,
    (kind, routine, fault): (ErrorKind, &str, &str),
) -> Result<()> {
    let mut statuses = dev.zeros(batch)?;
    work(&mut statuses)?;
    let Some(member) = statuses.to_vec()?.into_iter().position(is_failure) else { return Ok(()) };
    let index = indices(IxDyn(batch)).into_iter().nth(member).expect("it is within the batch");
    let name =
        if batch.is_empty() { "the matrix".into() } else { format!("matrix {:?}", index.slice()) };
    Err(Error::new(kind, format!("{routine}: {name} {fault}")))
}

#[pyfunction]
pub fn pinv<'py>(
    context: &Context,
    a: &Bound<'py, PyAny>,
    rtol: Option<f64>,
) -> PyResult<Bound<'py, PyAny>> {
    /// The status of an iteration that has not converged. A matrix that is not finite gives NaN.
    const NOT_CONVERGED: u32 = 2;
    let mut call = Call::new(a.py(), "pinv", context);
    let a = call.input("a", a, SCALARS)?;
    let (batch, [m, n]) = matrices("pinv", &a)?;
    let (result, mut inverse) = call.result(None, &[batch, &[n, m]].concat(), a.element())?;
    call.run(|dev| {
        let work = |statuses: &mut _| for_scalar!(a.element(), S => {
            linalg::pinv_into(dev, &typed::<View<S>>(&a.view()), rtol, &mut inverse.view_mut().into_typed(), statuses)
        });
        let failure = (ErrorKind::NotConverged, "pinv", "has an SVD that did not converge");
        with_statuses(dev, batch, work, |status| status == NOT_CONVERGED, failure)
    })?;
    Ok(result)
}

/// Factorises a triangle of `a` in place. The other must be zero.
#[pyfunction]
pub fn cholesky(context: &Context, a: &Bound<PyAny>, is_upper: bool) -> PyResult<()> {
    let mut call = Call::new(a.py(), "cholesky", context);
    let mut a = call.output("a", a, SCALARS)?;
    let (batch, triangle) = (
        matrices("cholesky", &a)?.0.to_vec(),
        if is_upper { Triangle::Upper } else { Triangle::Lower },
    );
    call.run(|dev| {
        let work = |statuses: &mut _| {
            for_scalar!(a.element(), S => {
                blas::potrf::<S>(dev, triangle, &mut a.view_mut().into_typed(), statuses)
            })
        };
        let failure =
            (ErrorKind::Singular, "cholesky", "is not positive definite; expected one that is");
        with_statuses(dev, &batch, work, |status| status != 0, failure)
    })
}

/// Returns an array whose upper triangle is `R`, and then so many `columns` of `Q` if there are any.
#[pyfunction]
pub fn qr<'py>(context: &Context, a: &Bound<'py, PyAny>, columns: Option<usize>) -> Results<'py> {
    let mut call = Call::new(a.py(), "qr", context);
    let a = call.input("a", a, SCALARS)?;
    let (batch, [m, n]) = matrices("qr", &a)?;
    let (r, mut factors) = call.result(None, a.shape(), a.element())?;
    let q = columns.map(|columns| call.result(None, &[batch, &[m, columns]].concat(), a.element()));
    let (q, mut to_q) = q.transpose()?.unzip();
    call.run(|dev| for_scalar!(a.element(), S => {
        let mut factors: ViewMut<S> = factors.view_mut().into_typed();
        let mut tau = dev.zeros([batch, &[m.min(n)]].concat())?;
        dev.copy(&typed::<View<S>>(&a.view()), &mut factors)?;
        blas::geqrf(dev, &mut factors, &mut tau)?;
        to_q.as_mut().map_or(Ok(()), |q| blas::orgqr(dev, &factors, &tau, &mut q.view_mut().into_typed()))
    }))?;
    Ok([r].into_iter().chain(q).collect())
}
