//! The recursive Cholesky factorisation of the lower triangle, as in LAPACK's `potrf2`.

use warpmath_device::Result;

use super::{Job, ONE};
use crate::Triangle;
use crate::engine::{FactorTask, Factorisation, Gemm, Matrices, Symmetry, Triangular};

impl Job<'_> {
    pub fn potrf(&mut self, a: Matrices, status: Matrices) -> Result<()> {
        if a.entries() == 0 {
            return self.clear_words(status);
        }
        match self.recursion_point(Factorisation::Cholesky, &a) {
            None => self.engine.factor(&FactorTask::cholesky(&self.batch, 0, &a, &status)),
            Some(_) => {
                self.in_slabs(a, status, [], |job, a, status, []| job.cholesky(0, a, status))
            }
        }
    }

    /// `a` starts at row and column `first_row` of the matrix that `status` refers to.
    fn cholesky(&mut self, first_row: usize, a: Matrices, status: Matrices) -> Result<()> {
        let Some(at) = self.recursion_point(Factorisation::Cholesky, &a) else {
            return self.engine.factor(&FactorTask::cholesky(&self.batch, first_row, &a, &status));
        };
        let [[a11, _], [a21, a22]] = a.quarters(at);
        self.cholesky(first_row, a11, status)?;
        // L21 = A21 L11⁻ᴴ
        self.trsm(Triangular::LOWER, a11.conjugated(), a21.transposed())?;
        // A22 -= L21 L21ᴴ
        let mask = Some(Symmetry { triangle: Triangle::Lower, hermitian: true });
        self.multiply(Gemm { mask, ..Gemm::new(-ONE, a21, a21.adjoint(), ONE, a22) })?;
        self.cholesky(first_row + at, a22, status)
    }
}
