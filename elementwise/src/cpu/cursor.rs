//! Finds, gathers and scatters an operand's elements by the numbers of a pass's points.

use std::ops::Range;

use warpmath_runtime::{Loop, LoopNest, Loops, MAX_RANK};
use warpmath_simt::{Global, copy_strided};

use super::tuning::MAX_SHORT_ROW;
use crate::plan::Operand;

/// The way to an operand's element at each point.
pub(super) struct OperandCursor {
    origin: Global<u8>,
    /// The size of an element.
    pub size: usize,
    /// The loops over the points, fastest first, merged as far as this operand alone allows.
    loops: Loops<1>,
    depth: usize,
    /// The last index and the stride, if the operand is a table that has entries.
    pub table: Option<(usize, isize)>,
}

impl OperandCursor {
    /// `loops` are the lengths and strides, with the fastest last.
    pub fn new(operand: &Operand, loops: &[(usize, isize)]) -> Self {
        let nest = LoopNest::new(loops.len(), |i| Loop { len: loops[i].0, strides: [loops[i].1] });
        let (origin, size) = match operand.view() {
            Some(view) => (view.origin(), view.element().size()),
            None => (Global::new(std::ptr::null_mut()), 0),
        };
        Self { origin, size, loops: nest.loops(), depth: nest.depth(), table: operand.table() }
    }

    #[inline(always)]
    pub fn address(&self, offset: isize) -> *mut u8 {
        self.origin.offset(offset.wrapping_mul(self.size as isize))
    }

    #[inline(always)]
    fn stride(&self) -> isize {
        self.loops[0].strides[0]
    }

    /// The step of each loop at `point`, and the offset there.
    #[inline(always)]
    fn locate(&self, mut point: usize) -> ([usize; MAX_RANK], isize) {
        let (mut steps, mut offset) = ([0; _], 0isize);
        for (level, Loop { len, strides: [stride] }) in self.loops[..self.depth].iter().enumerate()
        {
            let is_last = level + 1 == self.depth;
            (point, steps[level]) = if is_last { (0, point) } else { (point / len, point % len) };
            offset = offset.wrapping_add(stride.wrapping_mul(steps[level] as isize));
        }
        (steps, offset)
    }

    /// The address of the element of `point`, if `count` elements are contiguous from there.
    #[inline(always)]
    pub fn contiguous(&self, point: usize, count: usize) -> Option<*mut u8> {
        if self.stride() != 1 {
            return None;
        }
        let (steps, offset) = self.locate(point);
        (steps[0] + count <= self.loops[0].len).then(|| self.address(offset))
    }

    /// Calls `visit` with each stretch of the fastest loop: its lanes, and its first offset.
    #[inline(always)]
    fn for_each_run(&self, points: Range<usize>, mut visit: impl FnMut(Range<usize>, isize)) {
        let ((mut steps, mut offset), mut lane) = (self.locate(points.start), 0);
        while lane < points.len() {
            let end = points.len().min(lane + self.loops[0].len - steps[0]);
            visit(lane..end, offset);
            lane = end;
            for (level, Loop { len, strides: [stride] }) in self.loops.iter().enumerate() {
                if level > 0 && steps[level] + 1 < *len {
                    (steps[level], offset) = (steps[level] + 1, offset + stride);
                    break;
                }
                offset -= std::mem::take(&mut steps[level]) as isize * stride;
            }
        }
    }

    /// True if a stretch of the fastest loop is too short to be worth a step of its own.
    #[inline(always)]
    fn has_short_rows(&self) -> bool {
        self.depth > 1 && self.loops[0].len <= MAX_SHORT_ROW
    }

    /// Copies between `points` and `packed`, in blocks that span up to three loops.
    ///
    /// # Safety
    /// The requirements are those of [`gather`](Self::gather) if it `GATHERS`, and else of [`scatter`](Self::scatter).
    unsafe fn copy_blocks<const GATHERS: bool>(&self, points: Range<usize>, packed: *mut u8) {
        let ((mut steps, mut offset), mut lane) = (self.locate(points.start), 0);
        while lane < points.len() {
            let (mut block, left) =
                ([self.loops[0], self.loops[1], self.loops[2]], points.len() - lane);
            let (mut level, mut inner) = (0, 1);
            while level + 1 < self.depth.min(block.len())
                && steps[level] == 0
                && inner * block[level].len <= left
            {
                (level, inner) = (level + 1, inner * block[level].len);
            }
            let mut count = (left / inner).min(block[level].len - steps[level]);
            block[level].len = count;
            block[level + 1..].fill(Loop::ONCE);
            // SAFETY: the block is a part of the caller's points, and has their lanes of `packed`.
            unsafe {
                copy_block::<GATHERS>(
                    self.size,
                    self.address(offset),
                    packed.add(lane * self.size),
                    block,
                )
            };
            lane += inner * count;
            for (step, Loop { len, strides: [stride] }) in
                steps.iter_mut().zip(&self.loops[..self.depth]).skip(level)
            {
                (*step, offset) = (*step + count, offset + count as isize * stride);
                if *step < *len {
                    break;
                }
                (*step, offset, count) = (0, offset - *len as isize * stride, 1);
            }
        }
    }

