//! Sums down the columns of dense planes, a few columns at a time.
//!
//! Rows are too short for wide registers, so all instruction sets share one copy.

use std::array::from_fn;

use warpmath_device::Real;

use crate::cpu::prefetcher::Prefetcher;
use crate::cpu::tuning::{MAX_SERIAL_ROWS, MAX_SHORT_ROW};
use crate::program::Op;

/// So many planes that follow each other, each of `rows` rows of `row` values.
#[derive(Clone, Copy)]
pub(super) struct Planes {
    pub count: usize,
    pub rows: usize,
    pub row: usize,
}

/// Evaluates `$body` for each group of up to four columns, with its `$first` and its constant `$width`.
macro_rules! for_columns {
    ($row:expr, |$first:ident, $width:ident| $body:expr) => {
        for $first in (0..$row).step_by(4) {
            for_columns!(@widths $row - $first, $width, $body, 1 2 3);
        }
    };
    (@widths $left:expr, $width:ident, $body:expr, $($narrow:literal)*) => {
        match $left {
            $($narrow => {
                const $width: usize = $narrow;
                $body
            })*
            _ => {
                const $width: usize = 4;
                $body
            }
        }
    };
}

/// The smaller value, in which NaN wins and -0 is below 0.
#[inline(always)]
fn minimum<T: Real>(a: T, b: T) -> T {
    let (first, second) = (if a < b { a } else { b }, if b < a { b } else { a });
    // Each order of the comparison gives a NaN or a zero that the other might miss.
    let mut both = first;
    bytemuck::bytes_of_mut(&mut both)
        .iter_mut()
        .zip(bytemuck::bytes_of(&second))
        .for_each(|(a, b)| *a |= b);
    both
}

impl Planes {
    /// Writes a row of totals for each plane, by a sum, a minimum or a maximum.
    ///
    /// # Safety
    /// The planes must be readable at `from`, and their totals writable at `to`.
    #[inline(never)]
    pub unsafe fn totals<T: Real>(
        self,
        op: Op,
        from: *const T,
        to: *mut T,
        prefetcher: &mut Prefetcher,
    ) {
        // SAFETY: each group of columns is within the rows.
        for_columns!(self.row, |first, WIDTH| unsafe {
            let (from, to) = (from.add(first), to.add(first));
            match op {
                Op::Minimum => self.totals_by::<T, WIDTH>(from, to, prefetcher, minimum),
                Op::Maximum => {
                    self.totals_by::<T, WIDTH>(from, to, prefetcher, |a, b| -minimum(-a, -b))
                }
                _ => self.totals_by::<T, WIDTH>(from, to, prefetcher, |a, b| a + b),
            }
        });
    }

    /// # Safety
    /// The planes and their totals must have `WIDTH` columns from these addresses on.
    #[inline(always)]
    unsafe fn totals_by<T: Real, const WIDTH: usize>(
        self,
        from: *const T,
        to: *mut T,
        prefetcher: &mut Prefetcher,
        combine: impl Fn(T, T) -> T + Copy,
    ) {
        let Self { count, rows, row } = self;
        let each = |rows: usize, prefetcher: &mut Prefetcher| {
            for plane in 0..count {
                if rows > 4 {
                    prefetcher.advance();
                }
                // SAFETY: the caller vouches for this plane and its totals.
                unsafe {
                    let from = from.add(plane * rows * row);
                    *to.add(plane * row).cast::<[T; WIDTH]>() = match rows {
                        ..=MAX_SERIAL_ROWS => in_fours(from, rows, row, combine),
                        _ => pairwise(from, rows, row, combine),
                    };
                }
            }
        };
        // With so few rows, a loop over them would take most of the time.
        match rows {
            2 => each(2, prefetcher),
            3 => each(3, prefetcher),
            _ => each(rows, prefetcher),
        }
    }

    /// Writes the sum up to each row of each plane. The row of `sums` gets the last, and if they `go_on`, they
    /// start from it.
    ///
    /// # Safety
    /// The planes must be readable at `from` and writable at `to`, and `sums` must have a row.
    #[inline(never)]
    pub unsafe fn running_sums<T: Real>(
        self,
        from: *const T,
        to: *mut T,
        (sums, go_on): (*mut T, bool),
        prefetcher: &mut Prefetcher,
    ) {
        let Self { count, rows, row } = self;
        // SAFETY: each group of columns is within the rows.
        for_columns!(row, |first, WIDTH| unsafe {
            let kept = sums.add(first).cast::<[T; WIDTH]>();
            let (start, mut at) = (if go_on { *kept } else { [T::zero(); WIDTH] }, first);
            let mut sums = start;
            for _ in 0..count {
                if rows > 4 {
                    prefetcher.advance();
                }
                sums = start;
                for _ in 0..rows {
                    sums = from_fn(|column| sums[column] + *from.add(at + column));
                    *to.add(at).cast() = sums;
                    at += row;
                }
            }
            *kept = sums;
        });
    }

    /// Turns the running sums of one chunk into those of its lines. `execute/fold.rs` explains the clamping.
    ///
    /// # Safety
    /// The one plane must be writable at `sums`.
    pub unsafe fn clamp<T: Real>(
        self,
        sums: *mut T,
        [starts, totals, ends]: [[T; MAX_SHORT_ROW]; 3],
    ) {
        // SAFETY: the caller vouches for the plane.
        let plane = unsafe { std::slice::from_raw_parts_mut(sums, self.rows * self.row) };
        for row in plane.chunks_exact_mut(self.row) {
            for (own, ((start, total), end)) in
                row.iter_mut().zip(starts.into_iter().zip(totals).zip(ends))
            {
                let sum = start + *own;
                *own = if (sum > end) & (*own <= total) | (sum < end) & (*own >= total) {
                    end
                } else {
                    sum
                };
            }
        }
    }
}

/// Combines the rows four at a time, and those results in turn.
///
/// # Safety
/// At least one row of `WIDTH` values must be readable at `from`, and the others `pitch` apart.
#[inline(always)]
unsafe fn in_fours<T: Real, const WIDTH: usize>(
    from: *const T,
    rows: usize,
    pitch: usize,
    combine: impl Fn(T, T) -> T,
) -> [T; WIDTH] {
    // SAFETY: the caller vouches for each row.
    let row = |number: usize| unsafe { *from.add(number * pitch).cast::<[T; WIDTH]>() };
    let both = |a: [T; WIDTH], b: [T; WIDTH]| from_fn(|column| combine(a[column], b[column]));
    let (mut total, mut next) = (row(0), 1);
    while next + 4 <= rows {
        total =
            both(total, both(both(row(next), row(next + 1)), both(row(next + 2), row(next + 3))));
        next += 4;
    }
    for number in (next..rows).take(3) {
        total = both(total, row(number));
    }
    total
}

/// # Safety
/// The requirements are those of [`in_fours`].
unsafe fn pairwise<T: Real, const WIDTH: usize>(
    from: *const T,
    rows: usize,
    pitch: usize,
    combine: impl Fn(T, T) -> T + Copy,
) -> [T; WIDTH] {
    // SAFETY: each half has some of the caller's rows.
    unsafe {
        if rows <= MAX_SERIAL_ROWS {
            return in_fours(from, rows, pitch, combine);
        }
        let first: [T; WIDTH] = pairwise(from, rows / 2, pitch, combine);
        let second: [T; WIDTH] =
            pairwise(from.add(rows / 2 * pitch), rows - rows / 2, pitch, combine);
        from_fn(|column| combine(first[column], second[column]))
    }
}
