//! The four-step FFT, for lines that exceed the cache. Threads can share each step.
//!
//! The line is seen as a row-major matrix:
//!
//! 1. Transform its columns.
//! 2. Multiply by the [twiddles](crate::cpu::kernels::four_step_twiddles).
//! 3. Transpose it.
//! 4. Transform the columns of the transpose.
//!
//! Steps 1 and 2 run together, on a panel of columns in the cache. Out of place, storing the panel
//! is also step 3. In place, step 3 is a pass of its own.

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Shared, Stores};

use super::batched::BatchedTransform;
use crate::cpu::job::{CachePolicy, Job};
use crate::cpu::layout::lines::Lines;
use crate::cpu::pointwise::each_piece;
use crate::cpu::tuning::{ALIASING_BYTES, TRANSPOSE_BLOCK};
use crate::plan::cpu::BatchedRecipe;
use crate::plan::numbers::gcd;

pub(crate) struct FourStep<T> {
    /// Steps 1 and 2.
    first: BatchedTransform<T>,
    /// Step 4.
    second: BatchedTransform<T>,
    /// The side of the largest squares that tile the matrix.
    side: usize,
}

impl<T: Float> FourStep<T> {
    pub fn new([first, second]: &[BatchedRecipe; 2]) -> Result<Self> {
        let len = first.len() * second.len();
        Ok(Self {
            first: BatchedTransform::for_four_step(first, len)?.with_twiddles(len)?,
            second: BatchedTransform::for_four_step(second, len)?,
            side: gcd(first.len(), second.len()),
        })
    }

    /// The scratch that each thread needs.
    pub fn scratch_bytes(&self) -> usize {
        let (first, second) = (&self.first, &self.second);
        first.scratch_bytes(true, second.len()).max(second.scratch_bytes(true, first.len()))
    }

    /// The buffer that a line needs to be transformed in place: a flag for each row of each square.
    pub fn buffer_bytes(&self) -> usize {
        self.first.len() * self.second.len() / self.side
    }

    /// Transforms the job's first line.
    ///
    /// # Safety
    /// The job must be made for dense lines of this length. If it is in place, `buffer` must have
    /// [`buffer_bytes`](Self::buffer_bytes).
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        buffer: &mut Shared,
    ) -> Result<(), Error> {
        let (rows, columns, to) = (self.first.len(), self.second.len(), job.output().line(0));
        let (before, after) =
            (Lines::columns(job.input().line(0), columns), Lines::columns(to, rows));
        let scaling = job.scaling();
        // SAFETY: each job below covers the input line or the output line once, as the columns or
        // the rows of a matrix of the same size, and only the output line is written.
        unsafe {
            if job.is_in_place() {
                let down = Job::new(before, before, columns);
                self.first.run(executor, &down.with_scaling(scaling.of_input()))?;
                self.transpose_squares(executor, job.output().start)?;
                self.move_squares(to.cast(), &mut buffer.values()[..self.buffer_bytes()]);
            } else {
                let stores = match rows * size_of::<[T; 2]>() {
                    bytes if bytes.is_multiple_of(ALIASING_BYTES) => Stores::Cached,
                    bytes => Stores::for_traffic(2 * columns * bytes),
                };
                let down = Job::new(before, Lines::dense(to, 2 * rows), columns)
                    .with_cache(CachePolicy { stores, ..CachePolicy::CACHED });
                self.first.run(executor, &down.with_scaling(scaling.of_input()))?;
            }
            let down = Job::new(after, after, rows);
            self.second.run(executor, &down.with_scaling(scaling.of_output()))
        }
    }

    /// The first half of the transposition in place: transposes each square where it lies.
    ///
    /// # Safety
    /// `matrix` must hold a line of this length that nothing else uses.
    unsafe fn transpose_squares(
        &self,
        executor: &mut Executor,
        matrix: Global<T>,
    ) -> Result<(), Error> {
        let (side, columns) = (self.side, self.second.len());
        let bands = side.div_ceil(TRANSPOSE_BLOCK);
        // Each band of rows swaps what lies left of the diagonal of each of its squares. It is
        // passed as a line of `columns` points only to give the launch its cost.
        each_piece(executor, [self.first.len() / side * bands, columns], &|band, piece| {
            let (top, first) = (band / bands * side, band % bands * TRANSPOSE_BLOCK);
            let rows = first..side.min(first + TRANSPOSE_BLOCK);
            for left in (0..columns).step_by(side).filter(|left| piece.contains(left)) {
                let at = |i: usize, j: usize| {
                    matrix.add(2 * ((top + i) * columns + left + j)).cast::<[T; 2]>()
                };
                for tile in (0..rows.end).step_by(TRANSPOSE_BLOCK) {
                    for i in rows.clone() {
                        // SAFETY: both points are in the square, and no other band has either.
                        (tile..i.min(tile + TRANSPOSE_BLOCK))
                            .for_each(|j| unsafe { at(i, j).swap(at(j, i)) });
                    }
                }
            }
        })
    }

    /// The second half of the transposition in place: moves each row of each square to its place,
    /// by following the cycles of that permutation.
    ///
    /// # Safety
    /// `matrix` must hold a line of this length that nothing else uses, and `moved` must have
    /// [`buffer_bytes`](Self::buffer_bytes) flags.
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
