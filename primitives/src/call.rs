//! What every routine does with its arguments.

use warpmath_device::{Device, Element, Result};
use warpmath_runtime::cuda::Parameters;
use warpmath_runtime::{
    Backend, ElementType, LoopNest, Purpose, RawArray, RawView, RawViewMut, ensure, resolve_axes,
};

/// One call of a public routine.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub routine: &'static str,
    pub backend: Backend<'a>,
}

impl<'a> Call<'a> {
    pub fn new(routine: &'static str, dev: &'a impl Device) -> Self {
        Self { routine, backend: Backend::of(dev) }
    }

    pub fn reads(self, name: &str, view: &RawView) -> Result<()> {
        self.backend.acquire_read(self.routine, name, view)
    }

    /// Acquires an output, which must have the `expected` shape.
    pub fn writes(self, name: &str, view: &RawViewMut, expected: &[usize]) -> Result<()> {
        self.backend.acquire_write(self.routine, name, view)?;
        self.check_shape(name, view.view(), expected)
    }

    pub fn check_shape(self, name: &str, view: &RawView, expected: &[usize]) -> Result<()> {
        let (routine, shape) = (self.routine, view.shape());
        ensure!(
            shape == expected,
            Shape,
            "{routine}: `{name}` has shape {shape:?}; expected {expected:?}"
        );
        Ok(())
    }

    /// The length of a view that must have one axis.
    pub fn vector_len(self, name: &str, view: &RawView) -> Result<usize> {
        let (routine, shape) = (self.routine, view.shape());
        ensure!(
            shape.len() == 1,
            Shape,
            "{routine}: `{name}` has shape {shape:?}; expected one axis"
        );
        Ok(shape[0])
    }

    pub fn axis(self, axis: isize, of: &RawView) -> Result<usize> {
        Ok(resolve_axes(self.routine, "axis", &[axis], of.shape())?[0])
    }

    pub fn workspace(self, element: ElementType, shape: &[usize]) -> Result<RawArray> {
        RawArray::new(self.routine, self.backend, element, shape, Purpose::Workspace)
    }

    pub fn zeros(self, element: ElementType, shape: &[usize]) -> Result<RawArray> {
        RawArray::new(self.routine, self.backend, element, shape, Purpose::Zeros)
    }

    /// Gives every element of `to` a `value` of its type.
    pub fn fill<T: Element>(self, to: &mut RawViewMut, value: T) -> Result<()> {
        self.backend.copy(self.routine, &RawView::of_slice(&[value]).reshape(&[])?, to)
    }
}

/// What a GPU's kernel needs to know of a [`LoopNest`] when it is compiled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Nesting {
    depth: usize,
    index_bits: u32,
}

impl Nesting {
    #[cfg(test)]
    pub const EXAMPLE: Self = Self { depth: 2, index_bits: 32 };

    pub fn of<const N: usize>(nest: &LoopNest<N>) -> Self {
        Self::counting(nest, nest.count())
    }

    /// The nesting for a kernel whose `Index` counts to `count`.
    pub fn counting<const N: usize>(nest: &LoopNest<N>, count: usize) -> Self {
        Self { depth: nest.depth(), index_bits: Parameters::index_bits(count) }
    }

    /// Declares `DEPTH` and `Index`.
    pub fn parameters(self) -> Parameters {
        Parameters::new().int("DEPTH", self.depth).index(self.index_bits)
    }
}

/// Evaluates `$body` with `$alias` as the unsigned integer of `$size` bytes, or for 16 a pair of them.
/// A `real` type has at most 8.
macro_rules! for_size {
    (real $size:expr, $alias:ident => $body:expr) => {
        for_size!(@among [1 u8, 2 u16, 4 u32, 8 u64], $size, $alias => $body)
    };
    (any $size:expr, $alias:ident => $body:expr) => {
        for_size!(@among [1 u8, 2 u16, 4 u32, 8 u64, 16 [u64; 2]], $size, $alias => $body)
    };
    (@among [$($bytes:literal $bits:ty),*], $size:expr, $alias:ident => $body:expr) => {
        match $size {
            $($bytes => {
                type $alias = $bits;
                $body
            })*
            other => unreachable!("no such element has {other} bytes"),
        }
    };
}
pub(crate) use for_size;
