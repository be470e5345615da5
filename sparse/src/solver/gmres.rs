//! Restarted GMRES (Saad and Schultz, 1986), preconditioned on the right. The Arnoldi process uses
//! modified Gram-Schmidt, which reads or writes a vector 4 times for each earlier basis vector.
//!
//! Flexible GMRES (Saad, 1993) keeps each `M v` as well, and makes the step of those.
//!
//! The device builds the basis `V` and the Hessenberg matrix `H` on its own. The host solves the
//! least-squares problem some columns behind. `x` changes only at the end of a cycle, so columns
//! beyond the last useful one do no harm.

mod least_squares;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{RawArray, RawViewMut};

use super::kernels::chain::{Coefficient, FIRST_FREE, RESIDUAL, ScalarId, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::residual::{self, Goal, Residual};
use super::runner::{Ending, Runner};
use super::scaling::Magnitude;
use super::tuning::{GMRES_ROUNDING, MAX_GROWTH, MAX_TRIES};
use super::workspace::Vectors;
use least_squares::{LeastSquares, Solution};

/// The vector that holds `x` as it was before the cycle.
const OLD_X: usize = residual::VECTORS;
pub(super) const VECTORS_BESIDE_BASIS: usize = OLD_X + 1;

/// The host's state of GMRES, which the cycles of one solve share.
#[derive(Default)]
pub(super) struct Gmres {
    is_flexible: bool,
    problem: LeastSquares,
    /// The rounding for each unit of `|y|` that a failed step has shown.
    noise: f64,
    /// The exponent of the size of `x` after the last step that was kept.
    size_of_x: Option<i32>,
}

impl Gmres {
    /// Forgets the last solve, and keeps its memory.
    pub fn reset(&mut self, is_flexible: bool) {
        self.is_flexible = is_flexible;
        (self.problem.largest, self.noise, self.size_of_x) = (0.0, 0.0, None);
    }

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
        let (mut norm, mut next_id) = (RESIDUAL, FIRST_FREE);
        let mut ending = None;
        for step in 0..steps {
            let counts =
                [VECTORS_BESIDE_BASIS + step + 1, usize::from(self.is_flexible) * (step + 1)];
            let [[w, scratch, _, _, basis @ ..], kept] = vectors.both(counts)? else {
                unreachable!()
            };
            let scratch = kept.last_mut().unwrap_or(scratch);
            runner.begin_step(step)?;
            // v_j = w / |w|; w = A M v_j
            if !extend_basis(runner, [w, scratch], basis, norm)? {
                return runner.end_step().map(|()| Ending::Rescaled);
            }
            // h_ij = <v_i, w>; w -= h_ij v_i, for each i <= j; h_(j+1)j = |w|
            orthogonalise(runner, w, basis, next_id)?;
            runner.end_step()?;
            norm = next_id + step as ScalarId + 1;
            next_id = norm + 1;

            let is_full = next_id as usize + step + 3 > runner.scalar_capacity();
            if step + 1 - problem.len() >= runner.fetch_interval() || step + 1 == steps || is_full {
                // y = argmin |beta e_1 - H y|, whose residual is that of the solve
                ending = update_least_squares(runner, problem, next_id)?;
                next_id = FIRST_FREE;
            }
            if ending.is_some() {
                break;
            }
        }
        Ok(ending.unwrap_or(Ending::Exhausted))
    }

    /// Ends a cycle. It adds a step to `x` if one lowers the true residual from `before`, and
    /// returns the new residual.
    pub fn update_x(
        &mut self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        goal: &Goal,
        x: &mut RawViewMut,
        before: Residual,
    ) -> Result<Residual> {
        let expected = GMRES_ROUNDING * runner.units.precision.epsilon() * self.problem.largest;
        let mut columns = self.problem.safe_columns(self.noise.max(expected));
        runner.copy(x.view(), &mut vectors.first(OLD_X + 1)?[OLD_X].view_mut())?;
        let mut attempt = |solution: &Solution, to_beat: f64| -> Result<_> {
            // x += M V y
            add_step(runner, vectors, x, solution.y, self.is_flexible)?;
            let size = match runner.measure([x.view()])? {
                [Magnitude::Exponent(size)] => Some(size),
                _ => None,
            };
            // Where the step swamps the old `x`, the predicted residual and `A x` may share their
            // rounding.
            let has_grown =
                size.zip(self.size_of_x).is_none_or(|(new, old)| new > old + MAX_GROWTH);
            let is_suspect = has_grown || before.is_noisy();
            let predicted = Some(solution.residual).filter(|&it| !is_suspect || goal.is_met_by(it));
            let after = goal.assess(runner, vectors, x.view(), predicted, to_beat)?;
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
            self.noise = self
                .noise
                .max(GMRES_ROUNDING * (after.bound() - solution.residual) / solution.norm);
            columns = self.problem.safe_columns(self.noise.max(expected)).min(columns - 1);
        }
        residual::compute(runner, vectors, goal.b, x.view(), 1.0)?;
        Ok(before)
    }
}

