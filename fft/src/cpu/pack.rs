//! Copies between the caller's lines, with any stride or in `f16`, and dense ones.

use std::ops::Range;

use warpmath_device::f16;
use warpmath_device::half::slice::HalfFloatSliceExt;
use warpmath_runtime::ElementType;
use warpmath_simt::{CACHE_LINE, Error, Executor, Float, Global, prefetch};

use super::lines::Lines;
use super::sweep::each_piece;

/// The caller's side of a copy.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub start: Global<u8>,
    pub element: ElementType,
    /// Between lines and between points, in elements.
    pub distance: isize,
    pub stride: isize,
    /// The elements of a line.
    pub len: usize,
}

impl Stored {
    /// The reals of an element.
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

    /// The lines as they lie, which are made of `T`.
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
    /// As for [`copy`](Self::copy).
    pub unsafe fn copy_run<T: Float, const PACK: bool>(&self, points: Range<usize>, dense: *mut T) {
        let (parts, is_half) = (self.parts(), self.is_half());
        let (lines, halves) = (self.lines::<T>(), self.lines::<f16>());
        // SAFETY: passed on to the caller.
        unsafe {
            if self.stride == 1 && !is_half {
                let stored = lines.point(0, points.start);
                let reals = parts * points.len();
                // Runs are far apart, but one of this run's neighbours comes with the next band.
                for offset in (0..=reals).step_by(CACHE_LINE / size_of::<T>()) {
                    prefetch(stored.wrapping_sub(offset));
                    prefetch(stored.wrapping_add(reals + offset));
                }
                let (from, to) = if PACK { (stored, dense) } else { (dense, stored) };
                return to.copy_from_nonoverlapping(from, reals);
            }
            for (i, j) in points.enumerate() {
                for part in 0..parts {
                    let dense = dense.add(i * parts + part);
                    if is_half {
                        converted::<T, PACK>(halves.point(0, j).add(part), dense);
                    } else {
                        moved::<T, 1, PACK>(lines.point(0, j).add(part), dense);
                    }
                }
            }
        }
    }

    /// Copies `count` lines to `dense` if `PACK`, and else back.
    ///
    /// # Safety
    /// Both sides must have these lines, and nothing else may use the side that is written.
    pub unsafe fn copy<T: Float, const PACK: bool>(
        &self,
        executor: &mut Executor,
        dense: Lines<T>,
        count: usize,
    ) -> Result<(), Error> {
        let (parts, halves) = (self.parts(), self.lines::<f16>());
        // SAFETY: passed on to the caller. Arithmetic on `f16` is done in `f32`.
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
                        .for_each(|part| converted::<T, PACK>(narrow.add(part), wide.add(part)));
                }),
                (_, 1) => self.each(executor, dense, count, |stored, dense| {
                    moved::<T, 1, PACK>(stored, dense)
                }),
                _ => self.each(executor, dense, count, |stored, dense| {
                    moved::<T, 2, PACK>(stored, dense)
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
        let (stored, dense) = (self.lines::<S>(), Lines { stride: self.parts() as isize, ..dense });
        let block = |lines: Range<usize>, points: Range<usize>| {
            let (stored, dense) = (stored, dense);
            for j in points {
                lines.clone().for_each(|line| visit(stored.point(line, j), dense.point(line, j)));
            }
        };
        if self.distance.unsigned_abs() < self.stride.unsigned_abs() {
            each_piece(executor, [1, self.len], &|_, points| block(0..count, points))
        } else {
            each_piece(executor, [count, self.len], &|line, points| block(line..line + 1, points))
        }
    }
}

#[inline(always)]
unsafe fn moved<T, const PARTS: usize, const PACK: bool>(stored: *mut T, dense: *mut T) {
    let (from, to) = if PACK { (stored, dense) } else { (dense, stored) };
    // SAFETY: the caller vouches for an element on each side.
    unsafe { to.copy_from_nonoverlapping(from, PARTS) }
}

/// # Safety
/// Each side must have a real, and `T` be `f32`, which is the arithmetic of `f16`.
#[inline(always)]
pub(super) unsafe fn converted<T, const PACK: bool>(narrow: *mut f16, wide: *mut T) {
    let wide = wide.cast::<f32>();
    // SAFETY: passed on to the caller.
    unsafe { if PACK { *wide = (*narrow).to_f32() } else { *narrow = f16::from_f32(*wide) } }
}
