//! The copy loops under packing: along rows, transposing, entry by entry, and converting 16-bit
//! floats.

use std::ops::Range;

use warpmath_device::{bf16, f16};
use warpmath_runtime::ElementType;
use warpmath_simt::convert::{narrow_strided, widen_strided};
use warpmath_simt::{Float, Lanes, MAX_LANES, Warp, prefetch};

use crate::cpu::entries::copy_run;
use crate::cpu::strided::Strided;
use crate::engine::{StridedBatch, Strides};
use crate::plan::cpu::tuning::PACKING_BAND;

impl<T: Float> Strided<T> {
    /// Copies `count` matrices of `shape` to `to`.
    ///
    /// # Safety
    /// Their entries must be readable here and writable there.
    #[inline(always)]
    pub unsafe fn copy_to<W: Warp>(
        self,
        warp: W,
        to: Self,
        count: usize,
        [rows, columns]: [usize; 2],
    ) {
        // The loops below write along rows.
        let (from, to, [rows, columns]) = match to.strides {
            Strides { row: 1, column } if column != 1 => {
                (self.transposed(), to.transposed(), [columns, rows])
            }
            _ => (self, to, [rows, columns]),
        };
        warp.codelet(
            #[inline(always)]
            move || {
                // Matrices that lie side by side go a few rows at a time, in the order of memory.
                let side_by_side =
                    |all: Self| all.strides.column == 1 && all.next.abs() < all.strides.row.abs();
                let is_banded = count > 1
                    && from.strides.column == 1
                    && (side_by_side(from) || side_by_side(to));
                let band = if is_banded { PACKING_BAND } else { rows.max(1) };
                for top in (0..rows).step_by(band) {
                    let (from, to, rows) =
                        (from.starting_at(top, 0), to.starting_at(top, 0), band.min(rows - top));
                    for (from, to) in (0..count).map(|index| (from.skip(index), to.skip(index))) {
                        // SAFETY: the band is part of a matrix that the caller vouches for on both
                        // sides.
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

    /// Copies between contiguous rows.
    ///
    /// # Safety
    /// The entries must be readable here and writable in `to`.
    #[inline(always)]
    unsafe fn copy_rows<W: Warp>(self, warp: W, to: Self, rows: usize, columns: usize) {
        let (lanes, ahead) = (Lanes::<T, W>::COUNT, PACKING_BAND as isize * self.strides.row);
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

    /// Copies contiguous columns to contiguous rows, a square of registers at a time.
    ///
    /// # Safety
    /// The entries must be readable here and writable in `to`.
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
            if whole_rows < rows {
                let to = to.starting_at(whole_rows, 0);
                self.starting_at(whole_rows, 0).copy_entries(to, rows - whole_rows, whole_columns);
            }
            if whole_columns < columns {
                let to = to.starting_at(0, whole_columns);
                self.starting_at(0, whole_columns).copy_entries(to, rows, columns - whole_columns);
            }
        }
    }

    /// Copies between any strides.
    ///
    /// # Safety
    /// The entries must be readable here and writable in `to`.
    #[inline(never)]
    unsafe fn copy_entries(self, to: Self, rows: usize, columns: usize) {
        for column in 0..columns {
            for row in 0..rows {
                // SAFETY: the entry is within `rows` and `columns`.
                unsafe { *to.at(row, column) = *self.at(row, column) };
            }
        }
    }
}

/// Copies some `columns` of each row to `reals` if `IN`, and else back, whatever their type.
///
/// # Safety
/// Both sides must have `count` matrices, `reals` contiguous rows, and the side that is written
/// must be this thread's.
#[inline(never)]
pub(super) unsafe fn convert_rows<T: Float, const IN: bool>(
    stored: StridedBatch,
    reals: Strided<T>,
    count: usize,
    columns: impl Fn(usize) -> Range<usize>,
) {
    for (stored, reals) in (0..count).map(|index| (stored.skip(index), reals.skip(index))) {
        for row in 0..stored.rows() {
            let (own, stride) = (stored.part(row..row + 1, columns(row)), stored.strides().column);
            let (start, len) = (own.start(), own.columns());
            let dense = reals.at(row, columns(row).start * stored.parts());
            // SAFETY: the columns lie in the row on both sides. The arithmetic of 16-bit types is
            // `f32`.
            unsafe {
                match stored.element() {
                    ElementType::F16 if IN => {
                        widen_strided::<f16>(start.cast(), stride, dense.cast(), len)
                    }
                    ElementType::F16 => {
                        narrow_strided::<f16>(dense.cast(), start.cast(), stride, len)
                    }
                    ElementType::Bf16 if IN => {
                        widen_strided::<bf16>(start.cast(), stride, dense.cast(), len)
                    }
                    ElementType::Bf16 => {
                        narrow_strided::<bf16>(dense.cast(), start.cast(), stride, len)
                    }
                    _ if stored.parts() == 1 => copy_run::<T, IN>(start.cast(), stride, dense, len),
                    _ => copy_run::<[T; 2], IN>(start.cast(), stride, dense.cast(), len),
                }
            }
        }
    }
}
