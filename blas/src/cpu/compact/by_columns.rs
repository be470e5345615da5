//! The left-looking LU factorisation of a panel that fits the second-level cache, with
//! partial pivoting and with the lanes down its columns.
//!
//! A *band* is as many rows as there are lanes, and is one row of the scratch. The panel is
//! transposed into that layout once, and is factorised there [`BLOCK`] columns at a time. Many
//! threads wait for this kernel in a large factorisation, so it keeps each step's latency short.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::{
    Error, Executor, Float, Grid, Kernel, Lanes, Level, Mask, Shared, Warp, unroll,
};

use super::arithmetic::{constant, lane_numbers};
use super::matrix::{CompactMatrix, compact_entries};
use super::minors::missed_zero_pivot;
use crate::cpu::by_rows::report;
use crate::cpu::pivot::{l1_norm, multiplier};
use crate::engine::{FactorTask, Matrix};

/// The columns that are updated together, and then factorised in the first-level cache.
const BLOCK: usize = 4;

/// The task's matrices must have at least as many rows as columns.
pub(in crate::cpu) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &FactorTask,
) -> Result<(), Error> {
    let (a, lanes) = (&task.a, Level::active()?.lanes::<T>());
    assert!(a.columns() <= a.rows());
    let bytes = compact_entries(scratch_shape(a.shape(), lanes)) * lanes * a.element().size();
    let grid = Grid::new(task.batch.count(), a.bytes() * (a.columns() + 50) / 100);
    executor.launch(grid.with_shared(bytes), &LuKernel::<T, COMPLEX> { task, real: PhantomData })
}

/// The bands, and the columns in whole blocks.
#[inline(always)]
fn scratch_shape([m, n]: [usize; 2], lanes: usize) -> [usize; 2] {
    [m.div_ceil(lanes), n.next_multiple_of(BLOCK)]
}

/// A block of the grid is one matrix.
struct LuKernel<'a, T, const COMPLEX: bool> {
    task: &'a FactorTask,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for LuKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (task, shape) = (self.task, self.task.a.shape());
        let pivots = task.pivots.expect("LU has pivots");
        let padded @ [count, width] = scratch_shape(shape, Lanes::<T, W>::COUNT);
        let entries = CompactMatrix::take(warp, &mut shared.start().cast(), padded, false);
        let bands = Bands::<T, W, COMPLEX> { entries, shape, count };
        for offsets in task.batch.iterations(blocks) {
            let a = task.a.at(offsets);
            // SAFETY: the matrix is this block's, and the scratch was sized for it.
            unsafe {
                entries.copy_spread::<true>(&a, 0..count);
                for column in shape[1]..width {
                    (0..count)
                        .for_each(|band| entries.set(band, column, Split::real(Lanes::zero(warp))));
                }
                let mut failure = bands.factorise(&pivots.at(offsets), task.first_row);
                let size = |j| l1_norm::<T, COMPLEX>(bands.entry(j, j));
                if let Some(j) = missed_zero_pivot(task.kind, &a, size, failure) {
                    bands.parts(j, j).for_each(|part| *part = T::ZERO);
                    failure = j + 1;
                }
                report(task, offsets, failure);
                entries.copy_spread::<false>(&a, 0..count);
            }
        }
    }
}

/// A matrix in scratch. It is *valid* if `entries` lies by rows, has the [`scratch_shape`], and is
/// zero or NaN beyond `shape`, so that no search ends there.
#[derive(Clone, Copy)]
struct Bands<T, W, const COMPLEX: bool> {
    entries: CompactMatrix<T, W, COMPLEX>,
    shape: [usize; 2],
    count: usize,
}

/// The first largest entry of a column so far in each lane, and its row.
#[derive(Clone, Copy)]
struct PivotSearch<T: Float, W: Warp> {
    largest: Lanes<T, W>,
    row: Lanes<T, W>,
}

impl<T: Float, W: Warp> PivotSearch<T, W> {
    /// A search that stays at `row` unless it meets a number other than 0.
    #[inline(always)]
    fn starting_at(warp: W, row: usize) -> Self {
        Self { largest: Lanes::zero(warp), row: constant(warp, row as f64) }
    }

    #[inline(always)]
    fn consider(&mut self, rows: Lanes<T, W>, magnitudes: Lanes<T, W>) {
        self.row = self.largest.below(magnitudes).select(rows, self.row);
        // With NaN taken out beforehand, the next band waits for only one instruction.
        let zero = Lanes::zero(rows.warp());
        self.largest = self.largest.max(zero.below(magnitudes).select(magnitudes, zero));
    }

