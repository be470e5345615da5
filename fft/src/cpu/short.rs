//! Spread lines that take only a head and one merge, of radix 4 or 8.
//!
//! Setting up the general passes would take as long as running them. Here they are one function
//! whose strides are constants, and which gives the same bits.

use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_simt::{Float, Kernel, Lanes, Shared, Stores, Warp};

use super::ahead::{Ahead, LOOKAHEAD_BYTES};
use super::butterfly::power_of_two;
use super::head::head;
use super::input::Twiddled;
use super::lanes::Split;
use super::lines::Job;
use super::table::Table;
use crate::plan::cpu::has_head;

/// Each line is a block. Its maker vouches for the job, on dense lines of these `sides`.
pub(super) struct Short<'a, T> {
    pub job: &'a Job<T>,
    pub sides: [usize; 2],
    /// Of the merge.
    pub twiddles: &'a Table<T>,
    /// Streaming only if every line is aligned.
    pub stores: Stores,
}

/// The rows and columns of the lines that it takes.
pub(super) const SIDES: [[usize; 2]; 5] = [[4, 4], [8, 4], [8, 8], [16, 4], [16, 8]];

impl<T: Float> Kernel for Short<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, lines: Range<usize>, _: &mut Shared) {
        if self.job.is_far {
            self.by_sides::<W, true>(warp, lines);
            self.stores.finish();
        } else {
            self.by_sides::<W, false>(warp, lines);
        }
    }
}

impl<T: Float> Short<'_, T> {
    #[inline(always)]
    fn by_sides<W: Warp, const FAR: bool>(&self, warp: W, lines: Range<usize>) {
        match self.sides {
            [4, _] => self.each_line::<W, 4, 4, FAR>(warp, lines),
            [8, 4] => self.each_line::<W, 8, 4, FAR>(warp, lines),
            [8, _] => self.each_line::<W, 8, 8, FAR>(warp, lines),
            [_, 4] => self.each_line::<W, 16, 4, FAR>(warp, lines),
            _ => self.each_line::<W, 16, 8, FAR>(warp, lines),
        }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn each_line<W: Warp, const ROWS: usize, const COLUMNS: usize, const FAR: bool>(
        &self,
        warp: W,
        lines: Range<usize>,
    ) {
        if const { !has_head(ROWS, Lanes::<T, W>::COUNT, size_of::<T>()) } {
            unreachable!("the planner has no such head");
        } else {
            let (Job { from, to, scaling, .. }, lanes) = (*self.job, Lanes::<T, W>::COUNT);
            let (twiddles, reals) = (self.twiddles.start(), Split::<T, W>::REALS);
            let signs = Lanes::splat(warp, T::ONE).zip(Lanes::splat(warp, scaling.sign))[0];
            // A register for each point is more than enough, and aligned.
            let mut work = MaybeUninit::<[[Lanes<T, W>; ROWS]; COLUMNS]>::uninit();
            let work = work.as_mut_ptr().cast::<T>();
            let stores = if FAR { self.stores } else { Stores::Cached };
            for line in lines {
                if FAR {
                    let line_bytes = ROWS * COLUMNS * size_of::<[T; 2]>();
                    let later = from.line(line + LOOKAHEAD_BYTES / line_bytes);
                    Ahead::new(later, 2 * ROWS * COLUMNS).fetch(line_bytes);
                }
                let (from, to) = (from.line(line), to.line(line));
                // SAFETY: see the type. The head fills a row of `work` for each column, and the
                // table has `COLUMNS - 1` factors for each entry of a row.
                unsafe {
                    for column in (0..2 * COLUMNS / lanes).map(|register| register * lanes / 2) {
                        let row = |i| work.add(2 * ROWS * (column + i));
                        head::<T, W, ROWS>(warp, (from.add(2 * column), COLUMNS), Some(signs), row);
                    }
                    for entry in 0..ROWS / lanes {
                        let (at, factors) =
                            (entry * reals, twiddles.add(entry * (COLUMNS - 1) * reals));
                        power_of_two::<_, COLUMNS>(
                            #[inline(always)]
                            |leg| {
                                let value = Split::load(warp, work.add(at + 2 * ROWS * leg));
                                if leg == 0 {
                                    return Twiddled(value, None);
                                }
                                let twiddle = Split::load(warp, factors.add((leg - 1) * reals));
                                Twiddled(value, Some(twiddle))
                            },
                            #[inline(always)]
                            |k, value| {
                                let scaled = value.scaled(Split::splat(warp, scaling.output));
                                scaled.write(to.add(at + 2 * ROWS * k), stores);
                            },
                        );
                    }
                }
            }
        }
    }
}
