//! The task of the level-1 routines that change each entry by itself.

use warpmath_device::Complex64;
use warpmath_runtime::{Loop, LoopNest};

use super::Slot;
use crate::engine::batch::Motion;
use crate::engine::{Batch, Matrices, Matrix};

/// What becomes of each entry of `y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Update {
    /// `y = alpha`
    Fill,
    /// `y = x`
    Copy,
    /// `y = alpha y`
    Scale,
    /// `y = alpha x + y`
    Axpy,
    /// `x` and `y` change places.
    Swap,
    /// A Givens rotation with the sine `alpha`: `y = cosine y - conj(alpha) x`, and
    /// `x = cosine x + alpha y`.
    Rotate,
}

/// An [`Update`] of matrices of one shape. Their rows and columns are loops of the batch.
#[derive(Debug)]
pub(crate) struct UpdateTask {
    pub kind: Update,
    pub y: Slot<0>,
    /// Absent in `Fill` and `Scale`.
    pub x: Option<Slot<1>>,
    pub batch: LoopNest<2>,
    pub alpha: Complex64,
    /// Only `Rotate` has one other than 1.
    pub cosine: f64,
}

impl UpdateTask {
    #[inline]
    pub fn new(
        batch: &Batch,
        kind: Update,
        alpha: Complex64,
        x: Option<&Matrices>,
        y: &Matrices,
    ) -> Self {
        assert_eq!(x.is_none(), matches!(kind, Update::Fill | Update::Scale));
        let batch = batch.loops([Motion::of(y), Motion::of_optional(x)], 2, y.shape());
        Self { kind, y: Slot::of(y), x: x.map(Slot::of), batch, alpha, cosine: 1.0 }
    }

    /// The task for one vector, which is a column.
    ///
    /// # Safety
    /// The vectors must be valid as [`Matrices::new`] demands, and have one length. There must be
    /// an `x` just if the kind has one.
    #[inline(always)]
    pub unsafe fn lone(kind: Update, alpha: Complex64, x: Option<Matrix>, y: Matrix) -> Self {
        let strides = [y.strides().row, x.map_or(0, |x| x.strides().row)];
        let batch = LoopNest::of_one(Loop { len: y.rows(), strides });
        Self { kind, y: Slot(y), x: x.map(Slot), batch, alpha, cosine: 1.0 }
    }
}
