//! The right-looking LU factorisation with complete pivoting, as in LAPACK's `getc2`.
//!
//! Only least-squares problems that are stiff or of low rank need it, so all instruction sets share one copy.

use std::slice::from_raw_parts_mut;

use warpmath_device::{Complex64, Real, Scalar};
use warpmath_runtime::{narrow, widen};
use warpmath_simt::{Error, Executor};

use crate::engine::CompletePivotingTask;
use crate::plan::singular::CANCELLATION;
use crate::plan::{least_normal, scale_and_inverse};

pub(super) fn run<S: Scalar>(
    executor: &mut Executor,
    task: &CompletePivotingTask,
) -> Result<(), Error> {
    let CompletePivotingTask { a, pivots, terms, status, truncates, tolerance, batch } = task;
    let (entries, n) = (a.entries(), a.columns());
    executor.parallel_for(batch.count(), entries.saturating_mul(2 * n), &|_, numbers| {
        for offsets in batch.iterations(numbers) {
            // SAFETY: the operands are dense, and this thread's. An entry has room for a real.
            unsafe {
                let mut elimination = Elimination::<S> {
                    a: from_raw_parts_mut(a.at(offsets).entry(0, 0), entries),
                    terms: from_raw_parts_mut(terms.at(offsets).entry(0, 0), entries),
                    n,
                    truncates: *truncates,
                    tolerance: *tolerance,
                };
                let pivots = from_raw_parts_mut(pivots.at(offsets).entry(0, 0), n);
                let is_singular = elimination.is_singular_after_factorising(pivots);
                let status: &mut u32 = &mut *status.at(offsets).entry(0, 0);
                if *truncates {
                    let a = elimination.a;
                    *status =
                        mark_rank(a, from_raw_parts_mut(terms.at(offsets).entry(0, 0), n * n), n);
                } else if is_singular && *status == 0 {
                    *status = CompletePivotingTask::SWAMPED;
                }
            }
        }
        Ok(())
    })
}

/// Replaces the zero pivots of `lu` by ones, makes the `mask` of the others, and returns their number.
fn mark_rank<S: Scalar>(lu: &mut [S], mask: &mut [S], n: usize) -> u32 {
    mask.fill(S::zero());
    let mut rank = 0;
    for place in (0..n).map(|step| step * n + step) {
        let counts = !lu[place].is_zero();
        *(if counts { &mut mask[place] } else { &mut lu[place] }) = S::one();
        rank += u32::from(counts);
    }
    rank
}

/// A row-major matrix of `n` columns, and the largest term that has gone into each entry.
struct Elimination<'a, S: Scalar> {
    a: &'a mut [S],
    terms: &'a mut [S::Real],
    n: usize,
    truncates: bool,
    tolerance: f64,
}

/// What a search of the trailing matrix has found.
#[derive(Default)]
struct Search {
    /// The first largest entry, and its index in the whole matrix.
    largest: f64,
    place: usize,
    largest_term: f64,
}

fn size<S: Scalar>(value: S) -> f64 {
    widen(value).l1_norm()
}

