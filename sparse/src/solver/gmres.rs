//! Restarted GMRES, preconditioned on the right. Modified Gram-Schmidt passes 4 times over a vector
//! for each earlier one.
//!
//! The device builds the basis and the Hessenberg matrix on its own. The host follows some columns
//! behind, and `x` changes only at the end, so columns beyond the last useful one do no harm.

use warpmath_device::Result;
use warpmath_device::backend::{RawArray, RawViewMut};

use super::least_squares::{LeastSquares, Solution};
use super::runner::{Ending, Runner};
use super::workspace::Vectors;
use crate::sweep::{Coefficient, FIRST_FREE, Kind, RESIDUAL, SPARE, Slot, Sweep};

pub(super) const VECTORS_BESIDE_BASIS: usize = 2;

/// Rounding parts the true residual from the small problem's by up to so many `eps |H| |y|`.
const ROUNDING: f64 = 4.0;
/// How many cycles of a solve may be undone and then tried again.
const MAX_RETRIES: usize = 3;

/// What the cycles of one solve share.
#[derive(Default)]
pub(super) struct Gmres {
    problem: LeastSquares,
    /// The rounding for each unit of `|y|` that an undone cycle has shown.
    noise: f64,
    retries: usize,
    /// The last cycle's change of `x`. The first vector of the basis then holds the old `x`.
    update: Option<Update>,
}

struct Update {
    /// The residual that it should leave.
    promised: f64,
    norm_of_y: f64,
    /// The rounding for each unit of `|y|` that it allowed for.
    noise: f64,
}

impl Gmres {
    /// Takes all the host memory that cycles of `restart` iterations need.
    pub fn reserve(&mut self, restart: usize) -> Result<()> {
        self.problem.reserve(restart)
    }

    /// The first vector holds the residual of `x`, and `square` is its squared norm.
    pub fn cycle(
        &mut self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        x: &mut RawViewMut,
        restart: usize,
        square: f64,
    ) -> Result<Ending> {
        let (steps, problem) = (restart.min(runner.iterations_left()), &mut self.problem);
        problem.restart(square.sqrt());
        let (mut norm, mut next_slot) = (RESIDUAL, FIRST_FREE);
        let mut ending = None;
        for step in 0..steps {
            let [w, room, basis @ ..] = vectors.first(VECTORS_BESIDE_BASIS + step + 1)? else {
                unreachable!()
            };
            if !extend_basis(runner, [w, room], basis, norm)? {
                return Ok(Ending::Rescaled);
            }
            orthogonalise(runner, w, basis, next_slot)?;
            norm = next_slot + step as Slot + 1;
            next_slot = norm + 1;

            let is_full = next_slot as usize + step + 3 > runner.slots();
            if step + 1 - problem.len() >= runner.stride() || step + 1 == steps || is_full {
                ending = follow(runner, problem, next_slot)?;
                next_slot = FIRST_FREE;
            }
            if ending.is_some() {
                break;
            }
        }
        self.advance(runner, vectors, x)?;
        Ok(ending.unwrap_or(Ending::Exhausted))
    }

    /// `x += M V y`
    fn advance(
        &mut self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        x: &mut RawViewMut,
    ) -> Result<()> {
        let expected = ROUNDING * runner.units.precision.epsilon() * self.problem.largest;
        let noise = self.noise.max(expected);
        let Solution { y, norm, residual } = self.problem.solve(noise);
        self.update =
            (!y.is_empty()).then_some(Update { promised: residual, norm_of_y: norm, noise });
        if y.is_empty() {
            return Ok(());
        }
        let [w, room, basis @ ..] = vectors.first(VECTORS_BESIDE_BASIS + y.len())? else {
            unreachable!()
        };
        let (w, unit, (to_x, step)) = (&mut w.view_mut(), runner.units, runner.units.step());
        runner.resume();
        for (number, (v, &y)) in basis.iter().zip(y).enumerate() {
            let (kind, y) = if number == 0 { (Kind::Scale, y) } else { (Kind::Subtract, -y) };
            let add = Sweep::new(kind).with([Coefficient::constant(y)]);
            runner.sweep(add.scaling(&[-unit.r, 0]), &[w], &[&v.view()])?;
        }
        runner.copy(x, &mut basis[0].view_mut())?;
        let room = &mut runner.is_preconditioned().then(|| room.view_mut());
        let direction = runner.preconditioned(w, room.as_mut())?;
        let add = Sweep::new(Kind::Subtract).with([Coefficient::constant(-step)]);
        runner.sweep(add.scaling(&[0, to_x]), &[x], &[&direction])
    }

