//! Gaussian elimination with scaled rows and partial pivoting, on one system at a time.
//!
//! A periodic system is taken in the order 0, n - 1, 1, n - 2 and so on, which makes it a band with
//! two diagonals on each side. As in LINPACK's condition estimate, a probe of ±1, with the signs
//! that make it grow, is solved beside `b`. The matrix is singular if a pivot is within its running
//! error bound and the probe grows too much. The probe alone would also refuse a matrix whose columns differ in scale.

use warpmath_device::{Result, Scalar};
use warpmath_runtime::widen;
use warpmath_simt::{Grid, ThreadPool};

use super::Arrays;
use crate::scalar::{Scale, divide, not_a_number, real, size};
use crate::tridiagonal::systems::{
    B, DIAGONAL, LOWER, OPERANDS, STATUS, Status, Systems, UPPER, X,
};
use crate::tridiagonal::tuning::{CYCLES_PER_ROW, Limits};

/// Solves the systems that are [`Status::Pending`]. Systems without rows need not be marked.
pub(super) fn solve<T: Scalar>(pool: &ThreadPool, systems: &Systems, arrays: Arrays) -> Result<()> {
    let (n, limits) = (systems.rows.len, Limits::of(systems.element()));
    let values = n.saturating_mul(2 + if systems.is_periodic { 5 } else { 3 });
    let grid = Grid::new(systems.batch.count(), n.saturating_mul(CYCLES_PER_ROW));
    let grid = grid.with_shared(values.saturating_mul(size_of::<T>()));
    Ok(pool.launch_scalar(grid, &|blocks, shared| {
        let factors = if n == 0 { &mut [] } else { &mut shared.values::<T>()[..values] };
        for offsets in systems.batch.iterations(blocks) {
            let system = System { systems, arrays, offsets, limits, shrink: 1.0 };
            // SAFETY: no other block has this system, and the Thomas algorithm has given it a status.
            unsafe {
                if n == 0 || *arrays.at::<u32>(STATUS, offsets[STATUS]) == Status::Pending as u32 {
                    let status = match systems.is_periodic {
                        true => system.solve::<T, 5>(factors),
                        false => system.solve::<T, 3>(factors),
                    };
                    arrays.set_status(&offsets, status);
                }
            }
        }
    })?)
}

struct System<'a> {
    systems: &'a Systems<'a>,
    arrays: Arrays,
    offsets: [isize; OPERANDS],
    limits: Limits,
    /// The power of two that `b` is multiplied by.
    shrink: f64,
}

/// The entries of a row in the `WIDTH` columns from the current one on.
#[derive(Clone, Copy)]
struct Row<T, const WIDTH: usize> {
    entries: [T; WIDTH],
    /// A bound on the error of each entry, in rounding errors.
    errors: [f64; WIDTH],
    b: T,
    probe: T,
}

impl<T: Scalar, const WIDTH: usize> Row<T, WIDTH> {
    fn zero() -> Self {
        Self { entries: [T::zero(); WIDTH], errors: [0.0; WIDTH], b: T::zero(), probe: T::zero() }
    }

    /// Eliminates the first entry, and moves on to the next column.
    fn minus_multiple_of(&self, pivot: &Self) -> Self {
        let (factor, mut row) = (divide(self.entries[0], pivot.entries[0]), Self::zero());
        let factor_error =
            (self.errors[0] + size(factor) * pivot.errors[0]) / size(pivot.entries[0]);
        for i in 1..WIDTH {
            row.entries[i - 1] = self.entries[i] - factor * pivot.entries[i];
            row.errors[i - 1] = self.errors[i]
                + size(factor) * pivot.errors[i]
                + factor_error * size(pivot.entries[i]);
        }
        Self { b: self.b - factor * pivot.b, probe: self.probe - factor * pivot.probe, ..row }
    }
}