impl<S: Scalar> Elimination<'_, S> {
    fn is_singular_after_factorising(&mut self, pivots: &mut [[u32; 2]]) -> bool {
        self.terms.fill(S::Real::default());
        if self.truncates {
            self.bound_entries();
        }
        let (mut search, mut is_singular) = (Search::default(), false);
        self.search_row(&mut search, 0..self.a.len(), 0.0);
        for (step, pivot) in pivots.iter_mut().enumerate() {
            is_singular |= search.largest <= self.tolerance * search.largest_term;
            let [row, column] = [search.place / self.n, search.place % self.n].map(|i| i.max(step));
            *pivot = [row as u32, column as u32];
            exchange(self.a, self.n, step, [row, column]);
            exchange(self.terms, self.n, step, [row, column]);
            if self.truncates {
                self.drop_noise(step, search.largest);
            }
            search = self.eliminate(step);
        }
        is_singular
    }

    /// Starts each term at the product of the scales of its row and its column, since an entry that is small
    /// beside those may be what is left of a cancellation. So may a small row or column.
    fn bound_entries(&mut self) {
        let rows = Vec::from_iter(
            self.a.chunks(self.n).map(|row| row.iter().map(|&own| size(own)).fold(0.0, f64::max)),
        );
        let largest = rows.iter().copied().fold(0.0, f64::max);
        for j in 0..self.n {
            let fractions =
                (self.a[j..].iter().step_by(self.n).zip(&rows)).map(|(&own, row)| size(own) / row);
            let column = fractions.fold(0.0, f64::max);
            for (term, row) in self.terms[j..].iter_mut().step_by(self.n).zip(&rows) {
                *term = Real::of(largest.min(CANCELLATION * row * column));
            }
        }
    }

    /// Zeroes what the search has passed over in the row and the column of `step`, if it exceeds the `pivot`.
    fn drop_noise(&mut self, step: usize, pivot: f64) {
        let first = step * self.n + step;
        for place in (first..first + self.n - step).chain((first..self.a.len()).step_by(self.n)) {
            if size(self.a[place]) > pivot {
                self.a[place] = S::zero();
            }
        }
    }

    /// Passes over the entries that are within the fraction `noise` of their terms.
    fn search_row(&self, search: &mut Search, entries: std::ops::Range<usize>, noise: f64) {
        for place in entries {
            let (own, term) = (size(self.a[place]), size(self.terms[place]));
            if own > search.largest && (noise == 0.0 || own > noise * term) {
                (search.largest, search.place) = (own, place);
            }
            if term > search.largest_term {
                search.largest_term = term;
            }
        }
    }

    /// Clears the column below the pivot of `step`, and searches what is left.
    fn eliminate(&mut self, step: usize) -> Search {
        let (n, mut search) = (self.n, Search::default());
        let pivot = step * n + step;
        let divide = divisor(self.a[pivot]);
        let (pivot_size, pivot_term) = (size(self.a[pivot]), size(self.terms[pivot]));
        let noise = if self.truncates { noise_after(step, n, self.tolerance) } else { 0.0 };
        for first in (pivot + n..self.a.len()).step_by(n) {
            let factor = divide(self.a[first]);
            let underflows = size(factor) < least_normal(size_of::<S::Real>()) && !self.truncates;
            let lost = if underflows { size(self.a[first]) / self.tolerance.powi(2) } else { 0.0 };
            // What the multiplier's own rounding error is relative to.
            let doubt = match self.truncates && pivot_size > 0.0 {
                true => size(self.terms[first]).max(size(factor) * pivot_term) / pivot_size,
                false => 0.0,
            };
            self.a[first] = factor;
            for right in 1..n - step {
                let (above, own) = (pivot + right, first + right);
                self.a[own] -= factor * self.a[above];
                let beside = size(self.a[above]);
                let term = (size(factor) * beside.max(size(self.terms[above]))).max(doubt * beside);
                let term = term.max(lost).max(size(self.terms[own]));
                self.terms[own] = Real::of(term);
            }
            self.search_row(&mut search, first + 1..first + n - step, noise);
        }
        search
    }
}

/// The most that rounding leaves of an entry that should be zero after a `step`, as a fraction of its largest
/// term. `complete_pivoting.cu` has the same.
fn noise_after(step: usize, n: usize, tolerance: f64) -> f64 {
    tolerance * (2.0 + step as f64 * (step as f64).sqrt() / 4.0 + n as f64 / 2.0)
}

/// Moves an entry of a row-major matrix of `n` columns to the diagonal, at `step`.
fn exchange<E>(matrix: &mut [E], n: usize, step: usize, [row, column]: [usize; 2]) {
    (0..n).for_each(|j| matrix.swap(step * n + j, row * n + j));
    matrix.chunks_mut(n).for_each(|own| own.swap(step, column));
}

/// Divides by a `pivot` that is at least as large, however tiny or huge. Dividing by zero gives zero.
fn divisor<S: Scalar>(pivot: S) -> impl Fn(S) -> S {
    let (scale, inverse) = scale_and_inverse(widen(pivot), size_of::<f64>());
    let inverse = if size(pivot) == 0.0 { Complex64::ZERO } else { inverse };
    move |value| narrow(widen(value) * scale * inverse)
}
