//! Strided matrices as the kernels see them.

use warpmath_simt::{Float, Lanes, MAX_LANES, Warp, prefetch};

use crate::plan::Strides;

/// The rows that a copy reads together, and fetches ahead.
const BAND: usize = 4;

/// A matrix, and the next one of its batch.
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

    /// The matrix `count` places on in the batch.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        Self { origin: self.origin.wrapping_offset(count as isize * self.next), ..self }
    }

    /// Copies `count` matrices of `shape` to `to`.
    ///
    /// # Safety
    /// Those entries must be readable here and writable there.
    #[inline(always)]
    pub unsafe fn copy_to<W: Warp>(
        self,
        warp: W,
        to: Self,
        count: usize,
        [rows, columns]: [usize; 2],
    ) {
        warp.codelet(
            #[inline(always)]
            move || {
                // Matrices that lie side by side go a few rows at a time, in the order of memory.
                let band = if count > 1
                    && self.next.abs() < self.strides.row.abs()
                    && self.strides.column == 1
                {
                    BAND
                } else {
                    rows.max(1)
                };
                for top in (0..rows).step_by(band) {
                    let (from, to, rows) =
                        (self.starting_at(top, 0), to.starting_at(top, 0), band.min(rows - top));
                    for (from, to) in (0..count).map(|index| (from.skip(index), to.skip(index))) {
                        // SAFETY: passed on to the caller.
                        unsafe {
                            match (from.strides, to.strides.column) {
                                (Strides { column: 1, .. }, 1) => {
                                    from.copy_rows(warp, to, rows, columns)
                                }
                                (Strides { row: 1, .. }, 1) => {
                                    from.copy_transposing(warp, to, rows, columns)
                                }
                                _ => from.copy_entries(to, rows, columns),
                            }
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    unsafe fn copy_rows<W: Warp>(self, warp: W, to: Self, rows: usize, columns: usize) {
        let (lanes, ahead) = (Lanes::<T, W>::COUNT, BAND as isize * self.strides.row);
        let whole = columns - columns % lanes;
        for row in 0..rows {
            let (from, to) = (self.at(row, 0), to.at(row, 0));
            // SAFETY: these entries lie in the row.
            unsafe {
                for column in (0..whole).step_by(lanes) {
                    prefetch(from.add(column).wrapping_offset(ahead));
                    Lanes::load(warp, from.add(column)).store(to.add(column));
                }
                if whole < columns {
                    Lanes::load_first(warp, from.add(whole), columns - whole)
                        .store_first(to.add(whole), columns - whole);
                }
            }
        }
    }

    /// From columns to rows, a square of registers at a time.
    #[inline(always)]
    unsafe fn copy_transposing<W: Warp>(self, warp: W, to: Self, rows: usize, columns: usize) {
        let lanes = Lanes::<T, W>::COUNT;
        let (whole_rows, whole_columns) = (rows - rows % lanes, columns - columns % lanes);
        // SAFETY: the squares and the two edges make up the matrix.
        unsafe {
            for column in (0..whole_columns).step_by(lanes) {
                for row in (0..whole_rows).step_by(lanes) {
                    let mut square = [Lanes::zero(warp); MAX_LANES];
                    for (i, register) in square[..lanes].iter_mut().enumerate() {
                        *register = Lanes::load(warp, self.at(row, column + i));
                    }
                    Lanes::transpose(&mut square);
                    for (i, register) in square[..lanes].iter().enumerate() {
                        register.store(to.at(row + i, column));
                    }
                }
            }
            self.starting_at(whole_rows, 0).copy_entries(
                to.starting_at(whole_rows, 0),
                rows - whole_rows,
                whole_columns,
            );
            self.starting_at(0, whole_columns).copy_entries(
                to.starting_at(0, whole_columns),
                rows,
                columns - whole_columns,
            );
        }
    }

    #[inline(always)]
    unsafe fn copy_entries(self, to: Self, rows: usize, columns: usize) {
        for column in 0..columns {
            for row in 0..rows {
                // SAFETY: passed on to the caller.
                unsafe { *to.at(row, column) = *self.at(row, column) };
            }
        }
    }
}
