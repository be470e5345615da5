//! The routines of `linalg`, which return lists of new arrays.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmath::blas::{self, Triangle};
use warpmath::ndarray::{Dimension, IxDyn, indices};
use warpmath::{AnyDevice, Array, AsView, Device, Error, ErrorKind, Result, Scalar, View, linalg};
use warpmath_runtime::{Backend, IntoTyped, Purpose, RawArray, RawView, for_scalar, typed};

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

/// Zeroes all but a triangle of each matrix of a new array on the CPU. On a GPU the caller must.
fn keep_on_host<T: Scalar>(
    dev: &AnyDevice,
    triangle: Triangle,
    array: &mut Array<T>,
) -> Result<()> {
    let &[m, n] = array.shape().last_chunk().expect("it has matrices");
    if dev.as_cuda().is_none() && n > 0 {
        for (row, i) in array.host_mut()?.chunks_mut(n).zip((0..m).cycle()) {
            let others = if triangle == Triangle::Upper { 0..i.min(n) } else { n.min(i + 1)..n };
            row[others].fill(T::zero());
        }
    }
    Ok(())
}

fn copy_of<T: Scalar>(routine: &str, dev: &AnyDevice, from: &RawView) -> Result<Array<T>> {
    RawArray::copy_of(routine, Backend::of(dev), from, Purpose::Output).map(RawArray::into_typed)
}

#[pyfunction]
pub fn cholesky<'py>(
    context: &Context,
    a: &Bound<'py, PyAny>,
    is_upper: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let mut call = Call::new(a.py(), "cholesky", context);
    let a = call.input("a", a, SCALARS)?;
    let (batch, _) = matrices("cholesky", &a)?;
    let triangle = if is_upper { Triangle::Upper } else { Triangle::Lower };
    let failure =
        (ErrorKind::Singular, "cholesky", "is not positive definite; expected one that is");
    for_scalar!(a.element(), S => {
        let factor = call.run(|dev| {
            let mut factor = copy_of::<S>("cholesky", dev, &a.view())?;
            let work = |statuses: &mut _| blas::potrf(dev, triangle, &mut factor, statuses);
            with_statuses(dev, batch, work, |status| status != 0, failure)?;
            keep_on_host(dev, triangle, &mut factor).map(|()| factor)
        })?;
        call.deliver(factor)
    })
}

/// Returns `R`, and then `Q` if it is wanted. A complete `Q` is square.
#[pyfunction]
pub fn qr<'py>(
    context: &Context,
    a: &Bound<'py, PyAny>,
    wants_q: bool,
    is_complete: bool,
) -> Results<'py> {
    let mut call = Call::new(a.py(), "qr", context);
    let a = call.input("a", a, SCALARS)?;
    let (batch, [m, n]) = matrices("qr", &a)?;
    let inner = if is_complete { m } else { m.min(n) };
    let of_r = Vec::from_iter(batch.iter().chain(&[inner, n]).map(|&len| 0..len));
    for_scalar!(a.element(), S => {
        let results = call.run(|dev| {
            let mut factors = copy_of::<S>("qr", dev, &a.view())?;
            let mut tau = dev.zeros([batch, &[m.min(n)]].concat())?;
            blas::geqrf(dev, &mut factors, &mut tau)?;
            let mut r = copy_of("qr", dev, &RawView::of(&factors.as_view()).part("qr", &of_r)?)?;
            keep_on_host(dev, Triangle::Upper, &mut r)?;
            if !wants_q {
                return Ok(vec![r]);
            }
            let mut q = dev.zeros([batch, &[m, inner]].concat())?;
            blas::orgqr(dev, &factors, &tau, &mut q).map(|()| vec![r, q])
        })?;
        results.into_iter().map(|result| call.deliver(result)).collect()
    })
}
