//! The Cholesky factorisation of the lower triangle: recursive, as in LAPACK's `potrf2`, or
//! right-looking with look-ahead.

use warpmath_device::Result;

use super::{Job, ONE};
use crate::Triangle;
use crate::engine::{
    FactorTask, Factorisation, Gemm, Matrices, Symmetry, Triangular, TriangularTask,
};

impl Job<'_> {
    pub fn potrf(&mut self, a: Matrices, status: Matrices) -> Result<()> {
        if a.entries() == 0 {
            return self.clear_words(status);
        }
        let batch = self.batch;
        match self.recursion_point(Factorisation::Cholesky, &a) {
            None => self.engine.factor(&FactorTask::cholesky(&self.batch, 0, &a, &status)),
            Some(_)
                if self
                    .engine
                    .try_triangular(&|| TriangularTask::cholesky(&batch, a, status))? =>
            {
                Ok(())
            }
            Some(_) => self.in_slabs(a, status, [], |job, a, status, []| {
                match job.look_ahead_columns(Factorisation::Cholesky, &a) {
                    Some(width) => job.cholesky_looking_ahead(width, a, status),
                    None => job.cholesky(0, a, status),
                }
            }),
        }
    }

    fn cholesky_looking_ahead(
        &mut self,
        width: usize,
        a: Matrices,
        status: Matrices,
    ) -> Result<()> {
        let n = a.rows();
        self.cholesky(0, a.part(0..width, 0..width), status)?;
        (width..n).step_by(width).try_for_each(|done| {
            let trailing = a.part(done - width..n, done - width..n);
            let (update, next) = (self.solve_below(trailing, width)?, width.min(n - done));
            self.multiply_looking_ahead(update, ([next; 2], next.pow(3) / 24), &|job| {
                job.cholesky(done, update.c.part(0..next, 0..next), status)
            })
        })
    }

    /// `a` starts at row and column `first_row` of the matrix that `status` refers to.
    fn cholesky(&mut self, first_row: usize, a: Matrices, status: Matrices) -> Result<()> {
        let Some(at) = self.recursion_point(Factorisation::Cholesky, &a) else {
            return self.engine.factor(&FactorTask::cholesky(&self.batch, first_row, &a, &status));
        };
        let [[a11, _], [_, a22]] = a.quarters(at);
        self.cholesky(first_row, a11, status)?;
        let update = self.solve_below(a, at)?;
        self.multiply(update)?;
        self.cholesky(first_row + at, a22, status)
    }

    /// Finds `L21 = A21 L11⁻ᴴ`, where `L11` has order `at`. Returns the update `A22 -= L21 L21ᴴ`.
    fn solve_below(&mut self, a: Matrices, at: usize) -> Result<Gemm> {
        let [[a11, _], [a21, a22]] = a.quarters(at);
        self.trsm(Triangular::LOWER, a11.conjugated(), a21.transposed())?;
        let mask = Some(Symmetry { triangle: Triangle::Lower, hermitian: true });
        Ok(Gemm { mask, ..Gemm::new(-ONE, a21, a21.adjoint(), ONE, a22) })
    }
}
