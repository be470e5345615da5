//! The tasks that surround a driver's factorisation: equilibration, the test for singularity, and
//! scaling the result back. Exponents are contiguous columns of `i32`, in arrays of `u32`.

use warpmath_runtime::LoopNest;

use super::{Factorisation, Slot, loops_over};
use crate::engine::{Batch, Matrices};
use crate::plan::singular::tolerance;
use crate::plan::{Equilibration, Rescaling};

/// Copies `from` to `to`, scaled as an [`Equilibration`] chooses. They may be the same matrices.
#[derive(Debug)]
pub(crate) struct EquilibrateTask {
    pub kind: Equilibration,
    pub to: Slot<0>,
    pub from: Slot<1>,
    /// Absent if the rows are not scaled. Right-hand sides only read them.
    pub row_exponents: Option<Slot<2>>,
    pub column_exponents: Slot<3>,
    pub batch: LoopNest<4>,
    /// The value of [`Equilibration::least_fraction`] for these matrices.
    pub least_fraction: f64,
}

impl EquilibrateTask {
    #[inline]
    pub fn new(
        batch: &Batch,
        kind: Equilibration,
        from: &Matrices,
        to: &Matrices,
        row_exponents: Option<&Matrices>,
        column_exponents: &Matrices,
    ) -> Self {
        Self {
            kind,
            to: Slot::of(to),
            from: Slot::of(from),
            row_exponents: row_exponents.map(Slot::of),
            column_exponents: Slot::of(column_exponents),
            batch: loops_over(batch, [Some(to), Some(from), row_exponents, Some(column_exponents)]),
            least_fraction: Equilibration::least_fraction(to.columns(), to.element().real().size()),
        }
    }
}

/// A [`Rescaling`] of `x`, in place.
#[derive(Debug)]
pub(crate) struct RescaleTask {
    pub kind: Rescaling,
    pub x: Slot<0>,
    /// Absent if the rows are not scaled.
    pub row_exponents: Option<Slot<1>>,
    pub column_exponents: Slot<2>,
    pub batch: LoopNest<3>,
}

impl RescaleTask {
    #[inline]
    pub fn new(
        batch: &Batch,
        kind: Rescaling,
        x: &Matrices,
        row_exponents: Option<&Matrices>,
        column_exponents: &Matrices,
    ) -> Self {
        Self {
            kind,
            x: Slot::of(x),
            row_exponents: row_exponents.map(Slot::of),
            column_exponents: Slot::of(column_exponents),
            batch: loops_over(batch, [Some(x), row_exponents, Some(column_exponents)]),
        }
    }
}

/// Sets `status` to 1 for a matrix that is [singular](crate::plan::singular) to working precision.
/// It is 0 for any other, and for factors with an infinity or NaN.
#[derive(Debug)]
pub(crate) struct SingularTask {
    pub kind: Factorisation,
    pub status: Slot<0>,
    /// Square, and dense by rows.
    pub factors: Slot<1>,
    pub batch: LoopNest<2>,
    /// The value of [`tolerance`] for this factorisation.
    pub tolerance: f64,
}

impl SingularTask {
    /// `factors` is tall or square, and dense by rows.
    #[inline]
    pub fn new(batch: &Batch, kind: Factorisation, factors: &Matrices, status: &Matrices) -> Self {
        let top = &factors.with_rows(0..factors.columns());
        Self {
            kind,
            status: Slot::of(status),
            factors: Slot::of(top),
            batch: loops_over(batch, [Some(status), Some(top)]),
            tolerance: tolerance(kind, factors.shape(), factors.element().real().size()),
        }
    }
}

/// The LU factorisation of an equilibrated square matrix, in a workspace.
#[derive(Clone, Copy)]
pub(crate) struct ScaledLu {
    pub lu: Matrices,
    pub pivots: Matrices,
    /// Two rows: the matrix's row exponents, and its column exponents.
    pub exponents: Matrices,
}

impl ScaledLu {
    /// The row exponents, as a column.
    pub fn row_exponents(&self) -> Matrices {
        self.exponents.with_rows(0..1).transposed()
    }

    /// The column exponents, as a column.
    pub fn column_exponents(&self) -> Matrices {
        self.exponents.with_rows(1..2).transposed()
    }
}

/// A [`SingularTask`] that also solves for `x` with the factors, and scales it back.
#[derive(Debug)]
pub(crate) struct SubstituteTask {
    pub status: Slot<0>,
    /// Square, and dense by rows.
    pub factors: Slot<1>,
    pub pivots: Slot<2>,
    /// Two rows: the matrix's row exponents, and its column exponents.
    pub exponents: Slot<3>,
    pub b: Slot<4>,
    pub x: Slot<5>,
    pub batch: LoopNest<6>,
    /// The value of [`tolerance`] for this factorisation.
    pub tolerance: f64,
}

impl SubstituteTask {
    pub fn new(
        batch: &Batch,
        ScaledLu { lu, pivots, exponents }: &ScaledLu,
        b: &Matrices,
        x: &Matrices,
        status: &Matrices,
    ) -> Self {
        Self {
            status: Slot::of(status),
            factors: Slot::of(lu),
            pivots: Slot::of(pivots),
            exponents: Slot::of(exponents),
            b: Slot::of(b),
            x: Slot::of(x),
            batch: loops_over(batch, [status, lu, pivots, exponents, b, x].map(Some)),
            tolerance: tolerance(Factorisation::Lu, lu.shape(), lu.element().real().size()),
        }
    }
}
