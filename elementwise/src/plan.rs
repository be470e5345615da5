//! A pass over memory as plain data, for either backend.

mod folds;
mod monoid;
mod overflow;
mod space;

use warpmath_device::Result;
use warpmath_runtime::{Backend, ElementType, MAX_RANK, RawView, RawViewMut};

use crate::program::Program;
use crate::{cpu, cuda};
pub(crate) use folds::{Cut, Fold, Goal};
pub(crate) use monoid::{Join, Monoid};
pub(crate) use overflow::{Check, Overflow};
pub(crate) use space::Space;

/// Every offset that it reaches lies within its operand's view, which the backend has admitted.
#[derive(Clone)]
pub(crate) struct Pass<'a> {
    pub routine: &'static str,
    pub backend: Backend<'a>,
    pub program: &'a Program,
    pub scalars: &'a [u64],
    pub operands: Vec<Operand<'a>>,
    pub stores: Vec<Store>,
    pub space: Space,
}

#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub memory: Memory<'a>,
    /// Along each axis of the space.
    pub strides: [isize; MAX_RANK],
    /// From one chunk of a fold to the next.
    pub chunk_stride: isize,
}

#[derive(Clone, Copy)]
pub(crate) enum Memory<'a> {
    Input(&'a RawView<'a>),
    /// It has one axis of its own, and at least one entry if the program looks any up.
    Table(&'a RawView<'a>),
    Output(&'a RawViewMut<'a>),
    None,
}

/// Writes a word of the results, and the next too if `element` is complex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Store {
    pub operand: usize,
    pub element: ElementType,
    pub word: usize,
}

impl<'a> Operand<'a> {
    /// It stays where it is along the axes that get no stride.
    pub fn new(memory: Memory<'a>, strides: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let mut operand = Self { memory, strides: [0; MAX_RANK], chunk_stride: 0 };
        strides.into_iter().for_each(|(axis, stride)| operand.strides[axis] = stride);
        operand
    }

    /// Its offset counts through `axes` of `shape`, the last one fastest.
    pub fn counting(shape: &[usize], axes: &[usize]) -> Self {
        let strides = axes.iter().rev().scan(1, |stride, &axis| {
            Some((axis, std::mem::replace(stride, *stride * shape[axis].max(1) as isize)))
        });
        Self::new(Memory::None, strides)
    }

    pub fn view(&self) -> Option<&'a RawView<'a>> {
        match self.memory {
            Memory::Input(view) | Memory::Table(view) => Some(view),
            Memory::Output(view) => Some(view),
            Memory::None => None,
        }
    }

    /// How many elements it has within `shape`, without repeats.
    pub fn distinct(&self, shape: &[usize]) -> usize {
        shape
            .iter()
            .zip(self.strides)
            .filter(|(_, stride)| *stride != 0)
            .map(|(len, _)| len)
            .product()
    }

    /// The last place and the stride of a table that has entries.
    pub fn table(&self) -> Option<(usize, isize)> {
        let Memory::Table(view) = self.memory else { return None };
        Some((view.shape()[0].checked_sub(1)?, view.layout().strides()[0]))
    }
}

impl Pass<'_> {
    /// Stores the results for every point of the space, all of whose axes are swept.
    pub fn map(&self) -> Result<()> {
        match self.backend {
            _ if self.space.len() == 0 => Ok(()),
            Backend::Cpu(pool) => cpu::map(pool, self),
            Backend::Cuda(stream) => cuda::map(stream, self),
        }
    }
}
