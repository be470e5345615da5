//! The decompositions of large matrices on a GPU. They take the steps of the CPU's blocked route, each for a
//! whole slab of the batch, and never wait for a result.

mod householder;
mod merge;
mod slab;
mod transfer;

use warpmath_blas::{Diagonal, Side, Triangle, adjoint, gemm, geqrf, ormqr, potrf, trsm};
use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, Result, Scalar, ViewMut};
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{ElementType, IntoTyped, Purpose, ensure, for_scalar};

use super::operands::{Operands, Signature};
use crate::decomposition::Goal;
use crate::decomposition::problem::{A, B, Problem, Structure};
use crate::decomposition::tuning::{MAX_WORKSPACE_BYTES, MIN_ROWS_PER_COLUMN_FOR_QR, PANEL_STEPS};
use householder::{Panel, Reduction};
use merge::{Merges, PLANES};
use slab::{Slab, Stack};
use transfer::{Cholesky, Stage, Transfer};

pub(super) fn decompose(dev: &AnyDevice, stream: &Stream, problem: &Problem) -> Result<()> {
    let (signature, n) = (Signature::of(problem), problem.shape.columns);
    ensure!(
        n < 1 << 29,
        TooLarge,
        "{}: `a` has {n} values; expected fewer than 2^29",
        problem.routine
    );
    // The reduction may take more launches than can wait for their compilers.
    stream.start_preparing(&Panel::new(signature, true, n));
    stream.start_preparing(&Merges::new(signature, false));
    stream.start_preparing(&Merges::new(signature, true));
    let (count, most) = (problem.batch.count(), (MAX_WORKSPACE_BYTES / bytes_of(problem)).max(1));
    Operands::of(problem).slabs(count.div_ceil(count.div_ceil(most))).try_for_each(|operands| {
        let slab = &Slab { dev, stream, problem, operands };
        for_scalar!(problem.element(), S => decompose_slab::<S>(slab))
    })
}

/// About the most workspace that one matrix has at a time.
fn bytes_of(problem @ Problem { shape, .. }: &Problem) -> usize {
    let ([m, n], element) = ([shape.rows + 8, shape.columns + 1], problem.element());
    // Each side has its stored copy, and three sets of vectors for the merges.
    let squares =
        if shape.structure == Structure::Hermitian { 3 + usize::from(shape.has_b) } else { 9 };
    let tall =
        m.saturating_mul(if shape.rows > shape.columns { n + shape.left_columns() } else { n });
    let entries = (n + 7).saturating_mul(squares * n + 6 * PANEL_STEPS).saturating_add(tall);
    entries.saturating_mul(element.size()).saturating_add((n + 7) * (PLANES + 2) * size_of::<f64>())
}

fn decompose_slab<T: Scalar>(slab: &Slab) -> Result<()> {
    let (shape, dev, one) = (slab.problem.shape, slab.dev, T::one());
    let transfer = &mut Transfer::new(slab)?;
    let mut a = transfer.read::<T>(A)?;
    let mut cholesky = shape.has_b.then(|| standardize(slab, transfer, &mut a)).transpose()?;
    let Factors { mut planes, mut sides } = factorize(slab, transfer, a)?;
    if let (Some(Cholesky { factors, .. }), [vectors]) = (&cholesky, &mut sides[..]) {
        let (l, vectors) = (&factors.view()?, &mut vectors.view_mut()?);
        trsm(dev, Side::Left, Triangle::Upper, Diagonal::Stored, one, &adjoint(l), vectors)?;
    }
    if shape.goal == Goal::PseudoInverse {
        // SAFETY: these are the vectors of both sides.
        unsafe { transfer.finish(Stage::Divide, &mut planes, &mut sides, None) }?;
        let mut inverse = slab.stack(shape.rows, shape.columns)?;
        let [left, right] = [sides[0].view()?, sides[1].view()?];
        gemm(dev, one, &left, &adjoint(&right), T::zero(), &mut inverse.view_mut()?)?;
        sides = vec![inverse];
    }
    // SAFETY: these are the matrices that the goal has.
    unsafe { transfer.finish(Stage::Write, &mut planes, &mut sides, cholesky.as_mut()) }
}

