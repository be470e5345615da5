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

    /// True if the entries of a column lie closer together than those of a row.
    #[inline(always)]
    pub fn by_columns(self) -> bool {
        self.row.unsigned_abs() < self.column.unsigned_abs()
    }
}

/// A matrix for each index of a [`Batch`](super::Batch). A vector is a matrix of one column.
///
/// They lie inside a call's arguments or its workspace: [`new`](Self::new) demands it, and every
/// safe method keeps it so. That is why an [`Engine`](super::Engine)'s methods are safe.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrices<Steps = [isize; MAX_RANK]> {
    origin: Global<u8>,
    element: ElementType,
    shape: [usize; 2],
    strides: Strides,
    is_conjugate: bool,
    /// The distance to the next matrix along each axis of the batch, in elements.
    steps: Steps,
}

/// One matrix, as a kernel sees it. It is only an address and a layout: no task can be made of it.
pub(crate) type Matrix = Matrices<()>;

/// Evenly spaced matrices, as a kernel sees them. Like a [`Matrix`], it only describes addresses.
pub(crate) type StridedBatch = Matrices<isize>;

impl<Steps: Copy> Matrices<Steps> {
    /// # Safety
    /// For each index of the batch that they are used with, every entry must be an `element` on the
    /// engine's device, and stay one for as long as they are used. Those that become the output of
    /// a task must be writable, and overlap neither each other nor any other operand.
    #[inline(always)]
    pub unsafe fn new(
        origin: Global<u8>,
        element: ElementType,
        shape: [usize; 2],
        strides: Strides,
        steps: Steps,
    ) -> Self {
        Self { origin, element, shape, strides, is_conjugate: false, steps }
    }

    /// The address of the first entry of the first matrix.
    #[inline(always)]
    pub fn start(&self) -> *mut u8 {
        self.origin.add(0)
    }

    #[inline(always)]
    pub fn element(&self) -> ElementType {
        self.element
    }

    #[inline(always)]
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    #[inline(always)]
    pub fn strides(&self) -> Strides {
        self.strides
    }

    /// True if the entries stand for their conjugates. Only complex inputs do.
    #[inline(always)]
    pub fn is_conjugate(&self) -> bool {
        self.is_conjugate
    }

    /// -1 if the entries stand for their conjugates, and else 1.
    #[inline(always)]
    pub fn imaginary_sign(&self) -> f64 {
        if self.is_conjugate { -1.0 } else { 1.0 }
    }

