//! An input of a routine, with its element type as a value.

use warpmath_device::AsView;
use warpmath_runtime::RawView;

use crate::Operand;

/// An [`Operand`] without its type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a> {
    /// The view, which is already transposed if it is an adjoint.
    pub view: RawView<'a>,
    pub is_adjoint: bool,
}

impl<'a> Input<'a> {
    #[inline(always)]
    pub fn of<O: Operand + ?Sized>(operand: &'a O) -> Self {
        Self { view: *RawView::of(&operand.matrices()), is_adjoint: O::IS_ADJOINT }
    }

    /// The conjugates of vectors, which have no transpose.
    pub fn conjugate_of<V: AsView + ?Sized>(vectors: &'a V) -> Self {
        Self { is_adjoint: true, ..Self::of(vectors) }
    }

    /// A length, counted from the last axis. One that is missing is 0, and fails a later check.
    pub fn len_from_end(&self, axis: usize) -> usize {
        self.view.shape().iter().rev().nth(axis).copied().unwrap_or(0)
    }
}