/// `x += M V y`
fn add_step(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
    y: &[Complex64],
    is_flexible: bool,
) -> Result<()> {
    let counts = [VECTORS_BESIDE_BASIS + y.len(), usize::from(is_flexible) * y.len()];
    let [[w, scratch, _, _, basis @ ..], kept] = vectors.both(counts)? else { unreachable!() };
    let basis = if is_flexible { kept } else { basis };
    let (w, unit, (to_x, step)) = (&mut w.view_mut(), runner.units, runner.units.step());
    runner.resume();
    for (number, (v, &y)) in basis.iter().zip(y).enumerate() {
        let (kernel, y) =
            if number == 0 { (VectorKernel::Scale, y) } else { (VectorKernel::Subtract, -y) };
        let add = FusedVectorOp::new(kernel).with([Coefficient::constant(y)]);
        runner.run(add.scaling(&[-unit.r, 0]), &[w], &[&v.view()])?;
    }
    let scratch = &mut (runner.is_preconditioned() && !is_flexible).then(|| scratch.view_mut());
    let direction = runner.preconditioned(w.view(), scratch.as_mut())?;
    let add = FusedVectorOp::new(VectorKernel::Subtract).with([Coefficient::constant(-step)]);
    runner.run(add.scaling(&[0, to_x]), &[x], &[&direction])
}

/// Normalises `w`, whose squared norm is the scalar `norm`, into the last vector `v` of `basis`,
/// and sets `w = A M v`. Returns false if the cycle must start again in other units.
fn extend_basis(
    runner: &mut Runner,
    [w, scratch]: [&mut RawArray; 2],
    basis: &mut [RawArray],
    norm: ScalarId,
) -> Result<bool> {
    let (w, newest) = (&mut w.view_mut(), basis.len() - 1);
    let v = &mut basis[newest].view_mut();
    // The first `w` is the residual, and the others are results of the operator.
    let to_r = if newest == 0 { 0 } else { runner.units.r - runner.units.q };
    let normalise = FusedVectorOp::new(VectorKernel::Scale).with([Coefficient::inverse_root(norm)]);
    runner.run(normalise.scaling(&[0, to_r]), &[v], &[w.view()])?;
    let scratch = &mut runner.is_preconditioned().then(|| scratch.view_mut());
    let m_v = runner.preconditioned(v.view(), scratch.as_mut())?;
    runner.apply(&m_v, w)?;
    runner.find_units([v.view(), &m_v, w.view()])
}

/// Modified Gram-Schmidt. The projections of `w` on the basis, and its squared norm after them, go
/// to the scalars from `column` on.
fn orthogonalise(
    runner: &mut Runner,
    w: &mut RawArray,
    basis: &[RawArray],
    column: ScalarId,
) -> Result<()> {
    let (w, newest, unit) = (&mut w.view_mut(), basis.len() - 1, runner.units);
    let project = FusedVectorOp::new(VectorKernel::Dots)
        .scaling(&[-unit.r, -unit.q])
        .summing([UNUSED, column]);
    runner.run(project, &[], &[&basis[0].view(), w.view()])?;
    let subtract = |kernel: VectorKernel, id| {
        let exponents = &[-unit.q, unit.q - unit.r, -unit.r][..kernel.vectors()];
        FusedVectorOp::new(kernel)
            .with([Coefficient::of(id)])
            .scaling(exponents)
            .summing([UNUSED, id + 1])
    };
    for (id, pair) in (column..).zip(basis.windows(2)) {
        let inputs = [&pair[0].view(), &pair[1].view()];
        runner.run(subtract(VectorKernel::GramSchmidtStep, id), &[w], &inputs)?;
    }
    runner.run(
        subtract(VectorKernel::Subtract, column + newest as ScalarId),
        &[w],
        &[&basis[newest].view()],
    )
}

/// Adds the columns of `H` that lie before the scalar `end` to the least-squares problem, until one
/// ends the cycle.
///
/// The chain halts only on a norm of zero or on values that are not finite. Either ends the cycle
/// here too, before the stale scalars beyond it are read.
fn update_least_squares(
    runner: &mut Runner,
    problem: &mut LeastSquares,
    end: ScalarId,
) -> Result<Option<Ending>> {
    runner.fetch(end)?;
    let mut rest = FIRST_FREE as usize..end as usize;
    while rest.len() >= problem.len() + 2 {
        let column = &runner.fetched()?[rest.start..][..problem.len() + 2];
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
