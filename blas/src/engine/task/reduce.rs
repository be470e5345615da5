//! The task of the routines that make one number of each row of a matrix.

use warpmath_device::Complex64;
use warpmath_runtime::{Loop, LoopNest, MAX_RANK};

use super::{Slot, Symmetry};
use crate::Triangle;
use crate::engine::batch::Motion;
use crate::engine::{Batch, Matrices, Matrix, Strides};

/// What a row of `a` is reduced to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    /// `alpha Σ a x + beta out`
    Dot,
    /// `alpha Σ a + beta out`, which adds up the partial products of a split `k`.
    Sum,
    /// Like `Sum`, but the result is made real on the diagonal of a Hermitian matrix.
    HermitianSum,
    /// The Euclidean norm.
    Nrm2,
    /// `Σ |re| + |im|`
    Asum,
    /// The index of the first NaN, or else of the first largest `|re| + |im|`.
    Iamax,
    /// One more than the index of the first zero, or else 0.
    FirstZero,
    /// The determinant, where the row is the diagonal of an LU factorisation.
    Determinant,
    /// The determinant over its absolute value, or 0.
    DeterminantSign,
    /// The natural logarithm of the determinant's absolute value.
    DeterminantLog,
}

/// An integer that the loops of a task's batch count up, as their offset number `I`. It starts at
/// 0, and addresses no memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counter<const I: usize>(());

impl<const I: usize> Counter<I> {
    /// The value in the iteration of the batch that has these `offsets`.
    #[inline(always)]
    pub fn at<const N: usize>(&self, offsets: [isize; N]) -> isize {
        offsets[I]
    }
}

/// A [`Reduction`] of each row of `a` to an entry of the column `out`. The rows are a loop of the
/// batch. Operands that no kind has together share a slot.
#[derive(Debug)]
pub(crate) struct ReduceTask {
    pub kind: Reduction,
    pub out: Slot<0>,
    pub a: Slot<1>,
    /// The other row of a `Dot`.
    pub x: Option<Slot<2>>,
    /// The pivots of a determinant's factorisation, as a row.
    pub pivots: Option<Slot<2>>,
    /// If a determinant's matrix was equilibrated, two rows: its row and its column exponents.
    pub exponents: Option<Slot<3>>,
    /// If a sum writes one triangle, the diagonal that `out` lies on: 0 is the main one, positive
    /// ones are inside the triangle, and negative ones are left alone.
    pub diagonal: Option<Counter<3>>,
    pub batch: LoopNest<4>,
    pub alpha: Complex64,
    /// If it is 0, `out` is not read.
    pub beta: Complex64,
}

impl ReduceTask {
    /// `more` is how the last two slots move. The caller names what is in them.
    #[inline(always)]
    fn with_loops(
        batch: &Batch,
        kind: Reduction,
        a: &Matrices,
        out: &Matrices,
        more: [Motion; 2],
    ) -> Self {
        Self {
            kind,
            out: Slot::of(out),
            a: Slot::of(a),
            x: None,
            pivots: None,
            exponents: None,
            diagonal: None,
            batch: batch.loops([Motion::of(out), Motion::of(a), more[0], more[1]], 1, out.shape()),
            alpha: Complex64::ONE,
            beta: Complex64::ZERO,
        }
    }

    /// A reduction of `a` alone, or with `x` a `Dot`.
    #[inline]
    pub fn new(
        batch: &Batch,
        kind: Reduction,
        a: &Matrices,
        x: Option<&Matrices>,
        out: &Matrices,
    ) -> Self {
        assert_eq!(x.is_some(), kind == Reduction::Dot);
        let more = [x, None].map(Motion::of_optional);
        Self { x: x.map(Slot::of), ..Self::with_loops(batch, kind, a, out, more) }
    }

    /// `y = alpha a x + beta y` for one matrix, where `x` and `y` are columns.
    ///
    /// # Safety
    /// The matrices must be valid as [`Matrices::new`] demands, and have the shapes of a product.
    #[inline(always)]
    pub unsafe fn lone_gemv(
        [alpha, beta]: [Complex64; 2],
        a: Matrix,
        x: Matrix,
        y: Matrix,
    ) -> Self {
        let rows = Loop { len: a.rows(), strides: [y.strides().row, a.strides().row, 0, 0] };
        Self {
            kind: Reduction::Dot,
            out: Slot(y),
            a: Slot(a),
            x: Some(Slot(x.transposed())),
            pivots: None,
            exponents: None,
            diagonal: None,
            batch: LoopNest::of_one(rows),
            alpha,
            beta,
        }
    }

    /// `kind` is one of the three reductions for determinants.
    pub fn determinant(
        batch: &Batch,
        kind: Reduction,
        lu: &Matrices,
        pivots: &Matrices,
        exponents: Option<&Matrices>,
        out: &Matrices,
    ) -> Self {
        let (diagonal, pivots) = (&lu.diagonal().transposed(), &pivots.transposed());
        let more = [Some(pivots), exponents].map(Motion::of_optional);
        Self {
            pivots: Some(Slot::of(pivots)),
            exponents: exponents.map(Slot::of),
            ..Self::with_loops(batch, kind, diagonal, out, more)
        }
    }

    /// Sums `terms` into a matrix. Its rows are the last axis of `batch`, and `out` is one of them.
    pub fn sum(batch: &Batch, terms: &Matrices, out: &Matrices, mask: Option<Symmetry>) -> Self {
        // The diagonal is `row - column` in a lower triangle, and `column - row` in an upper one.
        let per_row = mask.map_or(0, |mask| if mask.triangle == Triangle::Lower { 1 } else { -1 });
        let mut steps = [0; MAX_RANK];
        steps[batch.rank() - 1] = per_row;
        let counting = Motion { steps: &steps, strides: Strides { row: -per_row, column: 0 } };
        let is_hermitian = mask.is_some_and(|mask| mask.hermitian);
        let kind = if is_hermitian { Reduction::HermitianSum } else { Reduction::Sum };
        Self {
            diagonal: mask.map(|_| Counter(())),
            ..Self::with_loops(batch, kind, terms, out, [Motion::of_optional(None), counting])
        }
    }
}