    /// Copies the elements of `points` to `packed`.
    ///
    /// # Safety
    /// The points must be those of the pass, and their elements writable at `packed`.
    pub unsafe fn gather(&self, points: Range<usize>, packed: *mut u8) {
        if self.has_short_rows() {
            // SAFETY: it requires what this function does.
            return unsafe { self.copy_blocks::<true>(points, packed) };
        }
        self.for_each_run(points, |lanes, offset| {
            let to = (packed.wrapping_add(lanes.start * self.size), 1);
            // SAFETY: the run is a part of the caller's points, and goes to their lanes of
            // `packed`.
            unsafe {
                copy_strided(self.size, (self.address(offset), self.stride()), to, lanes.len())
            }
        });
    }

    /// Copies the elements of `points` from `packed`.
    ///
    /// # Safety
    /// The points must be the caller's to write, and their elements readable at `packed`.
    pub unsafe fn scatter(&self, points: Range<usize>, packed: *const u8) {
        if self.has_short_rows() {
            // SAFETY: it requires what this function does, and only reads `packed`.
            return unsafe { self.copy_blocks::<false>(points, packed.cast_mut()) };
        }
        self.for_each_run(points, |lanes, offset| {
            let from = (packed.wrapping_add(lanes.start * self.size), 1);
            // SAFETY: the run is a part of the caller's points, and comes from their lanes of
            // `packed`.
            unsafe {
                copy_strided(self.size, from, (self.address(offset), self.stride()), lanes.len())
            }
        });
    }

    /// Writes the offset at each of `points`, which is the value of a counter.
    #[inline(always)]
    pub fn offsets(&self, points: Range<usize>, to: &mut [i64]) {
        self.for_each_run(
            points,
            #[inline(always)]
            |lanes, mut offset| {
                for word in &mut to[lanes] {
                    (*word, offset) = (offset as i64, offset.wrapping_add(self.stride()));
                }
            },
        );
    }
}

/// Copies elements of `size` between three `loops` from `strided` on, the fastest first, and dense memory.
///
/// # Safety
/// Both sides must have those elements, and `packed` must be writable if it `GATHERS`, or else the other side.
unsafe fn copy_block<const GATHERS: bool>(
    size: usize,
    strided: *mut u8,
    packed: *mut u8,
    loops: [Loop<1>; 3],
) {
    /// # Safety
    /// The requirements are those of the outer function, for elements of `T`.
    #[inline(never)]
    unsafe fn copy<T: Copy, const GATHERS: bool>(
        strided: *mut T,
        packed: *mut T,
        [row, rows, planes]: [Loop<1>; 3],
    ) {
        let each = |len: usize| {
            let mut packed = packed;
            for plane in 0..planes.len as isize {
                let mut first = strided.wrapping_offset(plane * planes.strides[0]);
                for _ in 0..rows.len {
                    for column in 0..len {
                        let (strided, packed) = (
                            first.wrapping_offset(column as isize * row.strides[0]),
                            packed.wrapping_add(column),
                        );
                        // SAFETY: the caller vouches for both elements, and arrays of bytes need no alignment.
                        unsafe { if GATHERS { *packed = *strided } else { *strided = *packed } };
                    }
                    (first, packed) =
                        (first.wrapping_offset(rows.strides[0]), packed.wrapping_add(len));
                }
            }
        };
        // A row that is broadcast is loaded once.
        macro_rules! repeat {
            ($len:literal) => {
                for plane in 0..planes.len {
                    // SAFETY: the caller vouches for the row and for its copies, and arrays of bytes need no alignment.
                    unsafe {
                        let values = *strided.offset(plane as isize * planes.strides[0]).cast::<[T; $len]>();
                        let first = packed.cast::<[T; $len]>().add(plane * rows.len);
                        (0..rows.len).for_each(|row| first.add(row).write(values));
                    }
                }
            };
        }
        let repeats = GATHERS && rows.strides == [0] && row.strides == [1];
        match row.len {
            2 if repeats => repeat!(2),
            3 if repeats => repeat!(3),
            4 if repeats => repeat!(4),
            2 => each(2),
            3 => each(3),
            4 => each(4),
            len => each(len),
        }
    }
    // SAFETY: each arm's type has the size of the caller's elements.
    unsafe {
        match size {
            1 => copy::<[u8; 1], GATHERS>(strided.cast(), packed.cast(), loops),
            2 => copy::<[u8; 2], GATHERS>(strided.cast(), packed.cast(), loops),
            4 => copy::<[u8; 4], GATHERS>(strided.cast(), packed.cast(), loops),
            8 => copy::<[u8; 8], GATHERS>(strided.cast(), packed.cast(), loops),
            _ => copy::<[u8; 16], GATHERS>(strided.cast(), packed.cast(), loops),
        }
    }
}
