//! Copies between matrices of any type, and real ones with a column for each part of an entry.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use warpmath_device::half::slice::HalfFloatSliceExt;
use warpmath_device::{Complex64, bf16, f16};
use warpmath_runtime::ElementType;
use warpmath_simt::{Float, Lanes, Warp};

use super::strided::Strided;
use crate::Triangle;
use crate::plan::{Matrices, Strides, Symmetry};

/// Evenly spaced matrices.
pub(super) type Stored = Matrices<isize>;

impl Stored {
    /// As they lie, if they are made of `T`, and are real or have contiguous rows.
    #[inline(always)]
    pub(super) fn reals<T>(&self) -> Strided<T> {
        let (parts, Strides { row, column }) = (self.parts() as isize, self.strides);
        let strides = Strides { row: row * parts, column };
        Strided { origin: self.origin.add(0).cast(), strides, next: self.steps * parts }
    }

    #[inline(always)]
    pub(super) fn skip(self, count: usize) -> Self {
        self.moved(self.steps * count as isize)
    }

    #[inline(always)]
    fn has_reals<T>(&self) -> bool {
        self.element.size() == self.parts() * size_of::<T>()
            && (self.parts() == 1 || self.strides.column == 1)
    }
}

/// # Safety
/// Both sides must have `count` matrices, and `to` contiguous rows that are this thread's.
#[inline(always)]
pub(super) unsafe fn copy_in<T: Float, W: Warp>(
    warp: W,
    from: Stored,
    to: Strided<T>,
    count: usize,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        if from.has_reals::<T>() {
            from.reals().copy_to(warp, to, count, [from.rows(), from.columns() * from.parts()]);
        } else {
            copy_rows::<T, true>(from, to, count, |_| 0..from.columns());
        }
    }
}

/// # Safety
/// Both sides must have `count` matrices, `from` contiguous rows, and `to` be this thread's.
#[inline(always)]
pub(super) unsafe fn copy_out<T: Float, W: Warp>(
    warp: W,
    from: Strided<T>,
    to: Stored,
    count: usize,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        if to.has_reals::<T>() {
            from.copy_to(warp, to.reals(), count, [to.rows(), to.columns() * to.parts()]);
        } else {
            copy_rows::<T, false>(to, from, count, |_| 0..to.columns());
        }
    }
}

/// # Safety
/// As for [`copy_out`]. The matrices are parts of square ones, from row `top` and column `left`.
pub(super) unsafe fn copy_triangle_out<T: Float>(
    from: Strided<T>,
    to: Stored,
    Symmetry { triangle, hermitian }: Symmetry,
    [top, left]: [usize; 2],
    count: usize,
) {
    let before = |row: usize| (top + row).saturating_sub(left).min(to.columns());
    if hermitian && to.parts() == 2 {
        for (index, row) in (0..count).flat_map(|index| (0..to.rows()).map(move |row| (index, row)))
        {
            for column in before(row)..before(row + 1) {
                // SAFETY: it is the imaginary part of an entry on the diagonal.
                unsafe { *from.skip(index).at(row, 2 * column + 1) = T::ZERO };
            }
        }
    }
    let columns = |row| match triangle {
        Triangle::Lower => 0..before(row + 1),
        Triangle::Upper => before(row)..to.columns(),
    };
    // SAFETY: passed on to the caller.
    unsafe { copy_rows::<T, false>(to, from, count, columns) }
}

/// Copies some `columns` of each row to `reals` if `IN`, and else back.
#[inline(never)]
unsafe fn copy_rows<T: Float, const IN: bool>(
    stored: Stored,
    reals: Strided<T>,
    count: usize,
    columns: impl Fn(usize) -> Range<usize>,
) {
    for (stored, reals) in (0..count).map(|index| (stored.skip(index), reals.skip(index))) {
        for row in 0..stored.rows() {
            let (own, stride) = (stored.part(row..row + 1, columns(row)), stored.strides.column);
            let (start, len) = (own.origin.add(0), own.columns());
            let dense = reals.at(row, columns(row).start * stored.parts());
            // SAFETY: passed on to the caller. The arithmetic of 16-bit types is `f32`.
            unsafe {
                match stored.element {
                    ElementType::F16 => convert::<f16, IN>(start.cast(), stride, dense.cast(), len),
                    ElementType::Bf16 => {
                        convert::<bf16, IN>(start.cast(), stride, dense.cast(), len)
                    }
                    _ if stored.parts() == 1 => copy::<T, IN>(start.cast(), stride, dense, len),
                    _ => copy::<[T; 2], IN>(start.cast(), stride, dense.cast(), len),
                }
            }
        }
    }
}

/// Copies `len` elements to `dense` if `IN`, and else back.
///
/// # Safety
/// Both sides must have them, and the side that is written be this thread's.
#[inline(always)]
pub(super) unsafe fn copy<E: Copy, const IN: bool>(
    strided: *mut E,
    stride: isize,
    dense: *mut E,
    len: usize,
) {
    for index in 0..len {
        // SAFETY: passed on to the caller.
        unsafe {
            let (strided, dense) = (strided.offset(index as isize * stride), dense.add(index));
            if IN { *dense = *strided } else { *strided = *dense }
        }
    }
}

/// Through a dense piece at a time, which the processor converts in its lanes.
unsafe fn convert<Narrow: Copy + Default, const IN: bool>(
    strided: *mut Narrow,
    stride: isize,
    wide: *mut f32,
    len: usize,
) where
    [Narrow]: HalfFloatSliceExt,
{
    const PIECE: usize = 64;
    let mut piece = [Narrow::default(); PIECE];
    for first in (0..len).step_by(PIECE) {
        let piece = &mut piece[..PIECE.min(len - first)];
        // SAFETY: passed on to the caller.
        unsafe {
            let (strided, wide) = (strided.offset(first as isize * stride), wide.add(first));
            if IN {
                copy::<_, IN>(strided, stride, piece.as_mut_ptr(), piece.len());
                piece.convert_to_f32_slice(from_raw_parts_mut(wide, piece.len()));
            } else {
                piece.convert_from_f32_slice(from_raw_parts(wide, piece.len()));
                copy::<_, IN>(strided, stride, piece.as_mut_ptr(), piece.len());
            }
        }
    }
}

/// One value in the lanes of real parts, and another in those of imaginary parts.
#[inline(always)]
pub(super) fn alternating<T: Float, W: Warp>(warp: W, values: [f64; 2]) -> Lanes<T, W> {
    Lanes::alternating(warp, values.map(T::nearest))
}

/// Complex values that lie as they do in memory, times `factor`.
#[inline(always)]
pub(super) fn times<T: Float, W: Warp>(values: Lanes<T, W>, factor: Complex64) -> Lanes<T, W> {
    let turned = values.swap_pairs() * alternating(values.warp(), [-factor.im, factor.im]);
    values.mul_add(Lanes::splat(values.warp(), T::nearest(factor.re)), turned)
}
