//! Strided matrices in a device's memory, and their parts.

use std::ops::Range;

use warpmath_runtime::{ElementType, MAX_RANK};
use warpmath_simt::Global;

/// The distances between the rows and between the columns of a matrix, in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Strides {
    pub row: isize,
    pub column: isize,
}

impl Strides {
    #[inline(always)]
    pub fn row_major(columns: usize) -> Self {
        Self { row: columns as isize, column: 1 }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { row: self.column, column: self.row }
    }

    /// Whether it is the columns that run along memory.
    #[inline(always)]
    pub fn by_columns(self) -> bool {
        self.row.unsigned_abs() < self.column.unsigned_abs()
    }
}

/// A matrix for each index of a [`Batch`](super::Batch). A vector is a matrix of one column.
///
/// They are made only from a call's arguments and its workspace, and every method keeps within
/// them. So a kernel may read them, and write those that come from an output or the workspace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrices<Steps = [isize; MAX_RANK]> {
    pub origin: Global<u8>,
    pub element: ElementType,
    pub shape: [usize; 2],
    pub strides: Strides,
    /// Whether the entries stand for their conjugates. Only complex inputs do.
    pub conjugate: bool,
    /// The distance to the next matrix along each axis of the batch.
    pub steps: Steps,
}

/// One matrix.
pub(crate) type Matrix = Matrices<()>;

impl<Steps: Copy> Matrices<Steps> {
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    #[inline(always)]
    pub fn entries(&self) -> usize {
        self.rows() * self.columns()
    }

    pub fn bytes(&self) -> usize {
        self.entries().saturating_mul(self.element.size())
    }

    /// The reals of an entry.
    #[inline(always)]
    pub fn parts(&self) -> usize {
        if self.element == self.element.real() { 1 } else { 2 }
    }

    /// The first one. An axis of length 1 is never stepped along, so it gets the stride of a
    /// row-major matrix.
    #[inline(always)]
    pub fn first(&self) -> Matrix {
        let Self { origin, element, shape: shape @ [rows, columns], conjugate, .. } = *self;
        let strides = Strides {
            row: if rows > 1 { self.strides.row } else { columns as isize },
            column: if columns > 1 { self.strides.column } else { 1 },
        };
        Matrix { origin, element, shape, strides, conjugate, steps: () }
    }

    /// Those that start `elements` further on.
    #[inline(always)]
    pub fn moved(self, elements: isize) -> Self {
        let origin = self.origin.offset(elements.wrapping_mul(self.element.size() as isize));
        Self { origin: Global::new(origin), ..self }
    }

    /// The address of an entry of the first matrix, whose type is `E`.
    #[inline(always)]
    pub fn entry<E>(&self, row: usize, column: usize) -> *mut E {
        let offset = row as isize * self.strides.row + column as isize * self.strides.column;
        self.origin.add(0).cast::<E>().wrapping_offset(offset)
    }

    #[inline(always)]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows() && columns.end <= self.columns());
        let offset = (self.strides.row.wrapping_mul(rows.start as isize))
            .wrapping_add(self.strides.column.wrapping_mul(columns.start as isize));
        Self { shape: [rows.len(), columns.len()], ..self.moved(offset) }
    }

    pub fn with_rows(self, rows: Range<usize>) -> Self {
        self.part(rows, 0..self.columns())
    }

    pub fn with_columns(self, columns: Range<usize>) -> Self {
        self.part(0..self.rows(), columns)
    }

    pub fn split_rows(self, at: usize) -> [Self; 2] {
        [self.with_rows(0..at), self.with_rows(at..self.rows())]
    }

    pub fn split_columns(self, at: usize) -> [Self; 2] {
        [self.with_columns(0..at), self.with_columns(at..self.columns())]
    }

    /// Cuts both ways at `at`: the top two parts, and the bottom two.
    pub fn quarters(self, at: usize) -> [[Self; 2]; 2] {
        self.split_rows(at).map(|half| half.split_columns(at))
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { shape: [self.columns(), self.rows()], strides: self.strides.transposed(), ..self }
    }

    pub fn conjugated(self) -> Self {
        Self { conjugate: !self.conjugate && self.parts() == 2, ..self }
    }

    pub fn adjoint(self) -> Self {
        self.transposed().conjugated()
    }

    /// As a column.
    pub fn diagonal(self) -> Self {
        let row = self.strides.row.wrapping_add(self.strides.column);
        let shape = [self.rows().min(self.columns()), 1];
        Self { shape, strides: Strides { row, column: 1 }, ..self }
    }

    /// A single row, `count` times.
    pub fn repeated(self, count: usize) -> Self {
        assert_eq!(self.rows(), 1);
        Self { shape: [count, self.columns()], strides: Strides { row: 0, ..self.strides }, ..self }
    }
}

impl Matrices {
    /// Lets the batch's `axis` go on by `step`. The caller must keep that within the original.
    pub fn stepping(mut self, axis: usize, step: isize) -> Self {
        self.steps[axis] = step;
        self
    }
}
