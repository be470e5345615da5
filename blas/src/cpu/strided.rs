//! Real matrices with typed pointers, as the inner loops of the CPU's kernels address them.

use warpmath_simt::Float;

use crate::engine::Strides;

/// A matrix of `T`, and the distance to the next one of its batch. It has no shape.
#[derive(Clone, Copy)]
pub(super) struct Strided<T> {
    pub origin: *mut T,
    pub strides: Strides,
    pub next: isize,
}

impl<T: Float> Strided<T> {
    /// Matrices of `shape` that follow each other at `origin`, by rows.
    #[inline(always)]
    pub fn packed(origin: *mut T, [rows, columns]: [usize; 2]) -> Self {
        Self { origin, strides: Strides::row_major(columns), next: (rows * columns) as isize }
    }

    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> *mut T {
        self.origin.wrapping_offset(
            row as isize * self.strides.row + column as isize * self.strides.column,
        )
    }

    /// The part below and to the right of an entry.
    #[inline(always)]
    pub fn starting_at(self, row: usize, column: usize) -> Self {
        Self { origin: self.at(row, column), ..self }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { strides: self.strides.transposed(), ..self }
    }

    /// The matrix `count` places on in the batch.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        Self { origin: self.origin.wrapping_offset(count as isize * self.next), ..self }
    }
}
