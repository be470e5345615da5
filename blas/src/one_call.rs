//! The routines of NumPy's `linalg`, which leave their inputs alone and return new arrays.

use warpmath_device::backend::{
    Backend, ElementType, Purpose, RawArray, RawViewMut, error, host_vec,
};
use warpmath_device::{Array, AsView, AsViewMut, Device, Element, Result, Scalar};

use crate::Operand;
use crate::blocked::{Job, Room, ZERO};
use crate::call::{ANY, Call, batch_of, common_batch, order};
use crate::operand::Input;
use crate::plan::{Batch, Matrices, Reduction, Triangular};

/// `a⁻¹ b`, for `a` of `[.., n, n]`.
///
/// As in NumPy, `b` is one vector if it has one axis, and else `[.., n, columns]`. The batches
/// broadcast against each other. It waits, and a `Singular` error names the first such matrix.
pub fn solve<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let a = &Input::of(a);
    order("solve", "a", &a.view)?;
    System::new("solve", Backend::of(dev), a, &Input::of(b))?.solved_by(by_lu)
}

/// The `x` that minimises `|a x - b|`, for `a` of `[.., m, n]` with full rank. If `m < n`, it is
/// the solution of least norm.
///
/// Otherwise as [`solve`]. Only a rank that is exactly too low in the arithmetic is `Singular`.
pub fn lstsq<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    System::new("lstsq", Backend::of(dev), &Input::of(a), &Input::of(b))?.solved_by(by_qr)
}

/// The inverse of each `[n, n]` matrix. It waits, and a `Singular` error names the first such one.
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
    backend.admit_input(routine, "a", &a.view)?;
    batch_of(routine, "a", &a.view, &[order(routine, "a", &a.view)?; 2])
}

/// For the factors of a square matrix, and its pivots.
fn lu_rooms(a: &Matrices) -> [Room; 2] {
    [(a.element, a.shape), (ElementType::U32, [a.rows(), 1])]
}

fn invert(backend: Backend, a: &Input, inverse: &RawViewMut) -> Result<()> {
    with_status("inv", backend, a, |status| {
        let mut call = Call::new("inv", backend);
        let inverse = call.output("inverse", inverse, &[ANY, ANY])?;
        let operands = [call.input("a", a, &[ANY, ANY])?, inverse, call.own_output(status, 0)?];
        call.run(|job| {
            job.in_slabs(operands, lu_rooms(&inverse), |job, [a, inverse, status], [lu, pivots]| {
                job.copy(a, lu)?;
                job.getrf([lu, pivots, status])?;
                job.getri([inverse, lu, pivots])
            })
        })
    })
}

/// With a `log`, `det` is the sign.
fn determinants<'a>(
    mut call: Call<'a>,
    a: &'a Input,
    det: &'a RawViewMut,
    log: Option<&'a RawViewMut>,
) -> Result<()> {
    let det = call.output("det", det, &[])?;
    let log = log.map(|log| call.output("log", log, &[])).transpose()?;
    let a = call.input("a", a, &[ANY, ANY])?;
    let ([lu, pivots], has_log) = (lu_rooms(&a), log.is_some());
    let (operands, rooms) =
        ([a, det, log.unwrap_or(det)], [lu, pivots, (ElementType::U32, [1, 1])]);
    call.run(|job| {
        job.in_slabs(operands, rooms, |job, [a, det, log], [lu, pivots, status]| {
            job.copy(a, lu)?;
            job.getrf([lu, pivots, status])?;
            if !has_log {
                return job.determinant(Reduction::Determinant, [det, lu, pivots]);
            }
            job.determinant(Reduction::DeterminantSign, [det, lu, pivots])?;
            job.determinant(Reduction::DeterminantLog, [log, lu, pivots])
        })
    })
}

/// `a x = b`, checked.
struct System<'a> {
    routine: &'a str,
    backend: Backend<'a>,
    a: &'a Input<'a>,
    b: &'a Input<'a>,
    /// Those of `b` and `x` that are no part of the batch.
    axes: usize,
    /// Of `x`.
    shape: Vec<usize>,
}

/// Takes `[x, a, b, status]`.
type Method = fn(&mut Job, [Matrices; 4]) -> Result<()>;

