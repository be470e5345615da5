//! The tasks of the unblocked factorisations, and of the fused solve of small systems.

use warpmath_runtime::{Loop, LoopNest};

use super::{Slot, loops_over};
use crate::engine::{Batch, Matrices, Matrix, Strides};
use crate::plan::singular::term_tolerance;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Factorisation {
    /// `P L U`, with partial pivoting.
    Lu,
    /// `L Lᴴ`, in the lower triangle.
    Cholesky,
    /// `Q R`, by Householder reflections.
    Qr,
}

/// Factorises a panel in place.
#[derive(Debug)]
pub(crate) struct FactorTask {
    pub kind: Factorisation,
    pub a: Slot<0>,
    /// The output of LU.
    pub pivots: Option<Slot<1>>,
    /// The output of QR.
    pub tau: Option<Slot<1>>,
    /// The output of LU and Cholesky. Unless `first_row` is 0, only a status of 0 is replaced.
    pub status: Option<Slot<2>>,
    /// The row and column at which the panel starts in the matrix that pivots and status refer to.
    pub first_row: usize,
    pub batch: LoopNest<3>,
}

impl FactorTask {
    #[inline]
    pub fn lu(
        batch: &Batch,
        first_row: usize,
        a: &Matrices,
        pivots: &Matrices,
        status: &Matrices,
    ) -> Self {
        Self {
            kind: Factorisation::Lu,
            a: Slot::of(a),
            pivots: Some(Slot::of(pivots)),
            tau: None,
            status: Some(Slot::of(status)),
            first_row,
            batch: loops_over(batch, [Some(a), Some(pivots), Some(status)]),
        }
    }

    /// The task of one whole matrix.
    ///
    /// # Safety
    /// The matrices must be valid as [`Matrices::new`] demands, with a pivot for each step.
    #[inline(always)]
    pub unsafe fn lone_lu(a: Matrix, pivots: Matrix, status: Matrix) -> Self {
        Self {
            kind: Factorisation::Lu,
            a: Slot(a),
            pivots: Some(Slot(pivots)),
            tau: None,
            status: Some(Slot(status)),
            first_row: 0,
            batch: LoopNest::of_one(Loop::ONCE),
        }
    }

    #[inline]
    pub fn cholesky(batch: &Batch, first_row: usize, a: &Matrices, status: &Matrices) -> Self {
        Self {
            kind: Factorisation::Cholesky,
            a: Slot::of(a),
            pivots: None,
            tau: None,
            status: Some(Slot::of(status)),
            first_row,
            batch: loops_over(batch, [Some(a), None, Some(status)]),
        }
    }

    #[inline]
    pub fn qr(batch: &Batch, a: &Matrices, tau: &Matrices) -> Self {
        Self {
            kind: Factorisation::Qr,
            a: Slot::of(a),
            pivots: None,
            tau: Some(Slot::of(tau)),
            status: None,
            first_row: 0,
            batch: loops_over(batch, [Some(a), Some(tau), None]),
        }
    }
}

/// `P A Q = L U` in place, with complete pivoting, for a tall or square `a`.
///
/// A matrix is singular if the largest entry of a trailing matrix is no larger than the rounding
/// error of the largest term that has gone into any of its entries. An entry whose multiplier
/// underflows is lost, and counts as so large a term that it must be negligible beside every pivot.
///
/// If it `truncates`, an entry that is within its own rounding error is never a pivot, so the pivots
/// beyond the rank are zeros. They are then stored as ones.
#[derive(Debug)]
pub(crate) struct CompletePivotingTask {
    /// A dense row-major matrix, as all the operands are.
    pub a: Slot<0>,
    /// For each step, the row and the column that it exchanged with its own.
    pub pivots: Slot<1>,
    /// A workspace like `a`, for the size of the largest term of each entry. If it `truncates`, its top
    /// square ends as the identity, with zeros for the pivots beyond the rank.
    pub terms: Slot<2>,
    /// If it is 0, it becomes [`SWAMPED`](Self::SWAMPED) for a singular matrix. If it `truncates`, it
    /// becomes the rank.
    pub status: Slot<3>,
    pub truncates: bool,
    /// The rounding error of a term, as a fraction of it.
    pub tolerance: f64,
    pub batch: LoopNest<4>,
}

impl CompletePivotingTask {
    pub const SWAMPED: u32 = 2;

    pub fn new(
        batch: &Batch,
        a: &Matrices,
        pivots: &Matrices,
        terms: &Matrices,
        status: &Matrices,
    ) -> Self {
        let is_dense = |all: &Matrices| all.strides() == Strides::row_major(all.columns());
        assert!([a, pivots, terms].into_iter().all(is_dense) && a.rows() >= a.columns());
        assert!(terms.bytes() == a.bytes() && pivots.shape() == [a.columns(), 2]);
        Self {
            a: Slot::of(a),
            pivots: Slot::of(pivots),
            terms: Slot::of(terms),
            status: Slot::of(status),
            truncates: false,
            tolerance: term_tolerance(a.element().real().size()),
            batch: loops_over(batch, [Some(a), Some(pivots), Some(terms), Some(status)]),
        }
    }
}

/// `x = a⁻¹ b` for square systems that are not empty, with a `status` of 1 for a singular `a`.
#[derive(Debug)]
pub(crate) struct SolveTask {
    pub x: Slot<0>,
    pub a: Slot<1>,
    /// If it is absent, it is the identity, and `x` becomes the inverse.
    pub b: Option<Slot<2>>,
    pub status: Slot<3>,
    pub batch: LoopNest<4>,
}

impl SolveTask {
    #[inline]
    pub fn new(
        batch: &Batch,
        a: &Matrices,
        b: Option<&Matrices>,
        x: &Matrices,
        status: &Matrices,
    ) -> Self {
        Self {
            x: Slot::of(x),
            a: Slot::of(a),
            b: b.map(Slot::of),
            status: Slot::of(status),
            batch: loops_over(batch, [Some(x), Some(a), b, Some(status)]),
        }
    }
}
