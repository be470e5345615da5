//! Triangular and symmetric matrices, applied to the columns of others.

use std::ops::Range;

use warpmath_device::{Complex64, Result};

use super::{Job, ONE, ZERO, halfway};
use crate::Triangle;
use crate::plan::{Matrices, Step, Task, Triangular};

impl Job<'_> {
    /// Takes the columns of `b` through `steps` of `a`, and scales them by `alpha`. `extra` is the
    /// pivots or the `tau` of the steps that have any.
    pub fn apply(
        &mut self,
        steps: &[Step],
        alpha: Complex64,
        [b, a, extra]: [Matrices; 3],
    ) -> Result<()> {
        let limits = self.engine.limits();
        if alpha == ZERO || b.entries() == 0 {
            return self.fill(b, ZERO);
        }
        if b.rows() <= limits.applied_rows {
            let task = Task { alpha, ..Task::new(&self.batch, 0, &[b, a, extra, b]) };
            return self.engine.apply(steps, &task);
        }
        let count = (b.columns() / limits.shared_columns).max(1);
        let width = b.columns().div_ceil(count).next_multiple_of(16);
        self.in_slabs([a, b, extra], [], |job, [a, b, extra], []| {
            let batch = job.batch;
            let cycles = (a.entries() / 16).saturating_mul(width).saturating_mul(batch.count());
            job.engine.parallel_for(b.columns().div_ceil(width), cycles, &|engine, mut numbers| {
                numbers.try_for_each(|number| {
                    let b = b.with_columns(number * width..b.columns().min((number + 1) * width));
                    let job = &mut Job { engine, batch };
                    steps.iter().try_for_each(|&step| job.step(step, alpha, [b, a, extra]))
                })
            })
        })
    }

    /// Only a step that comes alone has an `alpha` other than 1.
    fn step(&mut self, step: Step, alpha: Complex64, [b, a, extra]: [Matrices; 3]) -> Result<()> {
        match step {
            Step::Swap { backwards } => self.swap_rows(backwards, 0, b, extra),
            Step::Solve(form) | Step::Multiply(form) => self.by_halves(step, form, alpha, a, b),
            Step::SolveAdjoint => {
                self.step(Step::Solve(Triangular::UPPER), alpha, [b, a.adjoint(), extra])
            }
            Step::Reflect { adjoint } => self.reflect(adjoint, a, extra, b),
            Step::Mirror { .. } => unreachable!("it cannot work in place"),
        }
    }

    /// `b = a⁻¹ b`
    pub fn solve(&mut self, form: Triangular, a: Matrices, b: Matrices) -> Result<()> {
        self.apply(&[Step::Solve(form)], ONE, [b, a, a])
    }

    fn by_halves(
        &mut self,
        step: Step,
        form: Triangular,
        alpha: Complex64,
        a: Matrices,
        b: Matrices,
    ) -> Result<()> {
        let most = self.engine.limits().applied_rows;
        if b.rows() <= most {
            return self.apply(&[step], alpha, [b, a, a]);
        }
        let at = halfway(b.rows(), most);
        let (a, b) = (a.quarters(at), b.split_rows(at));
        // One half of `b` has an effect on the other.
        let [source, target] = if form.triangle == Triangle::Lower { [0, 1] } else { [1, 0] };
        let half =
            |job: &mut Self, i: usize, alpha| job.by_halves(step, form, alpha, a[i][i], b[i]);
        if let Step::Solve(_) = step {
            half(self, source, alpha)?;
            self.gemm(-ONE, a[target][source], b[source], alpha, b[target])?;
            half(self, target, ONE)
        } else {
            half(self, target, alpha)?;
            self.gemm(alpha, a[target][source], b[source], ONE, b[target])?;
            half(self, source, alpha)
        }
    }

    /// `c = alpha a b + beta c`, given the lower triangle of `a`.
    pub fn multiply_mirrored(
        &mut self,
        hermitian: bool,
        [alpha, beta]: [Complex64; 2],
        [c, a, b]: [Matrices; 3],
    ) -> Result<()> {
        let most = self.engine.limits().applied_rows;
        if alpha == ZERO || c.entries() == 0 {
            return self.gemm(ZERO, a, b, beta, c);
        }
        let n = c.rows();
        self.along_diagonal(most, 0, [c, a, b], |job, [c, a, b]| {
            let task = Task { alpha, beta, ..Task::new(&job.batch, 0, &[c, a, a, b]) };
            job.engine.apply(&[Step::Mirror { hermitian }], &task)
        })?;
        // Each doubling of the blocks adds the quarters that are off their diagonals.
        let mut halves =
            std::iter::successors(Some(most), |half| Some(2 * half)).take_while(|&half| half < n);
        halves.try_for_each(|half| {
            self.along_diagonal(2 * half, half, [c, a, b], |job, [c, a, b]| {
                let ([_, [lower, _]], b, c) =
                    (a.quarters(half), b.split_rows(half), c.split_rows(half));
                let upper = if hermitian { lower.adjoint() } else { lower.transposed() };
                job.gemm(alpha, lower, b[0], ONE, c[1])?;
                job.gemm(alpha, upper, b[1], ONE, c[0])
            })
        })
    }

    /// Works on the blocks of `side` on the diagonal of `a`, with their rows of `c` and `b`: on the
    /// whole ones as a larger batch, and then on the last if it has more than `least` rows.
    fn along_diagonal(
        &mut self,
        side: usize,
        least: usize,
        [c, a, b]: [Matrices; 3],
        work: impl Fn(&mut Job, [Matrices; 3]) -> Result<()>,
    ) -> Result<()> {
        let block = |rows: Range<usize>| {
            [c.with_rows(rows.clone()), a.part(rows.clone(), rows.clone()), b.with_rows(rows)]
        };
        let (whole, axis) = (c.rows() / side, self.batch.rank());
        if whole > 0 {
            let (first, strides) =
                (block(0..side), [c, a.diagonal(), b].map(|all| all.strides.row));
            let all = [0, 1, 2].map(|i| first[i].stepping(axis, strides[i] * side as isize));
            work(&mut self.over(self.batch.times(whole)), all)?;
        }
        if c.rows() % side > least { work(self, block(whole * side..c.rows())) } else { Ok(()) }
    }
}
