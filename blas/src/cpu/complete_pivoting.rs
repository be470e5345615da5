//! The right-looking LU factorisation with complete pivoting, as in LAPACK's `getc2`.
//!
//! Only stiff least-squares problems need it, so all instruction sets share one copy.

use std::slice::from_raw_parts_mut;

use warpmath_device::{Complex64, Real, Scalar};
use warpmath_runtime::{narrow, widen};
use warpmath_simt::{Error, Executor};

use crate::engine::CompletePivotingTask;
use crate::plan::{least_normal, scale_and_inverse};

pub(super) fn run<S: Scalar>(
    executor: &mut Executor,
    task: &CompletePivotingTask,
) -> Result<(), Error> {
    let CompletePivotingTask { a, pivots, terms, status, tolerance, batch } = task;
    let (entries, n) = (a.entries(), a.columns());
    executor.parallel_for(batch.count(), entries.saturating_mul(2 * n), &|_, numbers| {
        for offsets in batch.iterations(numbers) {
            // SAFETY: the operands are dense, and this thread's. An entry has room for a real.
            unsafe {
                let mut elimination = Elimination::<S> {
                    a: from_raw_parts_mut(a.at(offsets).entry(0, 0), entries),
                    terms: from_raw_parts_mut(terms.at(offsets).entry(0, 0), entries),
                    n,
                    tolerance: *tolerance,
                };
                let pivots = from_raw_parts_mut(pivots.at(offsets).entry(0, 0), n);
                if elimination.is_singular_after_factorising(pivots) {
                    *status.at(offsets).entry(0, 0) = 1u32;
                }
            }
        }
        Ok(())
    })
}

/// A row-major matrix of `n` columns, and the largest term that has gone into each entry.
struct Elimination<'a, S: Scalar> {
    a: &'a mut [S],
    terms: &'a mut [S::Real],
    n: usize,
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
        let (mut search, mut is_singular) = (Search::default(), false);
        self.search_row(&mut search, 0..self.a.len());
        for (step, pivot) in pivots.iter_mut().enumerate() {
            is_singular |= search.largest <= self.tolerance * search.largest_term;
            let [row, column] = [search.place / self.n, search.place % self.n].map(|i| i.max(step));
            *pivot = [row as u32, column as u32];
            exchange(self.a, self.n, step, [row, column]);
            exchange(self.terms, self.n, step, [row, column]);
            search = self.eliminate(step);
        }
        is_singular
    }

    fn search_row(&self, search: &mut Search, entries: std::ops::Range<usize>) {
        for place in entries {
            let (own, term) = (size(self.a[place]), size(self.terms[place]));
            if own > search.largest {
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
        for first in (pivot + n..self.a.len()).step_by(n) {
            let factor = divide(self.a[first]);
            let underflows = size(factor) < least_normal(size_of::<S::Real>());
            let lost = if underflows { size(self.a[first]) / self.tolerance.powi(2) } else { 0.0 };
            self.a[first] = factor;
            for right in 1..n - step {
                let (above, own) = (pivot + right, first + right);
                self.a[own] -= factor * self.a[above];
                let term = size(factor) * size(self.a[above]).max(size(self.terms[above]));
                self.terms[own] = Real::of(term.max(lost).max(size(self.terms[own])));
            }
            self.search_row(&mut search, first + 1..first + n - step);
        }
        search
    }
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
