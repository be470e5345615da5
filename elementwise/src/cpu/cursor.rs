//! Finds, gathers and scatters an operand's elements by the numbers of a pass's points.

use std::ops::Range;

use warpmath_runtime::{Loop, LoopNest, Loops, MAX_RANK};
use warpmath_simt::{Global, copy_strided};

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

    /// Copies the elements of `points` to `packed`.
    ///
    /// # Safety
    /// The points must be those of the pass, and their elements writable at `packed`.
    pub unsafe fn gather(&self, points: Range<usize>, packed: *mut u8) {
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