    /// The first row that has the largest entry of all lanes.
    #[inline(always)]
    fn pivot_row(self) -> usize {
        let warp = self.row.warp();
        let has_largest = self.largest.equals(Lanes::splat(warp, self.largest.largest()));
        let negated: f64 =
            has_largest.select(-self.row, constant(warp, -f64::INFINITY)).largest().into();
        -negated as usize
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Bands<T, W, COMPLEX> {
    const LANES: usize = Lanes::<T, W>::COUNT;

    /// The matrix, with a column stride that the compiler knows.
    #[inline(always)]
    fn a(self) -> CompactMatrix<T, W, COMPLEX> {
        self.entries.by_rows()
    }

    /// Where the real part of an entry is, and any imaginary part.
    #[inline(always)]
    fn parts(self, i: usize, j: usize) -> impl Iterator<Item = *mut T> {
        let re = self.a().starting_at(0, j).address(i / Self::LANES).wrapping_add(i % Self::LANES);
        (0..1 + usize::from(COMPLEX)).map(move |part| re.wrapping_add(part * Self::LANES))
    }

    /// # Safety
    /// The entry must exist.
    #[inline(always)]
    unsafe fn entry(self, i: usize, j: usize) -> [T; 2] {
        let mut entry = [T::ZERO; 2];
        // SAFETY: the caller vouches for the entry.
        entry.iter_mut().zip(self.parts(i, j)).for_each(|(own, part)| *own = unsafe { *part });
        entry
    }

    /// The number of each lane's row.
    #[inline(always)]
    fn rows(self, band: usize) -> Lanes<T, W> {
        let warp = self.entries.warp;
        lane_numbers(warp) + constant(warp, (band * Self::LANES) as f64)
    }

    /// The lanes of row `i`'s band that come after it.
    #[inline(always)]
    fn after(self, i: usize) -> Mask<T, W> {
        let warp = self.entries.warp;
        constant(warp, f64::from((i % Self::LANES) as u8)).below(lane_numbers(warp))
    }

    /// Returns 0, or one more than the first step whose pivot is zero.
    ///
    /// # Safety
    /// The matrix must be valid, and `pivots` must be this thread's, with one for each column.
    #[inline(always)]
    unsafe fn factorise(self, pivots: &Matrix, first_row: usize) -> usize {
        let ([m, n], mut failure) = (self.shape, 0);
        // SAFETY: every step is a column, and every pivot a row.
        unsafe {
            for first in (0..n).step_by(BLOCK) {
                self.update_block(first);
                let mut search = self.search(first);
                for j in first..n.min(first + BLOCK) {
                    let row = search.pivot_row();
                    *pivots.entry(j, 0) = (first_row + row) as u32;
                    let pivot = self.entry(row, j);
                    self.swap_rows(j, row);
                    let below = (j + 1..m).flat_map(|i| self.parts(i, j));
                    let multiplier = multiplier::<T, COMPLEX>(pivot, below, j, &mut failure);
                    search = match j - first {
                        0 => self.eliminate::<3>(j, multiplier),
                        1 => self.eliminate::<2>(j, multiplier),
                        2 => self.eliminate::<1>(j, multiplier),
                        _ => self.eliminate::<0>(j, multiplier),
                    };
                }
            }
        }
        failure
    }

    /// # Safety
    /// Both rows must exist.
    #[inline(always)]
    unsafe fn swap_rows(self, i: usize, k: usize) {
        for column in 0..self.shape[1] {
            for (own, other) in self.parts(i, column).zip(self.parts(k, column)) {
                // SAFETY: the caller vouches for the rows. Plain accesses would be compiled to
                // gathers and scatters, which take several times as long.
                unsafe {
                    let (first, second) = (own.read_volatile(), other.read_volatile());
                    own.write_volatile(second);
                    other.write_volatile(first);
                }
            }
        }
    }

    /// Subtracts from the block at column `first` what all earlier columns contribute. Its rows
    /// above the diagonal become those of U.
    ///
    /// # Safety
    /// The matrix must be valid, and factorised up to that block.
    #[inline(always)]
    unsafe fn update_block(self, first: usize) {
        self.entries.warp.codelet(
            #[inline(always)]
            move || {
                let mut band = 0;
                macro_rules! at_a_time {
                    ($count:literal) => {
                        for _ in 0..(self.count - band) / $count {
                            let done = first.min(band * Self::LANES);
                            // SAFETY: the bands exist, and the steps are before the block.
                            unsafe {
                                self.subtract::<$count>(band, first, 0..done);
                                for own in band..if done < first { band + $count } else { 0 } {
                                    self.substitute(own, first, done);
                                }
                            }
                            band += $count;
                        }
                    };
                }
                if const { W::REGISTERS > 16 && !COMPLEX } {
                    at_a_time!(4);
                }
                if const { W::REGISTERS > 16 || !COMPLEX } {
                    at_a_time!(2);
                }
                at_a_time!(1);
            },
        );
    }

    /// Subtracts what some `steps` contribute from `COUNT` bands of the block at column `first`.
    ///
    /// # Safety
    /// The matrix must be valid, with `COUNT` bands from `band` on and a block at column `first`.
    /// Each step must be before that block and above those bands.
    #[inline(always)]
    unsafe fn subtract<const COUNT: usize>(self, band: usize, first: usize, steps: Range<usize>) {
        let (a, warp) = (self.a().starting_at(band, 0), self.entries.warp);
        let mut sums = [[Split::real(Lanes::zero(warp)); BLOCK]; COUNT];
        // SAFETY: the caller vouches for the entries.
        unsafe {
            unroll!(i in 0..COUNT => { unroll!(c in 0..BLOCK => { sums[i][c] = a.get(i, first + c) }) });
            for k in steps {
                unroll!(c in 0..BLOCK => {
                    let above = Split::splat(warp, self.entry(k, first + c));
                    unroll!(i in 0..COUNT => { sums[i][c] = (-a.get(i, k)).mul_add(above, sums[i][c]) });
                });
            }
            unroll!(i in 0..COUNT => { unroll!(c in 0..BLOCK => { a.set(i, first + c, sums[i][c]) }) });
        }
    }

    /// Finishes one band of the block at column `first`, which has had so many steps `done`. The
    /// steps of its own rows are a forward substitution.
    ///
    /// # Safety
    /// The matrix must be valid, with this `band` and a block at column `first`. The block's bands
    /// above `band` must be finished.
    #[inline(always)]
    unsafe fn substitute(self, band: usize, first: usize, done: usize) {
        let (a, top) = (self.a(), first.min(band * Self::LANES));
        // SAFETY: the caller vouches for the entries, and all steps are before the block.
        unsafe {
            self.subtract::<1>(band, first, done..top);
            let mut own = [Split::real(Lanes::zero(a.warp)); BLOCK];
            unroll!(c in 0..BLOCK => { own[c] = a.get(band, first + c) });
            for k in top..first.min(top + Self::LANES) {
                let (factors, is_after) = (-a.get(band, k), self.after(k));
                unroll!(c in 0..BLOCK => {
                    let updated = factors.mul_add(own[c].broadcast(k % Self::LANES), own[c]);
                    own[c] = Split::select(is_after, updated, own[c]);
                });
            }
            unroll!(c in 0..BLOCK => { a.set(band, first + c, own[c]) });
        }
    }

    /// Searches column `j` from the diagonal down.
    ///
    /// # Safety
    /// The matrix must be valid, and have that column.
    #[inline(always)]
    unsafe fn search(self, j: usize) -> PivotSearch<T, W> {
        let (a, top) = (self.a(), j / Self::LANES);
        let (mut search, mut rows) = (PivotSearch::starting_at(a.warp, j), self.rows(top));
        // SAFETY: the bands exist.
        unsafe {
            let is_above = rows.below(search.row);
            search.consider(rows, is_above.select(search.largest, a.get(top, j).l1_norm()));
            for band in top + 1..self.count {
                rows = rows + constant(a.warp, Self::LANES as f64);
                search.consider(rows, a.get(band, j).l1_norm());
            }
        }
        search
    }

    /// Multiplies column `j` below the diagonal, updates the `LATER` columns of its block, and
    /// searches the first of those.
    ///
    /// # Safety
    /// The matrix must be valid, and have column `j`.
    #[inline(always)]
    unsafe fn eliminate<const LATER: usize>(
        self,
        j: usize,
        multiplier: [T; 2],
    ) -> PivotSearch<T, W> {
        let (a, top, warp) = (self.a().starting_at(0, j), j / Self::LANES, self.entries.warp);
        let (multiplier, is_after) = (Split::splat(warp, multiplier), self.after(j));
        let (mut search, mut rows) = (PivotSearch::starting_at(warp, j + 1), self.rows(top));
        let mut above = [multiplier; LATER];
        // SAFETY: the bands exist, and the columns are in the block.
        unsafe {
            let old = a.get_to_blend(top, 0);
            let factors = old * multiplier;
            a.set(top, 0, Split::select(is_after, factors, old));
            unroll!(c in 0..LATER => {
                above[c] = -Split::splat(warp, self.entry(j, j + 1 + c));
                let old = a.get_to_blend(top, 1 + c);
                let new = factors.mul_add(above[c], old);
                a.set(top, 1 + c, Split::select(is_after, new, old));
                if c == 0 {
                    search.consider(rows, is_after.select(new.l1_norm(), search.largest));
                }
            });
            for band in top + 1..self.count {
                let factors = a.get(band, 0) * multiplier;
                a.set(band, 0, factors);
                rows = rows + constant(warp, Self::LANES as f64);
                unroll!(c in 0..LATER => {
                    let new = factors.mul_add(above[c], a.get(band, 1 + c));
                    a.set(band, 1 + c, new);
                    if c == 0 {
                        search.consider(rows, new.l1_norm());
                    }
                });
            }
        }
        search
    }
}
