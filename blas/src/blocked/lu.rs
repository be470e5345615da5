//! The LU factorisation with partial pivoting, and what its factors give. It is recursive (Toledo,
//! 1997; LAPACK's `getrf2`), or right-looking with look-ahead and recursive panels.

use warpmath_device::Result;

use super::{Job, ONE};
use crate::engine::{
    ApplyOperands, FactorTask, Factorisation, Gemm, Matrices, ReduceTask, Reduction, Step,
    SwapTask, Triangular,
};

impl Job<'_> {
    pub fn getrf(&mut self, a: Matrices, pivots: Matrices, status: Matrices) -> Result<()> {
        if a.entries() == 0 {
            return self.clear_words(status);
        }
        match self.recursion_point(Factorisation::Lu, &a) {
            None => self.engine.factor(&FactorTask::lu(&self.batch, 0, &a, &pivots, &status)),
            Some(_) => self.in_slabs(a, [pivots, status], [], |job, a, [pivots, status], []| {
                match job.look_ahead_columns(Factorisation::Lu, &a) {
                    Some(width) => job.lu_looking_ahead(width, a, pivots, status),
                    None => job.lu(0, a, pivots, status),
                }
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

    fn lu_looking_ahead(
        &mut self,
        width: usize,
        a: Matrices,
        pivots: Matrices,
        status: Matrices,
    ) -> Result<()> {
        let ([m, n], steps, batch) = (a.shape(), pivots.rows(), self.batch);
        let columns = |first: usize| first..steps.min(first + width);
        let factorise = |job: &mut Job, first: usize| match columns(first) {
            own if own.is_empty() => Ok(()),
            own => job.lu(first, a.part(first..m, own.clone()), pivots.with_rows(own), status),
        };
        factorise(self, 0)?;
        for own in (0..steps).step_by(width).map(columns) {
            let trailing = a.part(own.start..m, own.start..n);
            let update = self.solve_right(own.start, trailing, pivots.with_rows(own.clone()))?;
            let next = ([m - own.end, columns(own.end).len()], (m - own.end) * width * width / 4);
            self.multiply_looking_ahead(update, next, &|job| factorise(job, own.end))?;
        }
        // No step reads the panels before its own, so their rows are exchanged only now.
        let (panels, cycles) = ((steps - 1) / width, steps * width);
        self.engine.parallel_for(panels, cycles, &|engine, mut numbers| {
            numbers.try_for_each(|number| {
                let (own, job) = (columns(number * width), &mut Job { engine, batch });
                job.laswp(
                    false,
                    own.end,
                    a.part(own.end..m, own.clone()),
                    pivots.with_rows(own.end..steps),
                )
            })
        })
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
        let ([early, late], [_, [a21, a22]]) = (pivots.split_rows(at), a.quarters(at));
        self.lu(first_row, a.with_columns(0..at), early, status)?;
        let update = self.solve_right(first_row, a, early)?;
        if a22.rows() == 0 {
            return Ok(());
        }
        self.multiply(update)?;
        self.lu(first_row + at, a22, late, status)?;
        self.laswp(false, first_row + at, a21, late)
    }

    /// Exchanges the rows to the right of the panel that has these `pivots`, and finds
    /// `U12 = L11⁻¹ A12`. Returns the update to the Schur complement, `A22 -= L21 U12`.
    fn solve_right(&mut self, first_row: usize, a: Matrices, pivots: Matrices) -> Result<Gemm> {
        let [[a11, a12], [a21, a22]] = a.quarters(pivots.rows());
        self.laswp(false, first_row, a.split_columns(pivots.rows())[1], pivots)?;
        self.trsm(Triangular::UNIT_LOWER, a11, a12)?;
        Ok(Gemm::new(-ONE, a21, a12, ONE, a22))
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
