//! Matrices and vectors in a thread's scratch, with one in each lane or one that is spread over them.
//!
//! They are views of cells, since the algorithms work in place on several columns at once. A complex
//! number is a register of real parts and then one of imaginary parts.

use std::cell::Cell;
use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use crate::decomposition::tuning::TERMS_PER_RUN;

/// A sum of products has so many partial sums, to hide the latency of an addition.
const PARTIAL_SUMS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Vector<'a, T, W, const COMPLEX: bool> {
    pub warp: W,
    pub cells: &'a [Cell<T>],
    /// True if the lanes of a register are consecutive entries. Those past the end are zero.
    pub is_spread: bool,
}

impl<'a, T: Float, W: Warp, const COMPLEX: bool> Vector<'a, T, W, COMPLEX> {
    const LANES: usize = Lanes::<T, W>::COUNT;
    /// The cells of one number in every lane.
    const STEP: usize = Self::LANES * (1 + COMPLEX as usize);

    /// # Safety
    /// A whole number must start at cell `at`.
    #[inline(always)]
    unsafe fn load(self, at: usize) -> Split<T, W, COMPLEX> {
        let (re, im) = (self.cells.as_ptr().cast::<T>(), at + Self::STEP - Self::LANES);
        // SAFETY: both registers are within the cells, which have the layout of their values.
        unsafe {
            Split { re: Lanes::load(self.warp, re.add(at)), im: Lanes::load(self.warp, re.add(im)) }
        }
    }

    /// # Safety
    /// A whole number must start at cell `at`.
    #[inline(always)]
    unsafe fn store(self, at: usize, value: Split<T, W, COMPLEX>) {
        let first = self.cells.as_ptr().cast::<T>().cast_mut();
        // SAFETY: both registers are within the cells, which a shared reference may write.
        unsafe {
            value.re.store(first.add(at));
            if COMPLEX {
                value.im.store(first.add(at + Self::LANES));
            }
        }
    }

    /// Where a number of a vector that is not spread starts.
    #[inline(always)]
    fn start_of(self, row: usize) -> usize {
        assert!(row < self.cells.len() / Self::STEP);
        row * Self::STEP
    }

    /// Where each number starts, which must be within `other` too. A `zip` of chunks would be safe, but
    /// the compiler leaves its set-up a call with two divisions.
    #[inline(always)]
    fn starts(self, other: Self) -> impl Iterator<Item = usize> {
        assert!(self.cells.len() <= other.cells.len());
        (0..self.cells.len() / Self::STEP).map(|number| number * Self::STEP)
    }

    /// Removes its first `registers`, and returns them.
    #[inline(always)]
    pub fn split_off(&mut self, registers: usize) -> Self {
        let cells;
        (cells, self.cells) = self.cells.split_at(registers * Self::LANES);
        Self { cells, ..*self }
    }

    #[inline(always)]
    fn zero(self) -> Split<T, W, COMPLEX> {
        Split::real(Lanes::zero(self.warp))
    }

    /// The cells of the real and the imaginary part of a spread vector's entry. A real entry has one cell
    /// for both.
    #[inline(always)]
    fn parts(self, row: usize) -> [&'a Cell<T>; 2] {
        let re = row / Self::LANES * Self::STEP + row % Self::LANES;
        [&self.cells[re], &self.cells[re + Self::STEP - Self::LANES]]
    }

    #[inline(always)]
    pub fn get(self, row: usize) -> Split<T, W, COMPLEX> {
        if !self.is_spread {
            // SAFETY: `start_of` checks the row.
            return unsafe { self.load(self.start_of(row)) };
        }
        let [re, im] = self.parts(row);
        Split::splat(self.warp, [re.get(), im.get()])
    }

    #[inline(always)]
    pub fn set(self, row: usize, value: Split<T, W, COMPLEX>) {
        if !self.is_spread {
            // SAFETY: `start_of` checks the row.
            return unsafe { self.store(self.start_of(row), value) };
        }
        let ([re, im], value) = (self.parts(row), value.lane(0));
        im.set(value[1]);
        re.set(value[0]);
    }

    /// The registers from the one that has `row` on. So a spread vector keeps a few earlier entries.
    #[inline(always)]
    pub fn tail(self, row: usize) -> Self {
        let skipped = if self.is_spread { row / Self::LANES } else { row };
        Self { cells: &self.cells[skipped * Self::STEP..], ..self }
    }

