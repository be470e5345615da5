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

    #[inline(always)]
    fn load(self, cells: &[Cell<T>]) -> Split<T, W, COMPLEX> {
        let (re, im) = (cells[..Self::STEP].as_ptr().cast::<T>(), Self::STEP - Self::LANES);
        // SAFETY: both registers are within the cells, which have the layout of their values.
        unsafe { Split { re: Lanes::load(self.warp, re), im: Lanes::load(self.warp, re.add(im)) } }
    }

    #[inline(always)]
    fn store(cells: &[Cell<T>], value: Split<T, W, COMPLEX>) {
        let re = cells[..Self::STEP].as_ptr().cast::<T>().cast_mut();
        // SAFETY: both registers are within the cells, which a shared reference may write.
        unsafe {
            value.re.store(re);
            if COMPLEX {
                value.im.store(re.add(Self::LANES));
            }
        }
    }

    #[inline(always)]
    fn numbers(self) -> std::slice::ChunksExact<'a, Cell<T>> {
        self.cells.chunks_exact(Self::STEP)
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
            return self.load(&self.cells[row * Self::STEP..]);
        }
        let [re, im] = self.parts(row);
        Split::splat(self.warp, [re.get(), im.get()])
    }

    #[inline(always)]
    pub fn set(self, row: usize, value: Split<T, W, COMPLEX>) {
        if !self.is_spread {
            return Self::store(&self.cells[row * Self::STEP..], value);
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
        for own in self.numbers() {
            Self::store(own, self.zero());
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
        for (own, x) in self.numbers().zip(x.numbers()) {
            Self::store(own, self.load(x) * factor);
        }
    }

    /// `self += factor x`
    #[inline(always)]
    pub fn add_multiple(self, factor: Split<T, W, COMPLEX>, x: Self) {
        for (own, x) in self.numbers().zip(x.numbers()) {
            Self::store(own, self.load(x).mul_add(factor, self.load(own)));
        }
    }

    /// `self += a x + b y`
    #[inline(always)]
    pub fn add_multiples(self, [a, b]: [Split<T, W, COMPLEX>; 2], [x, y]: [Self; 2]) {
        for ((own, x), y) in self.numbers().zip(x.numbers()).zip(y.numbers()) {
            Self::store(own, self.load(y).mul_add(b, self.load(x).mul_add(a, self.load(own))));
        }
    }

    /// `selfᴴ x`
    #[inline(always)]
    pub fn dot(self, x: Self) -> Split<T, W, COMPLEX> {
        let (run, mut sum, mut excess) = (TERMS_PER_RUN * Self::STEP, self.zero(), self.zero());
        if self.cells.len() <= run {
            sum = self.dot_of_run(self.cells, x.cells);
        } else {
            for (own, x) in self.cells.chunks(run).zip(x.cells.chunks(run)) {
                let term = self.dot_of_run(own, x) - excess;
                let total = sum + term;
                (sum, excess) = (total, total - sum - term);
            }
        }
        if self.is_spread { sum.all_sum() } else { sum }
    }

    /// Each lane's sum of the products of two runs.
    #[inline(always)]
    fn dot_of_run(self, own: &[Cell<T>], x: &[Cell<T>]) -> Split<T, W, COMPLEX> {
        let (len, x) = (own.len(), &x[..own.len()]);
        let (own, x) = (
            own.chunks_exact(PARTIAL_SUMS * Self::STEP),
            x.chunks_exact(PARTIAL_SUMS * Self::STEP),
        );
        let (rest, mut sums) = ([own.remainder(), x.remainder()], [self.zero(); PARTIAL_SUMS]);
        for (own, x) in own.zip(x) {
            for (i, sum) in sums.iter_mut().enumerate() {
                let at = i * Self::STEP;
                *sum = self.load(&own[at..]).conjugate().mul_add(self.load(&x[at..]), *sum);
            }
        }
        let mut sum = self.zero();
        for (own, x) in rest[0].chunks_exact(Self::STEP).zip(rest[1].chunks_exact(Self::STEP)) {
            sum = self.load(own).conjugate().mul_add(self.load(x), sum);
        }
        if rest[0].len() < len {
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
        self.load(&self.cells[index * Self::LANES..]).re
    }

    #[inline(always)]
    pub fn put(self, index: usize, value: Lanes<T, W>) {
        Self::store(&self.cells[index * Self::LANES..], Split::real(value));
    }

    /// `(self, next) = (c self + s next, c next - s self)`
    #[inline(always)]
    pub fn rotate(self, next: Self, [c, s]: [Lanes<T, W>; 2]) {
        for (own, next) in self.numbers().zip(next.numbers()) {
            let (x, y) = (self.load(own).re, self.load(next).re);
            Self::store(own, Split::real(c.mul_add(x, s * y)));
            Self::store(next, Split::real((-s).mul_add(x, c * y)));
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
