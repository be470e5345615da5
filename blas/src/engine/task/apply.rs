//! The tasks that apply a permutation, or a triangular, symmetric or unitary matrix, to columns.

use warpmath_device::Complex64;
use warpmath_runtime::LoopNest;

use super::{Slot, loops_over};
use crate::engine::{Batch, Batched, Matrices};
use crate::{Diagonal, Triangle};

/// What the diagonal of a triangular matrix stands for: BLAS's `diag`, with one more choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Diag {
    Stored,
    Unit,
    /// The reciprocals of what is stored. Only a solve takes it.
    Inverted,
}

/// How a square matrix is read as a triangular one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Triangular {
    pub triangle: Triangle,
    pub diag: Diag,
}

impl Triangular {
    pub const UNIT_LOWER: Self = Self { triangle: Triangle::Lower, diag: Diag::Unit };
    pub const LOWER: Self = Self { triangle: Triangle::Lower, diag: Diag::Stored };
    pub const UPPER: Self = Self { triangle: Triangle::Upper, diag: Diag::Stored };

    pub fn new(triangle: Triangle, diagonal: Diagonal) -> Self {
        Self { triangle, diag: if diagonal == Diagonal::Unit { Diag::Unit } else { Diag::Stored } }
    }

    pub fn transposed(self) -> Self {
        Self { triangle: self.triangle.transposed(), ..self }
    }
}

/// One thing that a matrix `a` does to a column, named after the BLAS or LAPACK routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// Exchanges rows as the pivots say. If one is out of range, every entry becomes NaN.
    Laswp { backwards: bool },
    /// Solves with a triangle of `a`.
    Trsm(Triangular),
    /// Solves with the adjoint of the lower triangle of `a`.
    TrsmAdjoint,
    /// Multiplies by a triangle of `a`.
    Trmm(Triangular),
    /// Multiplies by the symmetric or Hermitian matrix whose lower triangle is that of `a`.
    Symm { hermitian: bool },
    /// Multiplies by the `Q` of the QR factorisation in `a`, or by its adjoint.
    Ormqr { adjoint: bool },
}

/// The matrix that [`Step`]s apply, with what its factorisation left beside it.
#[derive(Clone, Copy)]
pub(crate) struct ApplyOperands {
    pub a: Matrices,
    /// Present for [`Step::Laswp`].
    pub pivots: Option<Matrices>,
    /// Present for [`Step::Ormqr`].
    pub tau: Option<Matrices>,
}

impl ApplyOperands {
    /// A matrix with neither pivots nor `tau`.
    #[inline]
    pub fn plain(a: Matrices) -> Self {
        Self { a, pivots: None, tau: None }
    }
}

impl Batched for ApplyOperands {
    fn map_matrices(self, change: &impl Fn(Matrices) -> Matrices) -> Self {
        Self { a: change(self.a), pivots: self.pivots.map(change), tau: self.tau.map(change) }
    }
}

/// Takes each column of `from` through `steps`, which gives `x`, and sets `to = alpha x + beta to`.
#[derive(Debug)]
pub(crate) struct ApplyTask<'a> {
    pub steps: &'a [Step],
    pub to: Slot<0>,
    pub a: Slot<1>,
    /// Present for [`Step::Laswp`].
    pub pivots: Option<Slot<2>>,
    /// Present for [`Step::Ormqr`].
    pub tau: Option<Slot<2>>,
    /// It is `to` itself if the task works in place.
    pub from: Slot<3>,
    pub batch: LoopNest<4>,
    pub alpha: Complex64,
    /// If it is 0, `to` is not read.
    pub beta: Complex64,
}

impl<'a> ApplyTask<'a> {
    #[inline]
    pub fn new(
        batch: &Batch,
        steps: &'a [Step],
        [alpha, beta]: [Complex64; 2],
        ApplyOperands { a, pivots, tau }: &ApplyOperands,
        from: &Matrices,
        to: &Matrices,
    ) -> Self {
        let (pivots, tau) = (pivots.as_ref(), tau.as_ref());
        Self {
            steps,
            to: Slot::of(to),
            a: Slot::of(a),
            pivots: pivots.map(Slot::of),
            tau: tau.map(Slot::of),
            from: Slot::of(from),
            batch: loops_over(batch, [Some(to), Some(a), pivots.xor(tau), Some(from)]),
            alpha,
            beta,
        }
    }
}

/// [`Step::Laswp`] for any number of rows.
#[derive(Debug)]
pub(crate) struct SwapTask {
    pub b: Slot<0>,
    pub pivots: Slot<1>,
    /// The number that the pivots give to the first row of `b`.
    pub first_row: usize,
    /// True to undo the exchanges, from the last to the first.
    pub backwards: bool,
    pub batch: LoopNest<2>,
}

impl SwapTask {
    #[inline]
    pub fn new(
        batch: &Batch,
        backwards: bool,
        first_row: usize,
        b: &Matrices,
        pivots: &Matrices,
    ) -> Self {
        let batch = loops_over(batch, [Some(b), Some(pivots)]);
        Self { b: Slot::of(b), pivots: Slot::of(pivots), first_row, backwards, batch }
    }
}
