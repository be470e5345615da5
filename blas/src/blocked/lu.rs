//! LU factorisation with partial pivoting.

use warpmath_device::Result;

use super::{Job, ONE, ZERO};
use crate::plan::{Factorisation, Matrices, Reduction, Step, Task, Triangular};

impl Job<'_> {
    pub fn getrf(&mut self, operands: [Matrices; 3]) -> Result<()> {
        self.factorise(Factorisation::Lu, operands, |job, slab| job.lu(0, slab))
    }

    /// Solves with `A`, or with its adjoint if `lu` is the adjoint of the factors.
    pub fn getrs(&mut self, is_adjoint: bool, operands: [Matrices; 3]) -> Result<()> {
        let (swap, unit) = (Step::Swap { backwards: is_adjoint }, Triangular::UNIT_LOWER);
        let steps = match is_adjoint {
            false => [swap, Step::Solve(unit), Step::Solve(Triangular::UPPER)],
            true => [Step::Solve(Triangular::LOWER), Step::Solve(unit.transposed()), swap],
        };
        self.apply(&steps, ONE, operands)
    }

    pub fn getri(&mut self, operands @ [inverse, ..]: [Matrices; 3]) -> Result<()> {
        self.identity(inverse)?;
        self.getrs(false, operands)
    }

    /// `part` is one of the reductions for determinants.
    pub fn determinant(&mut self, part: Reduction, [out, lu, pivots]: [Matrices; 3]) -> Result<()> {
        self.reduce(part, [ONE, ZERO], [out, lu.diagonal().transposed(), pivots.transposed()])
    }

    fn lu(&mut self, offset: usize, operands @ [a, pivots, status]: [Matrices; 3]) -> Result<()> {
        let Some(at) = self.factor_or_cut(Factorisation::Lu, offset, operands)? else {
            return Ok(());
        };
        let ([left, right], [early, late]) = (a.split_columns(at), pivots.split_rows(at));
        let [[a11, a12], [a21, a22]] = a.quarters(at);
        self.lu(offset, [left, early, status])?;
        self.swap_rows(false, offset, right, early)?;
        self.solve(Triangular::UNIT_LOWER, a11, a12)?;
        if a22.rows() == 0 {
            return Ok(());
        }
        self.gemm(-ONE, a21, a12, ONE, a22)?;
        self.lu(offset + at, [a22, late, status])?;
        self.swap_rows(false, offset + at, a21, late)
    }

    pub(super) fn swap_rows(
        &mut self,
        backwards: bool,
        offset: usize,
        b: Matrices,
        pivots: Matrices,
    ) -> Result<()> {
        if pivots.rows() == 0 || b.entries() == 0 {
            return Ok(());
        }
        self.engine.swap_rows(backwards, offset, &Task::new(&self.batch, 0, &[b, pivots]))
    }
}