impl<'a> System<'a> {
    fn new(routine: &'a str, backend: Backend<'a>, a: &'a Input, b: &'a Input) -> Result<Self> {
        backend.admit_input(routine, "a", &a.view)?;
        backend.admit_input(routine, "b", &b.view)?;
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
        with_status(self.routine, self.backend, self.a, |status| {
            let (mut call, lens) = (Call::new(self.routine, self.backend), &[ANY; 2][..self.axes]);
            let operands = [
                call.output("x", x, lens)?,
                call.input("a", self.a, &[ANY, ANY])?,
                call.input("b", self.b, lens)?,
                call.own_output(status, 0)?,
            ];
            call.run(|job| method(job, operands))
        })
    }
}

/// Lends `work` the `rooms` for a slab of the batch, and the part of that slab in which `a` does
/// not repeat. A matrix that is broadcast is factorised only once, so then the slab is everything.
fn with_factors(
    job: &mut Job,
    [x, a, b, status]: [Matrices; 4],
    rooms: [Room; 2],
    work: impl Fn(&mut Job, Batch, [Matrices; 4], [Matrices; 2]) -> Result<()> + Sync,
) -> Result<()> {
    let (whole, distinct) = (job.batch, job.batch.distinct(&a));
    if distinct == whole {
        return job.in_slabs([a, x, b, status], rooms, |job, [a, x, b, status], rooms| {
            work(job, job.batch, [x, a, b, status], rooms)
        });
    }
    job.over(distinct).with_workspace(rooms, |job, rooms| {
        work(&mut job.over(whole), distinct, [x, a, b, status], rooms)
    })
}

fn by_lu(job: &mut Job, operands @ [_, a, ..]: [Matrices; 4]) -> Result<()> {
    with_factors(job, operands, lu_rooms(&a), |job, distinct, [x, a, b, status], [lu, pivots]| {
        job.over(distinct).copy(a, lu)?;
        job.over(distinct).getrf([lu, pivots, status])?;
        job.copy(b, x)?;
        job.getrs(false, [x, lu, pivots])
    })
}

/// A wide matrix is `Rᴴ Qᴴ`, by the factors of its adjoint.
fn by_qr(job: &mut Job, operands @ [_, a, ..]: [Matrices; 4]) -> Result<()> {
    let (element, rank, is_wide) = (a.element, a.diagonal().rows(), a.columns() > a.rows());
    let tall = |a: Matrices| if is_wide { a.adjoint() } else { a };
    let rooms = [(element, tall(a).shape), (element, [rank, 1])];
    with_factors(job, operands, rooms, |job, distinct, [x, a, b, status], [qr, tau]| {
        let once = &mut job.over(distinct);
        once.copy(tall(a), qr)?;
        once.geqrf(qr, tau)?;
        once.first_zero(qr, status)?;
        if is_wide {
            let [top, bottom] = x.split_rows(rank);
            job.copy(b, top)?;
            job.fill(bottom, ZERO)?;
            job.solve(Triangular::LOWER, qr.with_rows(0..rank).adjoint(), top)?;
            return job.ormqr(false, qr, tau, x);
        }
        job.in_slabs([b, x, qr, tau], [(element, b.shape)], |job, [b, x, qr, tau], [copy]| {
            job.copy(b, copy)?;
            job.least_squares(qr, tau, copy)?;
            job.copy(copy.with_rows(0..rank), x)
        })
    })
}

/// Lends `work` a status for each matrix of `a`, and makes an error of the first that is not 0.
fn with_status(
    routine: &str,
    backend: Backend,
    a: &Input,
    work: impl FnOnce(&RawViewMut) -> Result<()>,
) -> Result<()> {
    let batch = batch_of(routine, "a", &a.view, &[ANY, ANY])?;
    let mut status = RawArray::new(routine, backend, ElementType::U32, batch, Purpose::Zeros)?;
    work(&status.view_mut())?;
    let status: Vec<u32> =
        host_vec(routine, batch, |to| backend.copy(routine, &status.view(), to))?;
    let Some(number) = status.iter().position(|&status| status != 0) else { return Ok(()) };
    let along = |axis: usize| number / batch[axis + 1..].iter().product::<usize>() % batch[axis];
    let index = Vec::from_iter((0..batch.len()).map(along));
    let which = if batch.is_empty() { String::new() } else { format!("matrix {index:?} of ") };
    Err(error!(
        Singular,
        "{routine}: {which}`a` is singular: entry {} on the diagonal of its triangular factor is 0",
        status[number] - 1
    ))
}
