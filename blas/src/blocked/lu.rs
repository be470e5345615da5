//! The recursive LU factorisation with partial pivoting (Toledo, 1997; LAPACK's `getrf2`), and what
//! its factors give.

use warpmath_device::Result;

use super::{Job, ONE};
use crate::engine::{
    ApplyOperands, FactorTask, Factorisation, Matrices, ReduceTask, Reduction, Step, SwapTask,
    Triangular,
};

impl Job<'_> {
    pub fn getrf(&mut self, a: Matrices, pivots: Matrices, status: Matrices) -> Result<()> {
        if a.entries() == 0 {
            return self.clear_words(status);
        }
        match self.recursion_point(Factorisation::Lu, &a) {
            None => self.engine.factor(&FactorTask::lu(&self.batch, 0, &a, &pivots, &status)),
            Some(_) => self.in_slabs(a, [pivots, status], [], |job, a, [pivots, status], []| {
                job.lu(0, a, pivots, status)
            }),
        }
    }

    /// `b = A⁻¹ b`. If `is_adjoint`, `lu` is the adjoint of the factors, and `b = A⁻ᴴ b`.
    pub fn getrs(
        &mut self,
        is_adjoint: bool,
        lu: Matrices,
        pivots: Matrices,
        b: Matrices,
    ) -> Result<()> {
        let (swap, unit) = (Step::Laswp { backwards: is_adjoint }, Triangular::UNIT_LOWER);
        let steps = match is_adjoint {
            false => [swap, Step::Trsm(unit), Step::Trsm(Triangular::UPPER)],
            true => [Step::Trsm(Triangular::LOWER), Step::Trsm(unit.transposed()), swap],
        };
        self.apply(&steps, ONE, &ApplyOperands { a: lu, pivots: Some(pivots), tau: None }, b)
    }

    pub fn getri(&mut self, lu: Matrices, pivots: Matrices, inverse: Matrices) -> Result<()> {
        self.identity(inverse)?;
        self.getrs(false, lu, pivots, inverse)
    }

    /// Writes the determinant, its sign or its logarithm. The `exponents` of an equilibration are
    /// two rows: the matrix's row exponents, and its column exponents.
    pub fn determinant(
        &mut self,
        kind: Reduction,
        lu: Matrices,
        pivots: Matrices,
        exponents: Option<Matrices>,
        out: Matrices,
    ) -> Result<()> {
        let exponents = exponents.as_ref();
        self.engine.reduce(&ReduceTask::determinant(
            &self.batch,
            kind,
            &lu,
            &pivots,
            exponents,
            &out,
        ))
    }

    /// `a` starts at row and column `first_row` of the matrix that `pivots` and `status` refer to.
    fn lu(
        &mut self,
        first_row: usize,
        a: Matrices,
        pivots: Matrices,
        status: Matrices,
    ) -> Result<()> {
        let Some(at) = self.recursion_point(Factorisation::Lu, &a) else {
            return self.engine.factor(&FactorTask::lu(
                &self.batch,
                first_row,
                &a,
                &pivots,
                &status,
            ));
        };
        let ([left, right], [early, late]) = (a.split_columns(at), pivots.split_rows(at));
        let [[a11, a12], [a21, a22]] = a.quarters(at);
        self.lu(first_row, left, early, status)?;
        self.laswp(false, first_row, right, early)?;
        // U12 = L11⁻¹ A12
        self.trsm(Triangular::UNIT_LOWER, a11, a12)?;
        if a22.rows() == 0 {
            return Ok(());
        }
        // The Schur complement: A22 -= L21 U12
        self.gemm(-ONE, a21, a12, ONE, a22)?;
        self.lu(first_row + at, a22, late, status)?;
        self.laswp(false, first_row + at, a21, late)
    }

    /// Exchanges the rows of `b` as `pivots` say, which call its first row `first_row`.
    pub(super) fn laswp(
        &mut self,
        backwards: bool,
        first_row: usize,
        b: Matrices,
        pivots: Matrices,
    ) -> Result<()> {
        if pivots.rows() == 0 || b.entries() == 0 {
            return Ok(());
        }
        self.engine.swap_rows(&SwapTask::new(&self.batch, backwards, first_row, &b, &pivots))
    }
}
