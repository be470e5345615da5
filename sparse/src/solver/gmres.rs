//! Restarted GMRES, preconditioned on the right. Modified Gram-Schmidt passes 4 times over a vector
//! for each earlier one.
//!
//! The device builds the basis and the Hessenberg matrix on its own. The host follows some columns
//! behind, and `x` changes only at the end, so columns beyond the last useful one do no harm.

use warpmath_device::Result;
use warpmath_device::backend::{RawArray, RawViewMut};

use super::least_squares::LeastSquares;
use super::runner::{Ending, Runner};
use super::workspace::Vectors;
use crate::sweep::{Coefficient, FIRST_FREE, Kind, RESIDUAL, SPARE, Slot, Sweep};

pub(super) const VECTORS_BESIDE_BASIS: usize = 2;

/// The first vector holds the residual of `x`, times `scale`, and `square` is its squared norm.
pub(super) fn cycle(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
    scale: f64,
    restart: usize,
    square: f64,
) -> Result<Ending> {
    let steps = restart.min(runner.iterations_left());
    let mut problem = LeastSquares::new(square.sqrt());
    let (mut norm, mut next_slot) = (RESIDUAL, FIRST_FREE);
    let mut ending = None;
    for step in 0..steps {
        let [w, room, basis @ ..] = vectors.first(VECTORS_BESIDE_BASIS + step + 1)? else {
            unreachable!()
        };
        extend_basis(runner, [w, room], basis, norm, next_slot)?;
        norm = next_slot + step as Slot + 1;
        next_slot = norm + 1;

        let is_full = next_slot as usize + step + 3 > runner.slots();
        if step + 1 - problem.len() >= runner.stride() || step + 1 == steps || is_full {
            ending = follow(runner, &mut problem, next_slot)?;
            next_slot = FIRST_FREE;
        }
        if ending.is_some() {
            break;
        }
    }

    // x += M V y
    let y = problem.solution();
    let [w, room, basis @ ..] = vectors.first(VECTORS_BESIDE_BASIS + y.len())? else {
        unreachable!()
    };
    let w = &mut w.view_mut();
    runner.resume();
    for (number, (v, &y)) in basis.iter().zip(&y).enumerate() {
        let (kind, y) = if number == 0 { (Kind::Scale, y) } else { (Kind::Subtract, -y) };
        runner.sweep(Sweep::new(kind).with([Coefficient::constant(y)]), &[w], &[&v.view()])?;
    }
    if !y.is_empty() {
        let room = &mut runner.is_preconditioned().then(|| room.view_mut());
        let step = runner.preconditioned(w, room.as_mut())?;
        let add = Sweep::new(Kind::Subtract).with([Coefficient::constant(-scale.recip())]);
        runner.sweep(add, &[x], &[&step])?;
    }
    Ok(ending.unwrap_or(Ending::Exhausted))
}

/// Makes the last of `basis` of `w`, whose squared norm is in `norm`, and then the next `w`. Its
/// projections on the basis, and its squared norm after them, go to the slots from `column` on.
fn extend_basis(
    runner: &mut Runner,
    [w, room]: [&mut RawArray; 2],
    basis: &mut [RawArray],
    norm: Slot,
    column: Slot,
) -> Result<()> {
    let (w, newest) = (&mut w.view_mut(), basis.len() - 1);
    let v = &mut basis[newest].view_mut();
    runner.sweep(Sweep::new(Kind::Scale).with([Coefficient::inverse_root(norm)]), &[v], &[w])?;
    let room = &mut runner.is_preconditioned().then(|| room.view_mut());
    let m_v = runner.preconditioned(v, room.as_mut())?;
    runner.apply(&m_v, w)?;

    runner.sweep(Sweep::new(Kind::Dots).summing([SPARE, column]), &[], &[&basis[0].view(), w])?;
    let subtract =
        |kind, slot| Sweep::new(kind).with([Coefficient::of(slot)]).summing([SPARE, slot + 1]);
    for (slot, pair) in (column..).zip(basis.windows(2)) {
        let inputs = [&pair[0].view(), &pair[1].view()];
        runner.sweep(subtract(Kind::SubtractAndProject, slot), &[w], &inputs)?;
    }
    runner.sweep(subtract(Kind::Subtract, column + newest as Slot), &[w], &[&basis[newest].view()])
}

/// Takes in the columns that lie before `end`, as far as they are useful.
///
/// The chain halts only on a norm of zero or on values that are not finite. Either ends the cycle
/// here too, before the stale slots beyond.
fn follow(runner: &mut Runner, problem: &mut LeastSquares, end: Slot) -> Result<Option<Ending>> {
    let slots = runner.look(end)?[FIRST_FREE as usize..end as usize].to_vec();
    let mut rest = &slots[..];
    while let Some(column) = rest.split_off(..problem.len() + 2) {
        let (square, projections) = column.split_last().expect("a column has a norm");
        let Some(residual) = problem.push(projections, square.re.sqrt()) else {
            return Ok(Some(Ending::Breakdown));
        };
        if let Some(ending) = runner.count(residual * residual) {
            return Ok(Some(ending));
        }
    }
    Ok(None)
}
