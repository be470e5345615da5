//! The routines of NumPy's `linalg`, which leave their inputs alone and return new arrays.

use warpmath_device::{Array, AsView, AsViewMut, Device, Element, ErrorKind, Result, Scalar};
use warpmath_runtime::{
    Backend, ElementType, ErrorExt, Purpose, RawArray, RawViewMut, error, host_vec,
};

use crate::Operand;
use crate::blocked::{Job, LinearSystem};
use crate::engine::{ANY, Call, Input, Reduction, batch_of, common_batch, order};
use crate::plan::cuda::tuning::SUMMED_STATUSES;
use crate::reductions::reduce_to_value;

/// `a⁻¹ b`, for `a` of `[.., n, n]`.
///
/// As in NumPy, `b` is one vector if it has one axis, and else `[.., n, columns]`. The batches
/// broadcast against each other. It waits, and a `Singular` error names the first matrix that is
/// singular to working precision, whatever the scales of its rows and columns.
pub fn solve<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let a = &Input::of(a);
    order("solve", "a", &a.view)?;
    CheckedSystem::new("solve", Backend::of(dev), a, &Input::of(b))?
        .solved_by(|job, system| job.solve(system))
}

/// The `x` that minimises `|a x - b|`, for `a` of `[.., m, n]` with full rank. If `m < n`, it is
/// the solution of least norm.
///
/// The `x` that minimises `|a x - b|`, for `a` of `[.., m, n]` with full rank. If `m < n`, it is
/// the solution of least norm.
///
/// It takes `b` as [`solve`] does. It waits, and a rank that is too low to working precision is a
/// `Singular` error.
pub fn lstsq<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (a, b) = (&Input::of(a), &Input::of(b));
    let system = CheckedSystem::new("lstsq", Backend::of(dev), a, b)?;
    let is_square = a.len_from_end(0) == a.len_from_end(1);
    match system.solved_by(|job, system| job.lstsq(system)) {
        // Rows of very different sizes also end here, and need the slower method.
        Err(cause) if cause.kind() == ErrorKind::Singular && !is_square => {
            system.solved_by(|job, system| job.lstsq_stiff(system))
        }
        outcome => outcome,
    }
}

/// The inverse of each `[n, n]` matrix. It waits, and fails as [`solve`] does.
pub fn inv<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (backend, a) = (Backend::of(dev), &Input::of(a));
    square_batch("inv", backend, a)?;
    let mut inverse = backend.output("inv", a.view.shape())?;
    invert(backend, a, &RawViewMut::of(&mut inverse.as_view_mut()))?;
    Ok(inverse)
}

/// The determinant of each `[n, n]` matrix. Nothing overflows or underflows unless it does.
pub fn det<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (backend, a) = (Backend::of(dev), &Input::of(a));
    let mut det = backend.output("det", square_batch("det", backend, a)?)?;
    determinants(Call::new("det", backend), a, &RawViewMut::of(&mut det.as_view_mut()), None)?;
    Ok(det)
}

/// The determinant of each `[n, n]` matrix as `(sign, log)`, which stand for `sign exp(log)`. A
/// singular matrix has 0 and -∞.
pub fn slogdet<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<(Array<T>, Array<T::Real>)> {
    let (backend, a) = (Backend::of(dev), &Input::of(a));
    let batch = square_batch("slogdet", backend, a)?;
    let (mut sign, mut log) =
        (backend.output("slogdet", batch)?, backend.output("slogdet", batch)?);
    determinants(
        Call::new("slogdet", backend),
        a,
        &RawViewMut::of(&mut sign.as_view_mut()),
        Some(&RawViewMut::of(&mut log.as_view_mut())),
    )?;
    Ok((sign, log))
}

fn square_batch<'a>(routine: &str, backend: Backend, a: &'a Input) -> Result<&'a [usize]> {
    backend.acquire_read(routine, "a", &a.view)?;
    batch_of(routine, "a", &a.view, &[order(routine, "a", &a.view)?; 2])
}

fn invert(backend: Backend, a: &Input, inverse: &RawViewMut) -> Result<()> {
    with_status("inv", backend, a, |status| {
        let mut call = Call::new("inv", backend);
        let inverse = call.output("inverse", inverse, &[ANY, ANY])?;
        let (a, status) = (call.input("a", a, &[ANY, ANY])?, call.own_output(status, 0)?);
        call.run(|job| job.invert(a, inverse, status))
    })
}

