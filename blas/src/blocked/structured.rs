//! Recursive `trsm`, `trmm` and `symm`: triangular and symmetric matrices, applied to the columns
//! of others. The engine's `apply` takes the blocks on the diagonal, and the rest are products.

use std::ops::Range;

use warpmath_device::{Complex64, Result};

use super::{Job, ONE, ZERO, halfway};
use crate::Triangle;
use crate::engine::{
    ApplyOperands, ApplyTask, Gemm, Matrices, Step, Symmetry, Triangular, TriangularTask,
};
use crate::plan::tuning::RIGHT_SIDES_UNIT;

impl Job<'_> {
    /// Takes the columns of `b` through `steps` in place, and scales them by `alpha`.
    pub fn apply(
        &mut self,
        steps: &[Step],
        alpha: Complex64,
        operands: &ApplyOperands,
        b: Matrices,
    ) -> Result<()> {
        let limits = self.engine.limits();
        if alpha == ZERO || b.entries() == 0 {
            return self.fill(b, ZERO);
        }
        let most =
            if let [step] = *steps { self.applied_rows(step, &b) } else { limits.applied_rows };
        if b.rows() <= most {
            return self.engine.apply(&ApplyTask::new(
                &self.batch,
                steps,
                [alpha, ZERO],
                operands,
                &b,
                &b,
            ));
        }
        let count = (b.columns() / limits.shared_columns).max(1);
        let width = b.columns().div_ceil(count).next_multiple_of(RIGHT_SIDES_UNIT);
        self.in_slabs(operands.a, (*operands, b), [], |job, a, (operands, b), []| {
            let batch = job.batch;
            let cycles = (a.entries() / 16).saturating_mul(width).saturating_mul(batch.count());
            job.engine.parallel_for(b.columns().div_ceil(width), cycles, &|engine, mut numbers| {
                numbers.try_for_each(|number| {
                    let b = b.with_columns(number * width..b.columns().min((number + 1) * width));
                    let job = &mut Job { engine, batch };
                    steps.iter().try_for_each(|&step| job.step(step, alpha, &operands, b))
                })
            })
        })
    }

    fn applied_rows(&self, step: Step, b: &Matrices) -> usize {
        self.engine.applied_rows(step, &b.first(), self.batch.count())
    }

    /// Runs one step of a large matrix. Only a step that comes alone has an `alpha` other than 1.
    fn step(
        &mut self,
        step: Step,
        alpha: Complex64,
        operands: &ApplyOperands,
        b: Matrices,
    ) -> Result<()> {
        let ApplyOperands { a, pivots, tau } = *operands;
        match step {
            Step::Laswp { backwards } => {
                self.laswp(backwards, 0, b, pivots.expect("a swap has pivots"))
            }
            Step::Trsm(form) | Step::Trmm(form) => self.by_halves(step, form, alpha, a, b),
            Step::TrsmAdjoint => self.by_halves(
                Step::Trsm(Triangular::UPPER),
                Triangular::UPPER,
                alpha,
                a.adjoint(),
                b,
            ),
            Step::Ormqr { adjoint } => {
                self.apply_block_reflectors(adjoint, a, tau.expect("`Q` has a `tau`"), b)
            }
            Step::Symm { .. } => unreachable!("a symmetric product cannot work in place"),
        }
    }

    /// `b = a⁻¹ b`, for a triangular `a`.
    pub(super) fn trsm(&mut self, form: Triangular, a: Matrices, b: Matrices) -> Result<()> {
        self.apply(&[Step::Trsm(form)], ONE, &ApplyOperands::plain(a), b)
    }

    /// Writes the strictly lower triangle of `from` to `to`, with ones and zeros above it.
    pub(super) fn unit_lower_triangle(&mut self, from: Matrices, to: Matrices) -> Result<()> {
        self.copy(from, to)?;
        // With no terms and `beta = 0`, a product clears its triangle.
        let (none, mask) = (
            from.with_columns(0..0),
            Some(Symmetry { triangle: Triangle::Upper, hermitian: false }),
        );
        self.multiply(Gemm { mask, ..Gemm::new(ZERO, none, none.transposed(), ZERO, to) })?;
        self.fill(to.diagonal(), ONE)
    }

    /// Solves with a triangle, or multiplies by it, as two smaller triangles and a product.
    fn by_halves(
        &mut self,
        step: Step,
        form: Triangular,
        alpha: Complex64,
        a: Matrices,
        b: Matrices,
    ) -> Result<()> {
        let most = self.applied_rows(step, &b);
        if b.rows() <= most {
            return self.apply(&[step], alpha, &ApplyOperands::plain(a), b);
        }
        let batch = &self.batch;
        let whole = || {
            matches!(step, Step::Trsm(_)).then(|| TriangularTask::solve(batch, form, alpha, a, b))
        };
        if self.engine.try_triangular(&whole)? {
            return Ok(());
        }
        let at = halfway(b.rows(), most);
        let (a, b) = (a.quarters(at), b.split_rows(at));
        // One half of `b` has an effect on the other.
        let [source, target] = if form.triangle == Triangle::Lower { [0, 1] } else { [1, 0] };
        let half =
            |job: &mut Self, i: usize, alpha| job.by_halves(step, form, alpha, a[i][i], b[i]);
        if let Step::Trsm(_) = step {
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
    pub fn symm(
        &mut self,
        hermitian: bool,
        [alpha, beta]: [Complex64; 2],
        a: Matrices,
        b: Matrices,
        c: Matrices,
    ) -> Result<()> {
        let most = self.engine.limits().applied_rows;
        if alpha == ZERO || c.entries() == 0 {
            return self.gemm(ZERO, a, b, beta, c);
        }
        let n = c.rows();
        self.along_diagonal(most, 0, [a, b, c], |job, [a, b, c]| {
            let (steps, a) = (&[Step::Symm { hermitian }], &ApplyOperands::plain(a));
            job.engine.apply(&ApplyTask::new(&job.batch, steps, [alpha, beta], a, &b, &c))
        })?;
        // Each doubling of the blocks adds the quarters that are off their diagonals.
        let mut halves =
            std::iter::successors(Some(most), |half| Some(2 * half)).take_while(|&half| half < n);
        halves.try_for_each(|half| {
            self.along_diagonal(2 * half, half, [a, b, c], |job, [a, b, c]| {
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
        [a, b, c]: [Matrices; 3],
        work: impl Fn(&mut Job, [Matrices; 3]) -> Result<()>,
    ) -> Result<()> {
        let block = |rows: Range<usize>| {
            [a.part(rows.clone(), rows.clone()), b.with_rows(rows.clone()), c.with_rows(rows)]
        };
        let (whole, axis) = (c.rows() / side, self.batch.rank());
        if whole > 0 {
            let (first, strides) =
                (block(0..side), [a.diagonal(), b, c].map(|all| all.strides().row));
            // SAFETY: the new axis has `whole` steps of `side` rows, which lie within the operands.
            let all =
                [0, 1, 2].map(|i| unsafe { first[i].stepping(axis, strides[i] * side as isize) });
            work(&mut self.over(self.batch.times(whole)), all)?;
        }
        if c.rows() % side > least { work(self, block(whole * side..c.rows())) } else { Ok(()) }
    }
}