    /// Views the vector as a real one, in which each register of real or of imaginary parts is an entry.
    #[inline(always)]
    pub fn as_real(self) -> Vector<'a, T, W, false> {
        Vector { warp: self.warp, cells: self.cells, is_spread: false }
    }

    #[inline(always)]
    pub fn clear(self) {
        for at in self.starts(self) {
            // SAFETY: `starts` stays within the vector.
            unsafe { self.store(at, self.zero()) };
        }
    }

    #[inline(always)]
    pub fn clear_rows(self, rows: Range<usize>) {
        for row in rows {
            self.set(row, self.zero());
        }
    }

    /// `self = factor x`
    #[inline(always)]
    pub fn assign_multiple(self, factor: Split<T, W, COMPLEX>, x: Self) {
        for at in self.starts(x) {
            // SAFETY: `starts` stays within both.
            unsafe { self.store(at, x.load(at) * factor) };
        }
    }

    /// `self += factor x`
    #[inline(always)]
    pub fn add_multiple(self, factor: Split<T, W, COMPLEX>, x: Self) {
        for at in self.starts(x) {
            // SAFETY: `starts` stays within both.
            unsafe { self.store(at, x.load(at).mul_add(factor, self.load(at))) };
        }
    }

    /// `self += a x + b y`
    #[inline(always)]
    pub fn add_multiples(self, [a, b]: [Split<T, W, COMPLEX>; 2], [x, y]: [Self; 2]) {
        assert!(x.cells.len() == y.cells.len());
        for at in self.starts(x) {
            // SAFETY: `starts` stays within all three.
            unsafe { self.store(at, y.load(at).mul_add(b, x.load(at).mul_add(a, self.load(at)))) };
        }
    }

    /// `selfᴴ x`
    #[inline(always)]
    pub fn dot(self, x: Self) -> Split<T, W, COMPLEX> {
        let (run, mut sum, mut excess) = (TERMS_PER_RUN * Self::STEP, self.zero(), self.zero());
        if self.cells.len() <= run {
            sum = self.dot_of_run(x);
        } else {
            for (own, cells) in self.cells.chunks(run).zip(x.cells.chunks(run)) {
                let term = Self { cells: own, ..self }.dot_of_run(Self { cells, ..x }) - excess;
                let total = sum + term;
                (sum, excess) = (total, total - sum - term);
            }
        }
        if self.is_spread { sum.all_sum() } else { sum }
    }

    /// Each lane's sum of the products of two runs.
    #[inline(always)]
    fn dot_of_run(self, x: Self) -> Split<T, W, COMPLEX> {
        let (chunk, mut sums) = (PARTIAL_SUMS * Self::STEP, [self.zero(); PARTIAL_SUMS]);
        let chunks = self.cells.len() / chunk;
        assert!(self.cells.len() <= x.cells.len());
        for first in (0..chunks).map(|number| number * chunk) {
            for (i, sum) in sums.iter_mut().enumerate() {
                let at = first + i * Self::STEP;
                // SAFETY: each whole chunk is within both.
                *sum = unsafe { self.load(at).conjugate().mul_add(x.load(at), *sum) };
            }
        }
        let mut sum = self.zero();
        for at in (chunks * PARTIAL_SUMS..self.cells.len() / Self::STEP).map(|i| i * Self::STEP) {
            // SAFETY: each whole number is within both.
            sum = unsafe { self.load(at).conjugate().mul_add(x.load(at), sum) };
        }
        if chunks > 0 {
            sum = sum + ((sums[0] + sums[1]) + (sums[2] + sums[3]));
        }
        sum
    }
}

impl<T: Float, W: Warp> Vector<'_, T, W, false> {
    /// The number of registers.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.cells.len() / Self::LANES
    }

    /// A register of a vector that is not spread.
    #[inline(always)]
    pub fn at(self, index: usize) -> Lanes<T, W> {
        self.as_real().get(index).re
    }

    #[inline(always)]
    pub fn put(self, index: usize, value: Lanes<T, W>) {
        self.as_real().set(index, Split::real(value));
    }

    /// `(self, next) = (c self + s next, c next - s self)`
    #[inline(always)]
    pub fn rotate(self, next: Self, [c, s]: [Lanes<T, W>; 2]) {
        for at in self.starts(next) {
            // SAFETY: `starts` stays within both.
            unsafe {
                let (x, y) = (self.load(at).re, next.load(at).re);
                self.store(at, Split::real(c.mul_add(x, s * y)));
                next.store(at, Split::real((-s).mul_add(x, c * y)));
            }
        }
    }
}

/// A matrix that is stored by columns.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, T, W, const COMPLEX: bool> {
    /// All of the columns, with their padding.
    pub entries: Vector<'a, T, W, COMPLEX>,
    pub rows: usize,
    pub columns: usize,
    /// The cells of a column, and those from one column to the next.
    pub len: usize,
    pub pitch: usize,
}

impl<'a, T: Float, W: Warp, const COMPLEX: bool> Matrix<'a, T, W, COMPLEX> {
    #[inline(always)]
    pub fn column(&self, column: usize) -> Vector<'a, T, W, COMPLEX> {
        Vector { cells: &self.entries.cells[column * self.pitch..][..self.len], ..self.entries }
    }

    /// Makes these `columns` those of the identity.
    #[inline(always)]
    pub fn set_identity(&self, columns: Range<usize>) {
        for j in columns {
            self.column(j).clear();
            self.column(j).set(j, Split::real(Lanes::splat(self.entries.warp, T::ONE)));
        }
    }

    /// Views the matrix as one that is not spread, so that a register of a spread column counts as one row.
    #[inline(always)]
    pub fn in_lanes(&self) -> Self {
        let entries = Vector { is_spread: false, ..self.entries };
        Self { entries, rows: self.len / Vector::<T, W, COMPLEX>::STEP, ..*self }
    }

    /// Views the matrix as a real one, since a real rotation treats real and imaginary parts alike.
    #[inline(always)]
    pub fn as_real(&self) -> Matrix<'a, T, W, false> {
        let Self { entries, rows, columns, len, pitch } = *self;
        Matrix { entries: entries.as_real(), rows, columns, len, pitch }
    }
}