impl System<'_> {
    fn at<T>(&self, operand: usize, index: usize) -> *mut T {
        let step = self.systems.rows.strides[operand];
        self.arrays.at(operand, self.offsets[operand] + index as isize * step)
    }

    /// The index of the row or the unknown that has this `position` in the band.
    fn index(&self, position: usize) -> usize {
        match self.systems.is_periodic {
            true if position % 2 == 1 => self.systems.rows.len - 1 - position / 2,
            true => position / 2,
            false => position,
        }
    }

    fn position(&self, index: usize) -> usize {
        let from_end = self.systems.rows.len - 1 - index;
        if self.systems.is_periodic { (2 * index).min(2 * from_end + 1) } else { index }
    }

    /// The scaled row at `position`, from `column` on. It is `None` if an entry is not finite.
    fn row<T: Scalar, const WIDTH: usize>(
        &self,
        position: usize,
        column: usize,
    ) -> Option<Row<T, WIDTH>> {
        let (n, mut row) = (self.systems.rows.len, Row::zero());
        if position >= n {
            return Some(row);
        }
        let (index, wraps) = (self.index(position), self.systems.is_periodic);
        // SAFETY: the row exists in each input.
        let read = |operand| unsafe { *self.at::<T>(operand, index) };
        let terms = [
            match index.checked_sub(1) {
                Some(before) => (before, read(LOWER)),
                None if wraps => (n - 1, read(LOWER)),
                None => (index, T::zero()),
            },
            (index, read(DIAGONAL)),
            match index + 1 < n {
                true => (index + 1, read(UPPER)),
                false if wraps => (0, read(UPPER)),
                false => (index, T::zero()),
            },
        ];
        let sizes = terms.map(|(_, entry)| size(entry));
        sizes.iter().all(|size| size.is_finite()).then(|| {
            let scale = Scale::normalizing(sizes.into_iter().fold(0.0, f64::max));
            for (index, entry) in terms {
                let (at, entry) = (self.position(index) - column, scale.times(entry));
                row.entries[at] += entry;
                row.errors[at] += size(entry);
            }
            Row { b: scale.times(read(B) * real(self.shrink)), ..row }
        })
    }

    /// Makes `factors` the rows of U, each followed by its `b` and its probe. Returns true if a pivot
    /// is lost, or else the status of a system that has no solution.
    fn eliminate<T: Scalar, const WIDTH: usize>(&self, factors: &mut [T]) -> Result<bool, Status> {
        let (mut window, below, mut has_lost_pivot) =
            ([Row::<T, WIDTH>::zero(); 3], WIDTH / 2, false);
        for (position, row) in window[..below].iter_mut().enumerate() {
            *row = self.row(position, 0).ok_or(Status::Solved)?;
        }
        for (column, factor) in factors.chunks_exact_mut(WIDTH + 2).enumerate() {
            window[below] = self.row(column + below, column).ok_or(Status::Solved)?;
            for other in 1..=below {
                if size(window[other].entries[0]) > size(window[0].entries[0]) {
                    window.swap(0, other);
                }
            }
            let mut pivot = window[0];
            if pivot.entries[0].is_zero() {
                return Err(Status::Singular);
            }
            // The bound may have overflowed to NaN.
            let is_known = pivot.errors[0] < self.limits.singular_growth * size(pivot.entries[0]);
            has_lost_pivot |= !is_known;
            pivot.probe += real(1f64.copysign(widen(pivot.probe).re));
            for other in 1..=below {
                window[other - 1] = window[other].minus_multiple_of(&pivot);
            }
            factor[..WIDTH].copy_from_slice(&pivot.entries);
            factor[WIDTH..].copy_from_slice(&[pivot.b, pivot.probe]);
        }
        Ok(has_lost_pivot)
    }

    /// Solves U for the right-hand side in entry `side` of each row, and passes on each unknown.
    fn substitute<T: Scalar, const WIDTH: usize>(
        factors: &[T],
        side: usize,
        mut found: impl FnMut(usize, T),
    ) {
        let mut known = [T::zero(); WIDTH];
        for (position, row) in factors.chunks_exact(WIDTH + 2).enumerate().rev() {
            known.copy_within(..WIDTH - 1, 1);
            known[0] =
                divide((1..WIDTH).rev().fold(row[side], |sum, i| sum - row[i] * known[i]), row[0]);
            found(position, known[0]);
        }
    }

    /// # Safety
    /// Only this thread may work on the system.
    unsafe fn solve<T: Scalar, const WIDTH: usize>(&self, factors: &mut [T]) -> Status {
        let outcome = self.eliminate::<T, WIDTH>(factors);
        let is_safe = |row: &[T]| size(row[WIDTH]) < self.limits.largest_b;
        if outcome.is_ok() && self.shrink == 1.0 && !factors.chunks_exact(WIDTH + 2).all(is_safe) {
            // SAFETY: it is the same system.
            return unsafe {
                Self { shrink: self.limits.shrink, ..*self }.solve::<T, WIDTH>(factors)
            };
        }
        let growth = real::<T>(self.shrink.recip());
        // SAFETY: the unknown exists, and the caller vouches for the system.
        let write = |position, x: T| unsafe { *self.at::<T>(X, self.index(position)) = x * growth };
        let outcome = outcome.and_then(|has_lost_pivot| {
            let mut is_regular = true;
            if has_lost_pivot {
                let check = |_, x| is_regular &= size(x) < self.limits.singular_growth;
                Self::substitute::<T, WIDTH>(factors, WIDTH + 1, check);
            }
            if is_regular { Ok(()) } else { Err(Status::Singular) }
        });
        match outcome {
            Ok(()) => Self::substitute::<T, WIDTH>(factors, WIDTH, write),
            Err(_) => {
                (0..self.systems.rows.len).for_each(|position| write(position, not_a_number()))
            }
        }
        outcome.err().unwrap_or(Status::Solved)
    }
}
