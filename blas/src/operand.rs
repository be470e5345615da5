//! The matrices that a routine reads.

use warpmath_device::{AsView, Element, View};

pub(crate) mod sealed {
    pub trait Operand<T> {
        const IS_ADJOINT: bool;

        fn matrices(&self) -> warpmath_device::View<'_, T>;
    }
}

/// A batch of matrices that a routine reads: any view, or an [`adjoint`]. Sealed.
pub trait Operand: sealed::Operand<Self::Elem> {
    /// The type of the entries.
    type Elem: Element;
}

impl<V: AsView + ?Sized> Operand for V {
    type Elem = V::Elem;
}

impl<V: AsView + ?Sized> sealed::Operand<V::Elem> for V {
    const IS_ADJOINT: bool = false;

    #[inline]
    fn matrices(&self) -> View<'_, V::Elem> {
        self.as_view()
    }
}

/// The conjugate transposes of a batch of matrices. See [`adjoint`].
#[derive(Clone, Debug)]
pub struct Adjoint<'a, T>(View<'a, T>);

/// The conjugate transpose of each matrix, as an operand. Nothing is copied.
pub fn adjoint<V: AsView + ?Sized>(matrix: &V) -> Adjoint<'_, V::Elem> {
    Adjoint(matrix.as_view().matrix_transpose())
}

impl<T: Element> Operand for Adjoint<'_, T> {
    type Elem = T;
}

impl<T: Element> sealed::Operand<T> for Adjoint<'_, T> {
    const IS_ADJOINT: bool = true;

    fn matrices(&self) -> View<'_, T> {
        self.0.clone()
    }
}
