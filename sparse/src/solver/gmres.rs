//! Restarted GMRES, preconditioned on the right. Modified Gram-Schmidt passes 4 times over a vector
//! for each earlier one.
//!
//! The device builds the basis and the Hessenberg matrix on its own. The host follows some columns
//! behind, and `x` changes only at the end, so columns beyond the last useful one do no harm.

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{RawArray, RawViewMut};

use super::least_squares::{LeastSquares, Solution};
use super::residual::{self, Goal, Residual};
use super::runner::{Ending, Runner};
use super::scaling::Magnitude;
use super::workspace::Vectors;
use crate::sweep::{Coefficient, FIRST_FREE, Kind, RESIDUAL, SPARE, Slot, Sweep};

/// The vector that holds `x` as it was before the cycle.
const OLD_X: usize = residual::VECTORS;
pub(super) const VECTORS_BESIDE_BASIS: usize = OLD_X + 1;

/// Rounding parts the true residual from the small problem's by up to so many `eps |H| |y|`.
const ROUNDING: f64 = 4.0;
/// A step that makes `x` larger by more bits than this has its residual checked.
const MAX_GROWTH: i32 = 2;
/// How many steps over the safe columns a cycle may try.
const MAX_TRIES: usize = 4;

/// What the cycles of one solve share.
#[derive(Default)]
pub(super) struct Gmres {
    problem: LeastSquares,
    /// The rounding for each unit of `|y|` that a failed step has shown.
    noise: f64,
    /// The exponent of the size of `x` after the last step that was kept.
    size_of_x: Option<i32>,
}

impl Gmres {
    /// Takes all the host memory that cycles of `restart` iterations need.
    pub fn reserve(&mut self, restart: usize) -> Result<()> {
        self.problem.reserve(restart)
    }

    /// Builds the basis from the residual in the first vector, whose squared norm is `square`.
    pub fn cycle(
        &mut self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        restart: usize,
        square: f64,
    ) -> Result<Ending> {
        let (steps, problem) = (restart.min(runner.iterations_left()), &mut self.problem);
        problem.restart(square.sqrt());
        let (mut norm, mut next_slot) = (RESIDUAL, FIRST_FREE);
        let mut ending = None;
        for step in 0..steps {
            let [w, room, _, _, basis @ ..] = vectors.first(VECTORS_BESIDE_BASIS + step + 1)?
            else {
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
        Ok(ending.unwrap_or(Ending::Exhausted))
    }

    /// Ends a cycle with a step that lowers the true residual from `before`, or with none.
    pub fn advance(
        &mut self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        goal: &Goal,
        x: &mut RawViewMut,
        before: Residual,
    ) -> Result<Residual> {
        let expected = ROUNDING * runner.units.precision.epsilon() * self.problem.largest;
        let mut columns = self.problem.safe_columns(self.noise.max(expected));
        runner.copy(x, &mut vectors.first(OLD_X + 1)?[OLD_X].view_mut())?;
        let mut attempt = |solution: &Solution, to_beat: f64| -> Result<_> {
            add_step(runner, vectors, x, solution.y)?;
            let size = match runner.measure([x])? {
                [Magnitude::Exponent(size)] => Some(size),
                _ => None,
            };
            // Where the step swamps the old `x`, the promise and `A x` may share their rounding.
            let has_grown =
                size.zip(self.size_of_x).is_none_or(|(new, old)| new > old + MAX_GROWTH);
            let is_suspect = has_grown || before.is_noisy();
            let promise = Some(solution.residual).filter(|&it| !is_suspect || goal.is_met_by(it));
            let after = goal.assess(runner, vectors, x, promise, to_beat)?;
            let is_kept = after.bound() < to_beat || goal.is_met_by(after.bound());
            if is_kept {
                self.size_of_x = size;
            } else {
                runner.copy(&vectors.first(OLD_X + 1)?[OLD_X].view(), x)?;
            }
            Ok((after, is_kept))
        };
        // A bound by norms is far too high for a badly scaled operator, so all columns get a try.
        if columns < self.problem.len() {
            let to_beat = self.problem.residual(columns).min(before.norm());
            if let (after, true) = attempt(&self.problem.solve(self.problem.len()), to_beat)? {
                return Ok(after);
            }
        }
        for _ in 0..MAX_TRIES {
            if columns == 0 {
                break;
            }
            let solution = self.problem.solve(columns);
            let (after, is_kept) = attempt(&solution, before.norm())?;
            if is_kept {
                return Ok(after);
            }
            self.noise =
                self.noise.max(ROUNDING * (after.bound() - solution.residual) / solution.norm);
            columns = self.problem.safe_columns(self.noise.max(expected)).min(columns - 1);
        }
        residual::compute(runner, vectors, goal.b, x, 1.0)?;
        Ok(before)
    }
}

/// `x += M V y`
fn add_step(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
    y: &[Complex64],
) -> Result<()> {
    let [w, room, _, _, basis @ ..] = vectors.first(VECTORS_BESIDE_BASIS + y.len())? else {
        unreachable!()
    };
    let (w, unit, (to_x, step)) = (&mut w.view_mut(), runner.units, runner.units.step());
    runner.resume();
    for (number, (v, &y)) in basis.iter().zip(y).enumerate() {
        let (kind, y) = if number == 0 { (Kind::Scale, y) } else { (Kind::Subtract, -y) };
        let add = Sweep::new(kind).with([Coefficient::constant(y)]);
        runner.sweep(add.scaling(&[-unit.r, 0]), &[w], &[&v.view()])?;
    }
    let room = &mut runner.is_preconditioned().then(|| room.view_mut());
    let direction = runner.preconditioned(w, room.as_mut())?;
    let add = Sweep::new(Kind::Subtract).with([Coefficient::constant(-step)]);
    runner.sweep(add.scaling(&[0, to_x]), &[x], &[&direction])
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