    #[inline(always)]
    pub fn steps(&self) -> &Steps {
        &self.steps
    }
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

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.entries().saturating_mul(self.element.size())
    }

    /// The real numbers in an entry: 2 if it is complex, and else 1.
    #[inline(always)]
    pub fn parts(&self) -> usize {
        if self.element == self.element.real() { 1 } else { 2 }
    }

    /// The first matrix. An axis of length 1 is never stepped along, so it gets the stride of a
    /// row-major matrix.
    #[inline(always)]
    pub fn first(&self) -> Matrix {
        let Self { origin, element, shape: shape @ [rows, columns], is_conjugate, .. } = *self;
        let strides = Strides {
            row: if rows > 1 { self.strides.row } else { columns as isize },
            column: if columns > 1 { self.strides.column } else { 1 },
        };
        Matrix { origin, element, shape, strides, is_conjugate, steps: () }
    }

    /// Matrices of this layout that start `elements` further on.
    #[inline(always)]
    fn shifted(self, elements: isize) -> Self {
        let origin = self.origin.offset(elements.wrapping_mul(self.element.size() as isize));
        Self { origin: Global::new(origin), ..self }
    }

    /// Another layout from the same start.
    ///
    /// # Safety
    /// Its entries must lie in the same argument or workspace, as [`new`](Self::new) demands.
    #[inline(always)]
    pub unsafe fn with_layout(self, shape: [usize; 2], strides: Strides) -> Self {
        Self { shape, strides, ..self }
    }

    /// The address of an entry of the first matrix, whose type is `E`.
    #[inline(always)]
    pub fn entry<E>(&self, row: usize, column: usize) -> *mut E {
        let offset = row as isize * self.strides.row + column as isize * self.strides.column;
        self.origin.add(0).cast::<E>().wrapping_offset(offset)
    }

    /// A submatrix. Panics if it does not lie inside.
    #[inline(always)]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows() && columns.end <= self.columns());
        let offset = (self.strides.row.wrapping_mul(rows.start as isize))
            .wrapping_add(self.strides.column.wrapping_mul(columns.start as isize));
        Self { shape: [rows.len(), columns.len()], ..self.shifted(offset) }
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

    /// The matrices or their transposes, whichever have their rows along memory.
    pub fn by_rows(self) -> Self {
        if self.strides.by_columns() { self.transposed() } else { self }
    }

    /// A view of each matrix with its rows in reverse order.
    pub fn reversed_rows(self) -> Self {
        let last = self.shifted(self.rows().saturating_sub(1) as isize * self.strides.row);
        Self { strides: Strides { row: -self.strides.row, ..self.strides }, ..last }
    }

    pub fn conjugated(self) -> Self {
        Self { is_conjugate: !self.is_conjugate && self.parts() == 2, ..self }
    }

    pub fn adjoint(self) -> Self {
        self.transposed().conjugated()
    }

    /// The main diagonal, as a column.
    pub fn diagonal(self) -> Self {
        let row = self.strides.row.wrapping_add(self.strides.column);
        let shape = [self.rows().min(self.columns()), 1];
        Self { shape, strides: Strides { row, column: 1 }, ..self }
    }

    /// A matrix of one row, broadcast to `count` rows.
    pub fn repeated(self, count: usize) -> Self {
        assert_eq!(self.rows(), 1);
        Self { shape: [count, self.columns()], strides: Strides { row: 0, ..self.strides }, ..self }
    }
}

impl Matrix {
    /// The matrix that starts `elements` further on.
    #[inline(always)]
    pub fn moved(self, elements: isize) -> Self {
        self.shifted(elements)
    }

    /// Like [`moved`](Self::moved), for a caller that knows the size of an entry at compile time.
    #[inline(always)]
    pub fn moved_by_bytes(self, bytes: isize) -> Self {
        Self { origin: Global::new(self.origin.offset(bytes)), ..self }
    }

    /// This matrix, and one more after every `step` elements.
    #[inline(always)]
    pub fn every(self, step: isize) -> StridedBatch {
        let Self { origin, element, shape, strides, is_conjugate, .. } = self;
        Matrices { origin, element, shape, strides, is_conjugate, steps: step }
    }
}

impl StridedBatch {
    /// The batch without its first `count` matrices.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        self.shifted(self.steps * count as isize)
    }

    /// The whole strips of `width` columns in the first matrix, as a batch.
    #[inline(always)]
    pub fn column_strips(self, width: usize) -> Self {
        let steps = width as isize * self.strides.column;
        Self { steps, ..self.with_columns(0..self.columns().min(width)) }
    }
}

impl Matrices {
    /// Sets the distance between the matrices along one `axis` of the batch.
    ///
    /// # Safety
    /// At every index along that axis, they must lie in the same argument or workspace.
    pub unsafe fn stepping(mut self, axis: usize, step: isize) -> Self {
        self.steps[axis] = step;
        self
    }

    /// The matrices from `index` on, along one `axis` of the batch.
    ///
    /// # Safety
    /// They must be used only with a batch that is at least `index` shorter along that axis.
    pub(super) unsafe fn starting_at(self, axis: usize, index: usize) -> Self {
        self.shifted(self.steps[axis] * index as isize)
    }

    /// Matrices of `u32` as `f32`, so that a kernel for floats can fill them with zeros.
    pub fn words_as_floats(self) -> Self {
        assert_eq!(self.element, ElementType::U32);
        Self { element: ElementType::F32, ..self }
    }
}
