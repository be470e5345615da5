//! Packing: copies between the caller's lines, with any stride or in `f16`, and dense lines in the
//! type of the arithmetic.

use std::ops::Range;

use warpmath_device::f16;
use warpmath_device::half::slice::HalfFloatSliceExt;
use warpmath_runtime::ElementType;
use warpmath_simt::{CACHE_LINE, Error, Executor, Float, Global, prefetch};

use super::lines::Lines;
use crate::cpu::pointwise::each_piece;

/// The addresses of lines in one of the caller's arrays, with their element type as a value.
#[derive(Clone, Copy)]
pub(crate) struct StridedLines {
    pub start: Global<u8>,
    pub element: ElementType,
    /// The distance from one line to the next, in elements.
    pub distance: isize,
    /// The distance from one point to the next, in elements.
    pub stride: isize,
    /// The number of elements in a line.
    pub len: usize,
}

impl StridedLines {
    /// The number of reals in an element.
    #[inline(always)]
    pub fn parts(&self) -> usize {
        if self.element == self.element.real() { 1 } else { 2 }
    }

    #[inline(always)]
    pub fn is_half(&self) -> bool {
        self.element.real() == ElementType::F16
    }

    /// The lines that start `elements` further on.
    pub fn moved(self, elements: isize) -> Self {
        let start = self.start.offset(elements.wrapping_mul(self.element.size() as isize));
        Self { start: Global::new(start), ..self }
    }

    /// These lines, addressed in reals of type `T`.
    #[inline(always)]
    pub fn lines<T: Copy>(&self) -> Lines<T> {
        let (start, parts) = (Global::new(self.start.add(0).cast()), self.parts() as isize);
        Lines {
            start,
            distance: self.distance.wrapping_mul(parts),
            stride: self.stride.wrapping_mul(parts),
        }
    }

    /// Dense lines like these in `buffer`, in the type of the arithmetic.
    pub fn packed<T: Copy>(self, buffer: Lines<T>) -> Self {
        let (start, distance) = (Global::new(buffer.line(0).cast()), buffer.distance);
        let element = self.element.widened();
        Self { start, element, distance: distance / self.parts() as isize, stride: 1, ..self }
    }

    /// Copies some points of the first line to `dense` if `PACK`, and else back.
    ///
    /// # Safety
    /// The line must have these points, `dense` must have room for them, and nothing else may use
    /// the side that is written. `T` must be the type of the arithmetic.
    pub unsafe fn copy_run<T: Float, const PACK: bool>(&self, points: Range<usize>, dense: *mut T) {
        let (parts, is_half) = (self.parts(), self.is_half());
        let (lines, halves) = (self.lines::<T>(), self.lines::<f16>());
        // SAFETY: only the given points are accessed on either side, and `T` is `f32` for `f16`.
        unsafe {
            if self.stride == 1 && !is_half {
                let strided = lines.point(0, points.start);
                let reals = parts * points.len();
                // Successive runs lie far apart, but the next band needs one of this run's
                // neighbours.
                for offset in (0..=reals).step_by(CACHE_LINE / size_of::<T>()) {
                    prefetch(strided.wrapping_sub(offset));
                    prefetch(strided.wrapping_add(reals + offset));
                }
                let (from, to) = if PACK { (strided, dense) } else { (dense, strided) };
                return to.copy_from_nonoverlapping(from, reals);
            }
            for (i, j) in points.enumerate() {
                let dense = dense.add(i * parts);
                match (is_half, parts) {
                    (false, 1) => copy_element::<T, 1, PACK>(lines.point(0, j), dense),
                    (false, _) => copy_element::<T, 2, PACK>(lines.point(0, j), dense),
                    _ => (0..parts).for_each(|part| {
                        convert_f16::<T, PACK>(halves.point(0, j).add(part), dense.add(part))
                    }),
                }
            }
        }
    }

    /// Copies `count` lines to `dense` if `PACK`, and else back.
    ///
    /// # Safety
    /// Both sides must have these lines, and nothing else may use the side that is written. `T`
    /// must be the type of the arithmetic.
    pub unsafe fn copy<T: Float, const PACK: bool>(
        &self,
        executor: &mut Executor,
        dense: Lines<T>,
        count: usize,
    ) -> Result<(), Error> {
        let (parts, halves) = (self.parts(), self.lines::<f16>());
        // SAFETY: each element of the `count` lines is visited once, and `T` is `f32` for `f16`.
        unsafe {
            match (self.is_half(), parts) {
                (true, _) if self.stride == 1 => {
                    each_piece(executor, [count, parts * self.len], &|line, reals| {
                        let (narrow, len) = (halves.line(line).add(reals.start), reals.len());
                        let wide = dense.line(line).cast::<f32>().add(reals.start);
                        if PACK {
                            let wide = std::slice::from_raw_parts_mut(wide, len);
                            std::slice::from_raw_parts(narrow, len).convert_to_f32_slice(wide);
                        } else {
                            let wide = std::slice::from_raw_parts(wide, len);
                            std::slice::from_raw_parts_mut(narrow, len)
                                .convert_from_f32_slice(wide);
                        }
                    })
                }
                (true, _) => self.each(executor, dense, count, |narrow: *mut f16, wide| {
                    (0..parts)
                        .for_each(|part| convert_f16::<T, PACK>(narrow.add(part), wide.add(part)));
                }),
                (_, 1) => self.each(executor, dense, count, |strided, dense| {
                    copy_element::<T, 1, PACK>(strided, dense)
                }),
                _ => self.each(executor, dense, count, |strided, dense| {
                    copy_element::<T, 2, PACK>(strided, dense)
                }),
            }
        }
    }

    /// Visits each element of both sides, in the order of the caller's memory.
    fn each<S: Copy + Send + Sync, T: Float>(
        &self,
        executor: &mut Executor,
        dense: Lines<T>,
        count: usize,
        visit: impl Fn(*mut S, *mut T) + Sync,
    ) -> Result<(), Error> {
        let (strided, dense) =
            (self.lines::<S>(), Lines { stride: self.parts() as isize, ..dense });
        let block = |lines: Range<usize>, points: Range<usize>| {
            let (strided, dense) = (strided, dense);
            for j in points {
                lines.clone().for_each(|line| visit(strided.point(line, j), dense.point(line, j)));
            }
        };
        if self.distance.unsigned_abs() < self.stride.unsigned_abs() {
            each_piece(executor, [1, self.len], &|_, points| block(0..count, points))
        } else {
            each_piece(executor, [count, self.len], &|line, points| block(line..line + 1, points))
        }
    }
}

/// Copies one element to `dense` if `PACK`, and else back.
///
/// # Safety
/// Each side must have `PARTS` reals, apart from the other's.
#[inline(always)]
unsafe fn copy_element<T, const PARTS: usize, const PACK: bool>(strided: *mut T, dense: *mut T) {
    let (from, to) = if PACK { (strided, dense) } else { (dense, strided) };
    // SAFETY: both sides have `PARTS` reals, and do not overlap.
    unsafe { to.copy_from_nonoverlapping(from, PARTS) }
}

/// Widens one real if `PACK`, and else narrows it.
///
/// # Safety
/// Each side must have a real, and `T` must be `f32`, which is the arithmetic of `f16`.
#[inline(always)]
pub(crate) unsafe fn convert_f16<T, const PACK: bool>(narrow: *mut f16, wide: *mut T) {
    let wide = wide.cast::<f32>();
    // SAFETY: `narrow` points to an `f16`, and `wide` to an `f32`.
    unsafe { if PACK { *wide = (*narrow).to_f32() } else { *narrow = f16::from_f32(*wide) } }
}
