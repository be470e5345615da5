//! The steps that surround a driver's factorisation: equilibration, the test for singularity, and
//! scaling the result back.

use warpmath_device::Result;

use super::Job;
use crate::engine::{EquilibrateTask, Factorisation, Matrices, RescaleTask, SingularTask};
use crate::plan::{Equilibration, Rescaling};

impl Job<'_> {
    /// Copies `from` to `to`, scaled as `kind` chooses. Only right-hand sides may be wide.
    pub(super) fn equilibrate(
        &mut self,
        kind: Equilibration,
        from: Matrices,
        to: Matrices,
        row_exponents: Option<Matrices>,
        column_exponents: Matrices,
    ) -> Result<()> {
        if to.entries() == 0 {
            return self.clear_words(column_exponents);
        }
        let (rows, columns) = (row_exponents.as_ref(), &column_exponents);
        self.engine.equilibrate(&EquilibrateTask::new(&self.batch, kind, &from, &to, rows, columns))
    }

    /// Scales `x` back, in place.
    pub(super) fn rescale(
        &mut self,
        kind: Rescaling,
        x: Matrices,
        row_exponents: Option<Matrices>,
        column_exponents: Matrices,
    ) -> Result<()> {
        if x.entries() == 0 {
            return Ok(());
        }
        let (rows, columns) = (row_exponents.as_ref(), &column_exponents);
        self.engine.rescale(&RescaleTask::new(&self.batch, kind, &x, rows, columns))
    }

    /// Sets `status` to 1 for a matrix that is singular to working precision, and else to 0.
    /// `factors` is a tall or square workspace, and comes from an equilibrated matrix.
    pub(super) fn find_singular(
        &mut self,
        kind: Factorisation,
        factors: Matrices,
        status: Matrices,
    ) -> Result<()> {
        self.find_nearly_singular(kind, factors, 1.0, status)
    }

    /// [`find_singular`](Self::find_singular) for errors that are `margin` times as large.
    pub(super) fn find_nearly_singular(
        &mut self,
        kind: Factorisation,
        factors: Matrices,
        margin: f64,
        status: Matrices,
    ) -> Result<()> {
        if factors.entries() == 0 {
            return self.clear_words(status);
        }
        let task = SingularTask::new(&self.batch, kind, &factors, &status);
        self.engine.find_singular(&SingularTask { tolerance: margin * task.tolerance, ..task })
    }
}