    /// Takes back the last cycle, which left the squared residual `square` and so gained nothing.
    /// Returns true if it showed more rounding than it allowed for, so that another may do better.
    pub fn undo(
        &mut self,
        runner: &Runner,
        vectors: &mut Vectors,
        x: &mut RawViewMut,
        square: f64,
    ) -> Result<bool> {
        let Some(Update { promised, norm_of_y, noise }) = self.update.take() else {
            return Ok(false);
        };
        runner.copy(&vectors.first(VECTORS_BESIDE_BASIS + 1)?[VECTORS_BESIDE_BASIS].view(), x)?;
        self.noise = ROUNDING * (square.sqrt() - promised) / norm_of_y;
        self.retries += 1;
        Ok(self.noise.is_finite() && self.noise > noise && self.retries <= MAX_RETRIES)
    }
}

/// Makes the last of `basis` of `w`, whose squared norm is in `norm`, and then the next `w`. False
/// means that the cycle must start again, in other units.
fn extend_basis(
    runner: &mut Runner,
    [w, room]: [&mut RawArray; 2],
    basis: &mut [RawArray],
    norm: Slot,
) -> Result<bool> {
    let (w, newest) = (&mut w.view_mut(), basis.len() - 1);
    let v = &mut basis[newest].view_mut();
    // The first `w` is the residual, and the others are results of the operator.
    let to_r = if newest == 0 { 0 } else { runner.units.r - runner.units.q };
    let normalise = Sweep::new(Kind::Scale).with([Coefficient::inverse_root(norm)]);
    runner.sweep(normalise.scaling(&[0, to_r]), &[v], &[w])?;
    let room = &mut runner.is_preconditioned().then(|| room.view_mut());
    let m_v = runner.preconditioned(v, room.as_mut())?;
    runner.apply(&m_v, w)?;
    runner.settle_units([v, &m_v, w])
}

/// Modified Gram-Schmidt. The projections of `w` on the basis, and its squared norm after them, go
/// to the slots from `column` on.
fn orthogonalise(
    runner: &mut Runner,
    w: &mut RawArray,
    basis: &[RawArray],
    column: Slot,
) -> Result<()> {
    let (w, newest, unit) = (&mut w.view_mut(), basis.len() - 1, runner.units);
    let project = Sweep::new(Kind::Dots).scaling(&[-unit.r, -unit.q]).summing([SPARE, column]);
    runner.sweep(project, &[], &[&basis[0].view(), w])?;
    let subtract = |kind: Kind, slot| {
        let exponents = &[-unit.q, unit.q - unit.r, -unit.r][..kind.vectors()];
        Sweep::new(kind).with([Coefficient::of(slot)]).scaling(exponents).summing([SPARE, slot + 1])
    };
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
    runner.look(end)?;
    let mut rest = FIRST_FREE as usize..end as usize;
    while rest.len() >= problem.len() + 2 {
        let column = &runner.seen()?[rest.start..][..problem.len() + 2];
        rest.start += column.len();
        let (square, projections) = column.split_last().expect("a column has a norm");
        let Some(residual) = problem.push(projections, square.re.sqrt())? else {
            return Ok(Some(Ending::Breakdown));
        };
        if let Some(ending) = runner.count(residual * residual) {
            return Ok(Some(ending));
        }
    }
    Ok(None)
}
