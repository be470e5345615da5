use warpmath_device::{AsView, Element, View};

pub(crate) mod sealed {
    pub trait Operand<T> {
        fn matrices(&self) -> warpmath_device::View<'_, T>;
    }
}

/// A batch of matrices that a routine reads: any view. Sealed.
pub trait Operand: sealed::Operand<Self::Elem> {
    /// The type of the entries.
    type Elem: Element;
}

impl<V: AsView + ?Sized> Operand for V {
    type Elem = V::Elem;
}

impl<V: AsView + ?Sized> sealed::Operand<V::Elem> for V {
    #[inline]
    fn matrices(&self) -> View<'_, V::Elem> {
        self.as_view()
    }
}
