//! Equilibration, and the test for singularity.

use warpmath_device::Result;

use super::Job;
use crate::plan::{Equilibration, Factorisation, Matrices, Rescaling, Task, singular};

/// Stands for the exponents of rows that are not scaled.
pub(crate) fn unscaled(exponents: Matrices) -> Matrices {
    exponents.with_rows(0..0)
}

impl Job<'_> {
    /// The operands are `[to, from, rows, columns]`. Only right-hand sides may be wide.
    pub fn equilibrate(&mut self, kind: Equilibration, operands: [Matrices; 4]) -> Result<()> {
        let [to, .., columns] = operands;
        if to.entries() == 0 {
            return self.clear_words(columns);
        }
        let alpha = Equilibration::least_fraction(to.columns(), to.element.real().size()).into();
        self.engine.equilibrate(kind, &Task { alpha, ..Task::new(&self.batch, 0, &operands) })
    }

    /// The operands are `[x, rows, columns]`.
    pub fn rescale(&mut self, kind: Rescaling, operands: [Matrices; 3]) -> Result<()> {
        if operands[0].entries() == 0 {
            return Ok(());
        }
        self.engine.rescale(kind, &Task::new(&self.batch, 0, &operands))
    }

    /// Sets `status` to 1 for a matrix that is singular to working precision, and else to 0.
    /// `factors` is a tall or square workspace, and comes from an equilibrated matrix.
    pub fn find_singular(
        &mut self,
        kind: Factorisation,
        factors: Matrices,
        status: Matrices,
    ) -> Result<()> {
        if factors.entries() == 0 {
            return self.clear_words(status);
        }
        let tolerance = singular::tolerance(kind, factors.shape, factors.element.real().size());
        let task = Task::new(&self.batch, 0, &[status, factors.with_rows(0..factors.columns())]);
        self.engine.find_singular(kind, &Task { alpha: tolerance.into(), ..task })
    }
}
