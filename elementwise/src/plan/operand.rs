//! The arrays and counters of a pass, and what it stores to them.

use warpmath_runtime::{ElementType, MAX_RANK, RawView, RawViewMut};

/// Something that has an offset at each point of a pass.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub memory: Memory<'a>,
    /// The stride along each axis of the iteration space, in elements.
    pub strides: [isize; MAX_RANK],
    /// The stride from one chunk of a fold to the next.
    pub chunk_stride: isize,
}

#[derive(Clone, Copy)]
pub(crate) enum Memory<'a> {
    Input(&'a RawView<'a>),
    /// A lookup table. It has one axis of its own, and at least one entry if the program reads it.
    Table(&'a RawView<'a>),
    Output(&'a RawViewMut<'a>),
    /// No memory: the operand is a counter, whose offset is its value.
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
    /// `strides` are pairs of an axis and its stride. The other axes get a stride of zero.
    pub fn new(memory: Memory<'a>, strides: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let mut operand = Self { memory, strides: [0; MAX_RANK], chunk_stride: 0 };
        strides.into_iter().for_each(|(axis, stride)| operand.strides[axis] = stride);
        operand
    }

    /// A counter whose offset counts through `axes` of `shape`, the last one fastest.
    pub fn counting(shape: &[usize], axes: &[usize]) -> Self {
        let strides = axes.iter().rev().scan(1, |stride, &axis| {
            Some((axis, std::mem::replace(stride, *stride * shape[axis].max(1) as isize)))
        });
        Self::new(Memory::None, strides)
    }

    pub fn view(&self) -> Option<&'a RawView<'a>> {
        match self.memory {
            Memory::Input(view) | Memory::Table(view) => Some(view),
            Memory::Output(view) => Some(view.view()),
            Memory::None => None,
        }
    }

    /// The number of distinct elements that the operand has within `shape`.
    pub fn distinct(&self, shape: &[usize]) -> usize {
        shape
            .iter()
            .zip(self.strides)
            .filter(|(_, stride)| *stride != 0)
            .map(|(len, _)| len)
            .product()
    }

    /// The last index and the stride, if the operand is a table that has entries.
    pub fn table(&self) -> Option<(usize, isize)> {
        let Memory::Table(view) = self.memory else { return None };
        Some((view.shape()[0].checked_sub(1)?, view.layout().strides()[0]))
    }
}