/// Checks and runs `det`, or with a `log` `slogdet`, where `det` gets the sign.
fn determinants<'a>(
    mut call: Call<'a>,
    a: &'a Input,
    det: &'a RawViewMut,
    log: Option<&'a RawViewMut>,
) -> Result<()> {
    let det = call.output("det", det, &[])?;
    let log = log.map(|log| call.output("log", log, &[])).transpose()?;
    let a = call.input("a", a, &[ANY, ANY])?;
    call.run(|job| job.determinants(a, det, log))
}

/// The arguments of `a x = b`, once their shapes have been checked.
struct CheckedSystem<'a> {
    routine: &'a str,
    backend: Backend<'a>,
    a: &'a Input<'a>,
    b: &'a Input<'a>,
    /// The number of axes of `b` and `x` that are no part of the batch.
    axes: usize,
    /// The shape of `x`.
    shape: Vec<usize>,
}

/// An algorithm that solves a system.
type Method = fn(&mut Job, LinearSystem) -> Result<()>;

impl<'a> CheckedSystem<'a> {
    fn new(routine: &'a str, backend: Backend<'a>, a: &'a Input, b: &'a Input) -> Result<Self> {
        backend.acquire_read(routine, "a", &a.view)?;
        backend.acquire_read(routine, "b", &b.view)?;
        let axes = if b.view.shape().len() == 1 { 1 } else { 2 };
        let a_batch = batch_of(routine, "a", &a.view, &[ANY, ANY])?;
        let b_batch = batch_of(routine, "b", &b.view, &[a.len_from_end(1), ANY][..axes])?;
        let mut shape = common_batch(routine, a_batch, b_batch)?;
        shape.extend(&[a.len_from_end(0), b.len_from_end(0)][..axes]);
        Ok(Self { routine, backend, a, b, axes, shape })
    }

    fn solved_by<T: Element>(&self, method: Method) -> Result<Array<T>> {
        let mut x = self.backend.output(self.routine, &self.shape)?;
        self.solve_into(method, &RawViewMut::of(&mut x.as_view_mut()))?;
        Ok(x)
    }

    fn solve_into(&self, method: Method, x: &RawViewMut) -> Result<()> {
        if self.shape[..self.shape.len() - self.axes].contains(&0) {
            return Ok(());
        }
        with_status(self.routine, self.backend, self.a, |status| {
            let (mut call, lens) = (Call::new(self.routine, self.backend), &[ANY; 2][..self.axes]);
            let system = LinearSystem {
                x: call.output("x", x, lens)?,
                a: call.input("a", self.a, &[ANY, ANY])?,
                b: call.input("b", self.b, lens)?,
                status: call.own_output(status, 0)?,
            };
            call.run(|job| method(job, system))
        })
    }
}

/// Lends `work` a status for each matrix of `a`, and makes an error of the first that is not 0.
fn with_status(
    routine: &str,
    backend: Backend,
    a: &Input,
    work: impl FnOnce(&RawViewMut) -> Result<()>,
) -> Result<()> {
    let batch = batch_of(routine, "a", &a.view, &[ANY, ANY])?;
    // Only the first of the matrices that a view repeats gets a status.
    let repeats = a.view.layout().strides()[..batch.len()].contains(&0);
    let purpose = if repeats { Purpose::Zeros } else { Purpose::Workspace };
    let mut status = RawArray::new(routine, backend, ElementType::U32, batch, purpose)?;
    work(&status.view_mut())?;
    let count = batch.iter().product();
    if count >= SUMMED_STATUSES && matches!(backend, Backend::Cuda(_)) {
        // As floats, the words add up to zero only if all are zero.
        let words =
            &Input { view: status.reinterpret(0, ElementType::F32, count), is_adjoint: false };
        if reduce_to_value::<f32>(routine, backend, Reduction::Asum, words, None)? == 0.0 {
            return Ok(());
        }
    }
    let status: Vec<u32> =
        host_vec(routine, batch, |to| backend.copy(routine, &status.view(), to))?;
    let Some(number) = status.iter().position(|&status| status != 0) else { return Ok(()) };
    let along = |axis: usize| number / batch[axis + 1..].iter().product::<usize>() % batch[axis];
    let index = Vec::from_iter((0..batch.len()).map(along));
    let which = if batch.is_empty() { String::new() } else { format!("matrix {index:?} of ") };
    Err(error!(
        Singular,
        "{routine}: {which}`a` is singular to working precision, even with its rows and columns \
         scaled; expected full rank"
    )
    .with_index(&index))
}
