//! The unblocked LU factorisations of a [`Panel`], with partial pivoting: right-looking for rows
//! that fit the registers, and Crout's for all others.

use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, MAX_LANES, Warp, unroll};

use super::arithmetic::{is_safe, pivot_scale, reciprocal};
use super::matrix::Offsets;
use super::panel::{Failures, Panel, by_row_length, note_failures};
use crate::engine::Matrix;

/// The [`tag`] of row 0.
const FIRST_TAG: u32 = 1 << 24;

/// Where each lane's pivots go. They count from `first_row`.
#[derive(Clone, Copy)]
pub(super) struct Pivots<'a> {
    pub matrix: &'a Matrix,
    pub offsets: &'a Offsets,
    pub first_row: usize,
}

impl Pivots<'_> {
    /// Records each lane's pivot row for `step`.
    ///
    /// # Safety
    /// Each lane's pivots must have that step, and be this thread's.
    #[inline(always)]
    pub unsafe fn write(self, step: usize, rows: &[usize]) {
        let first = self.matrix.entry::<u32>(step, 0);
        for (&offset, &row) in self.offsets.iter().zip(rows) {
            // SAFETY: the caller vouches for the step.
            unsafe { *first.offset(offset) = (self.first_row + row) as u32 };
        }
    }
}

/// The first largest entry of a column so far, in each lane.
#[derive(Clone, Copy)]
pub(super) struct PivotSearch<T: Float, W: Warp> {
    pub largest: Lanes<T, W>,
    /// The [`tag`] of its row.
    place: Lanes<T, W>,
}

/// A row number in every word, so that floats can select and compare it. The tags of the first 2^30
/// rows are normal numbers.
#[inline(always)]
fn tag<T: Float, W: Warp>(warp: W, row: usize) -> Lanes<T, W> {
    Lanes::splat(warp, FIRST_TAG + row as u32).cast_bits()
}

impl<T: Float, W: Warp> PivotSearch<T, W> {
    /// A search that stays at `row` unless it meets a number other than 0.
    #[inline(always)]
    pub fn starting_at(warp: W, row: usize) -> Self {
        Self { largest: Lanes::zero(warp), place: tag(warp, row) }
    }

    #[inline(always)]
    pub fn consider(&mut self, row: usize, magnitude: Lanes<T, W>) {
        self.join(Self { largest: magnitude, place: tag(magnitude.warp(), row) });
    }

    /// Takes in a search of later rows.
    #[inline(always)]
    pub fn join(&mut self, later: Self) {
        let is_larger = self.largest.below(later.largest);
        self.largest = is_larger.select(later.largest, self.largest);
        self.place = is_larger.select(later.place, self.place);
    }