/// Replaces `a` by `L⁻¹ A L⁻ᴴ`, where `B = L Lᴴ`.
fn standardize<T: Scalar>(
    slab: &Slab,
    transfer: &mut Transfer,
    a: &mut Stack<T>,
) -> Result<Cholesky<T>> {
    let (mut factors, dev, one) = (transfer.read::<T>(B)?, slab.dev, T::one());
    let mut statuses = slab.array(ElementType::U32, &[slab.count()], Purpose::Workspace)?;
    let status: &mut ViewMut<u32> = &mut statuses.view_mut().into_typed();
    potrf(dev, Triangle::Lower, &mut factors.view_mut()?, status)?;
    let l = &factors.view()?;
    trsm(dev, Side::Left, Triangle::Lower, Diagonal::Stored, one, l, &mut a.view_mut()?)?;
    trsm(
        dev,
        Side::Right,
        Triangle::Upper,
        Diagonal::Stored,
        one,
        &adjoint(l),
        &mut a.view_mut()?,
    )?;
    transfer.rescale(a)?;
    Ok(Cholesky { factors, statuses })
}

/// The values in no order, which are among the `planes`, and the vectors of each side if they are needed.
struct Factors<T> {
    planes: Stack<f64>,
    sides: Vec<Stack<T>>,
}

fn factorize<T: Scalar>(
    slab: &Slab,
    transfer: &mut Transfer,
    mut a: Stack<T>,
) -> Result<Factors<T>> {
    let ([m, n], left_columns) = (a.sizes(), slab.problem.shape.left_columns());
    if (m as f64) < MIN_ROWS_PER_COLUMN_FOR_QR * n as f64 {
        return factorize_directly(slab, transfer, a, left_columns);
    }
    let mut taus = slab.stack::<T>(n, 1)?;
    geqrf(slab.dev, &mut a.view_mut()?, &mut taus.view_mut()?.slice_move(s![.., .., 0])?)?;
    let triangle = transfer.copy(Stage::Triangle, &mut a, [n, n])?;
    let mut factors = factorize_directly::<T>(slab, transfer, triangle, n)?;
    if let Some(left) = factors.sides.first_mut() {
        *left = transfer.copy(Stage::Border, left, [m, left_columns])?;
        let taus = &taus.view()?.slice(s![.., .., 0])?;
        ormqr(slab.dev, Side::Left, &a.view()?, taus, &mut left.view_mut()?)?;
    }
    Ok(factors)
}

fn factorize_directly<T: Scalar>(
    slab: &Slab,
    transfer: &mut Transfer,
    mut a: Stack<T>,
    left_columns: usize,
) -> Result<Factors<T>> {
    let (shape, [m, n]) = (slab.problem.shape, a.sizes());
    let is_general = shape.structure == Structure::General;
    let other = is_general.then(|| transfer.copy(Stage::Adjoint, &mut a, [n, m])).transpose()?;
    let mut reduction = Reduction::of(slab, [a].into_iter().chain(other).collect())?;
    let solution = merge::solve::<T::Real>(slab, &mut reduction.diagonals)?;
    let needed = solution.vectors.into_iter().rev().filter(|_| shape.goal.needs_vectors());
    let sides = needed.enumerate().map(|(side, mut real)| {
        let sizes = [[m, left_columns], [n, n]][side];
        let mut vectors = transfer.copy(Stage::BorderReal, &mut real, sizes)?;
        reduction.transform(slab, side, &mut vectors).map(|()| vectors)
    });
    Ok(Factors { sides: sides.collect::<Result<_>>()?, planes: solution.planes })
}

#[cfg(test)]
pub(super) fn compile(signature: Signature) -> Result<()> {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    compile_for_every_architecture(&transfer::Transfers(signature))?;
    [false, true].into_iter().try_for_each(|variant| {
        compile_for_every_architecture(&Panel::new(signature, variant, 200))?;
        compile_for_every_architecture(&Merges::new(signature, variant))
    })
}
