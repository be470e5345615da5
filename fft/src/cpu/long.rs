//! Lines beyond the cache, in two phases that threads can share.
//!
//! Seen as a matrix, the line has its columns transformed and twisted. It is transposed, and then
//! has its new columns transformed.

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Shared, Stores};

use super::ahead::ALIASING_BYTES;
use super::lines::{Job, Lines};
use super::panels::Panels;
use super::sweep::each_piece;
use crate::plan::cpu::Lockstep;
use crate::plan::numbers::common_divisor;

/// The side of the squares that a transposition exchanges at a time.
const TILE: usize = 16;

pub(super) struct Long<T> {
    first: Panels<T>,
    second: Panels<T>,
    /// The largest side of squares that tile the matrix.
    side: usize,
}

impl<T: Float> Long<T> {
    pub fn new([first, second]: &[Lockstep; 2]) -> Result<Self> {
        let len = first.len() * second.len();
        Ok(Self {
            first: Panels::of_long(first, len)?.twisted(len)?,
            second: Panels::of_long(second, len)?,
            side: common_divisor(first.len(), second.len()),
        })
    }

    /// For each thread.
    pub fn scratch_bytes(&self) -> usize {
        let (first, second) = (&self.first, &self.second);
        first.scratch_bytes(true, second.len()).max(second.scratch_bytes(true, first.len()))
    }

    /// For each line that is under way in place: a flag for each row of each square.
    pub fn buffer_bytes(&self) -> usize {
        self.first.len() * self.second.len() / self.side
    }

    /// # Safety
    /// The job must be sound, for one dense line of this length. If it is in place, `buffer` must
    /// have [`buffer_bytes`](Self::buffer_bytes).
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        buffer: &mut Shared,
    ) -> Result<(), Error> {
        let (rows, columns, to) = (self.first.len(), self.second.len(), job.to.line(0));
        let (before, after) = (Lines::columns(job.from.line(0), columns), Lines::columns(to, rows));
        let down = Job { scaling: job.scaling.of_input(), ..Job::near(before, before, columns) };
        // SAFETY: each job covers the caller's line.
        unsafe {
            if job.is_in_place() {
                self.first.run(executor, &down)?;
                self.transpose_squares(executor, job.to.start)?;
                self.move_squares(to.cast(), &mut buffer.values()[..self.buffer_bytes()]);
            } else {
                let stores = match rows * size_of::<[T; 2]>() {
                    bytes if bytes.is_multiple_of(ALIASING_BYTES) => Stores::Cached,
                    bytes => Stores::for_traffic(2 * columns * bytes),
                };
                self.first
                    .run(executor, &Job { to: Lines::dense(to, 2 * rows), stores, ..down })?;
            }
            self.second.run(
                executor,
                &Job { scaling: job.scaling.of_output(), ..Job::near(after, after, rows) },
            )
        }
    }

    /// Transposes each square where it lies.
    unsafe fn transpose_squares(
        &self,
        executor: &mut Executor,
        matrix: Global<T>,
    ) -> Result<(), Error> {
        let (side, columns) = (self.side, self.second.len());
        let bands = side.div_ceil(TILE);
        // A band of rows trades what lies left of each diagonal. Its size only tells its cost.
        each_piece(executor, [self.first.len() / side * bands, columns], &|band, piece| {
            let (top, first) = (band / bands * side, band % bands * TILE);
            let rows = first..side.min(first + TILE);
            for left in (0..columns).step_by(side).filter(|left| piece.contains(left)) {
                let at = |i: usize, j: usize| {
                    matrix.add(2 * ((top + i) * columns + left + j)).cast::<[T; 2]>()
                };
                for tile in (0..rows.end).step_by(TILE) {
                    for i in rows.clone() {
                        // SAFETY: both points are in the square, and no other band has either.
                        (tile..i.min(tile + TILE)).for_each(|j| unsafe { at(i, j).swap(at(j, i)) });
                    }
                }
            }
        })
    }

    /// Takes each square to its place in the transpose, a row at a time, along the cycles of that
    /// permutation.
    unsafe fn move_squares(&self, matrix: *mut [T; 2], moved: &mut [u8]) {
        let side = self.side;
        let (down, across) = (self.first.len() / side, self.second.len() / side);
        let source = |target: usize| {
            let (column, row, band) = (target / down / side, target / down % side, target % down);
            (band * side + row) * across + column
        };
        moved.fill(0);
        for start in 0..moved.len() {
            let mut target = start;
            while std::mem::replace(&mut moved[target], 1) == 0 && source(target) != start {
                let [a, b] = [target, source(target)].map(|row| matrix.wrapping_add(row * side));
                // SAFETY: they are different rows of squares of the caller's matrix.
                unsafe { std::ptr::swap_nonoverlapping(a, b, side) };
                target = source(target);
            }
        }
    }
}