    /// The row that each lane has found.
    #[inline(always)]
    pub fn places(self) -> [usize; MAX_LANES] {
        let (words, mut places) = (self.place.cast_bits::<u32>(), [0; MAX_LANES]);
        unroll!(lane in 0..Lanes::<T, W>::COUNT => {
            places[lane] = (words.as_slice()[lane * size_of::<T>() / 4] - FIRST_TAG) as usize;
        });
        places
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// What multiplies column `j` to divide it by `pivot`. Dividing by zero gives zero, and is
    /// noted in `failures`.
    ///
    /// For a tiny or huge pivot, it first scales the column's entries from `first_row` on. That is
    /// a branch, since every step waits for this.
    ///
    /// # Safety
    /// The panel must be valid, and have column `j`.
    #[inline(always)]
    pub unsafe fn reciprocal(
        self,
        pivot: Split<T, W, COMPLEX>,
        [first_row, j]: [usize; 2],
        failures: &mut Failures,
    ) -> Split<T, W, COMPLEX> {
        let zero = Lanes::zero(self.entries.warp);
        if is_safe(pivot.l1_norm()) {
            return pivot.unscaled_reciprocal();
        }
        let (scale, is_zero) = (pivot_scale(pivot), pivot.l1_norm().equals(zero));
        note_failures(failures, is_zero.votes(), j);
        // SAFETY: the caller vouches for the column.
        unsafe { self.scale_column([first_row, j], scale) };
        Split::select(is_zero, Split::real(zero), reciprocal(pivot.scaled(scale)))
    }

    /// Factorises in place, and notes zero pivots in `failures`.
    ///
    /// # Safety
    /// The panel must be valid, and `pivots` must have an entry for each step in each lane.
    #[inline(always)]
    pub unsafe fn lu(self, pivots: Pivots, failures: &mut Failures) {
        // SAFETY: each form gets a valid panel of the kind that it takes.
        unsafe { by_row_length!(self, lu_right_looking or Self::lu_crout, pivots, failures) }
    }

    /// Each step passes over the rows twice: to pick out the pivot's row, and to update the others.
    ///
    /// # Safety
    /// The panel and `pivots` must be fit for [`lu`](Self::lu), with `N` columns.
    #[inline(always)]
    unsafe fn lu_right_looking<const N: usize>(self, pivots: Pivots, failures: &mut Failures) {
        let Self { entries, shape: [rows, _], .. } = self;
        entries.warp.codelet(
            #[inline(always)]
            move || {
                let panel = Self { entries: entries.dense::<N>(), ..self };
                let mut search = PivotSearch::starting_at(entries.warp, 0);
                // SAFETY: every row is below `rows`, and every step below both `rows` and `N`.
                unsafe {
                    for i in 0..rows {
                        search.consider(i, panel.entries.get(i, 0).l1_norm());
                    }
                    macro_rules! steps {
                        ($($j:literal)*) => {$(
                            if const { $j < N } && $j < rows {
                                pivots.write($j, &search.places()[..Lanes::<T, W>::COUNT]);
                                panel.eliminate::<N, $j>(&mut search, failures);
                            }
                        )*};
                    }
                    const { assert!(N <= 8) };
                    steps!(0 1 2 3 4 5 6 7);
                }
            },
        );
    }

    /// Step `J` of [`lu_right_looking`](Self::lu_right_looking). `search` has its pivots, and gets
    /// those of the next step.
    ///
    /// # Safety
    /// The panel must be valid, with `N` columns and more than `J` rows.
    #[inline(always)]
    unsafe fn eliminate<const N: usize, const J: usize>(
        self,
        search: &mut PivotSearch<T, W>,
        failures: &mut Failures,
    ) {
        let Self { entries, shape: [rows, _], .. } = self;
        entries.warp.operation(
            #[inline(always)]
            // SAFETY: every row is below `rows`, and every column below `N`.
            move || unsafe {
                let (a, warp, place) = (entries.dense::<N>(), entries.warp, search.place);
                let mut chosen = [Split::real(Lanes::zero(warp)); N];
                unroll!(c in 0..N => { chosen[c] = a.get(J, c) });
                for i in J + 1..rows {
                    let is_pivot = place.equals(tag(warp, i));
                    unroll!(c in 0..N => {
                        chosen[c] = Split::select(is_pivot, a.get(i, c), chosen[c]);
                    });
                }
                let panel = Self { entries: a, ..self };
                let reciprocal = panel.reciprocal(chosen[J], [J, J], failures);
                let mut next = PivotSearch::starting_at(warp, J + 1);
                for i in J + 1..rows {
                    let is_pivot = place.equals(tag(warp, i));
                    let factor = Split::select(is_pivot, a.get(J, J), a.get(i, J)) * reciprocal;
                    unroll!(c in 0..J => {
                        a.set(i, c, Split::select(is_pivot, a.get(J, c), a.get_to_blend(i, c)));
                    });
                    a.set(i, J, factor);
                    unroll!(right in 0..N.saturating_sub(J + 1) => {
                        let c = J + 1 + right;
                        let old = Split::select(is_pivot, a.get(J, c), a.get(i, c));
                        let new = (-factor).mul_add(chosen[c], old);
                        a.set(i, c, new);
                        if right == 0 {
                            next.consider(i, new.l1_norm());
                        }
                    });
                }
                unroll!(c in 0..N => { a.set(J, c, chosen[c]) });
                *search = next;
            },
        );
    }

    /// Each step finishes a column and a row, from sums that stay in registers.
    ///
    /// # Safety
    /// The panel and `pivots` must be fit for [`lu`](Self::lu).
    #[inline(always)]
    unsafe fn lu_crout(self, pivots: Pivots, failures: &mut Failures) {
        let Self { entries, shape: [rows, columns] } = self;
        entries.warp.codelet(
            #[inline(always)]
            move || {
                let a = entries.by_rows();
                let panel = Self { entries: a, ..self };
                for j in 0..rows.min(columns) {
                    // SAFETY: every index is within the panel's shape. Every pivot is a row of the
                    // panel.
                    unsafe {
                        let places = &panel.update_column(j, j..rows).places();
                        let pivot = a.gather(places, j);
                        a.swap_rows(j, places, columns);
                        pivots.write(j, &places[..Lanes::<T, W>::COUNT]);
                        let reciprocal = self.reciprocal(pivot, [j + 1, j], failures);
                        panel.multiply_column(j, j + 1..rows, reciprocal);
                        panel.update_row(j);
                    }
                }
            },
        );
    }

    /// Subtracts from some `rows` of column `j` what the earlier columns contribute, and searches them.
    ///
    /// # Safety
    /// The panel must be valid, and have those entries.
    #[inline(always)]
    pub unsafe fn update_column(self, j: usize, rows: Range<usize>) -> PivotSearch<T, W> {
        let (a, first) = (self.entries, rows.start);
        let (below, right) = (a.starting_at(first, 0), a.transposed().starting_at(j, 0));
        let mut search = PivotSearch::starting_at(a.warp, first);
        // SAFETY: the sums run over the first `j` entries of these rows and of column `j`.
        unsafe {
            below.dots::<false>(
                [rows.len(), j],
                right,
                #[inline(always)]
                |i, sum| {
                    let value = below.get(i, j) - sum;
                    below.set(i, j, value);
                    search.consider(first + i, value.l1_norm());
                },
            );
        }
        search
    }

    /// Subtracts from row `j`, to the right of the diagonal, what the earlier rows contribute.
    ///
    /// # Safety
    /// The panel must be valid, and `j` must be a step.
    #[inline(always)]
    pub unsafe fn update_row(self, j: usize) {
        let a = self.entries;
        // SAFETY: the sums run over the first `j` entries of row `j` and of the later columns.
        unsafe {
            a.transposed().starting_at(j + 1, 0).dots::<false>(
                [self.shape[1] - j - 1, j],
                a.starting_at(j, 0),
                #[inline(always)]
                |i, sum| a.set(j, j + 1 + i, a.get(j, j + 1 + i) - sum),
            );
        }
    }

    /// Multiplies some `rows` of column `j` by `factor`.
    ///
    /// # Safety
    /// The panel must be valid, and have those entries.
    #[inline(always)]
    pub unsafe fn multiply_column(
        self,
        j: usize,
        rows: Range<usize>,
        factor: Split<T, W, COMPLEX>,
    ) {
        for i in rows {
            // SAFETY: the caller vouches for the entry.
            unsafe { self.entries.set(i, j, self.entries.get(i, j) * factor) };
        }
    }
}
