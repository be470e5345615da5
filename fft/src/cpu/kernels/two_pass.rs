//! A second route for single transforms of only two passes: a first butterfly, and a Cooley-Tukey
//! pass of radix 4 or 8.
//!
//! Setting up the general passes would take as long as running them. Here they are one function
//! whose strides are constants, and which gives the same bits.

use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, Shared, Stores, Warp};

use super::butterfly::power_of_two;
use super::first_pass::first_pass;
use super::input::Twiddled;
use super::table::Table;
use crate::cpu::job::Job;
use crate::cpu::tuning::LOOKAHEAD_BYTES;
use crate::plan::cpu::has_first_butterfly;

/// The radices of the two passes, for each line that has a kernel.
const SIDES: [[usize; 2]; 5] = [[4, 4], [8, 4], [8, 8], [16, 4], [16, 8]];

/// True if the active level has a kernel for passes of these two radices.
pub(crate) fn has_kernel(sides: [usize; 2]) -> Result<bool> {
    Ok(SIDES.contains(&sides) && Level::active()?.has_fixed_size_kernels())
}

/// Runs the job, given the `twiddles` of the second pass.
///
/// # Safety
/// `sides` must [have a kernel](has_kernel), and the job must be made for dense lines whose length
/// is their product. To stream, every output line must start a cache line.
#[inline(always)]
pub(crate) unsafe fn run<T: Float>(
    executor: &mut Executor,
    job: &Job<T>,
    sides: [usize; 2],
    twiddles: &Table<T>,
    stores: Stores,
) -> Result<(), Error> {
    let grid = Grid::new(job.count(), 4 * sides[0] * sides[1]);
    executor.launch(grid, &TwoPass { job, sides, twiddles, stores })
}

/// The kernel of [`run`], in which each line is a block.
struct TwoPass<'a, T> {
    job: &'a Job<T>,
    sides: [usize; 2],
    twiddles: &'a Table<T>,
    stores: Stores,
}

impl<T: Float> Kernel for TwoPass<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, lines: Range<usize>, _: &mut Shared) {
        if const { !W::HAS_FIXED_SIZE_KERNELS } {
            unreachable!("this level takes the general passes");
        } else if self.job.cache().exceeds_cache {
            self.by_sides::<W, true>(warp, lines);
            self.stores.finish();
        } else {
            self.by_sides::<W, false>(warp, lines);
        }
    }
}

impl<T: Float> TwoPass<'_, T> {
    #[inline(always)]
    fn by_sides<W: Warp, const UNCACHED: bool>(&self, warp: W, lines: Range<usize>) {
        match self.sides {
            [4, _] => self.each_line::<W, 4, 4, UNCACHED>(warp, lines),
            [8, 4] => self.each_line::<W, 8, 4, UNCACHED>(warp, lines),
            [8, _] => self.each_line::<W, 8, 8, UNCACHED>(warp, lines),
            [_, 4] => self.each_line::<W, 16, 4, UNCACHED>(warp, lines),
            _ => self.each_line::<W, 16, 8, UNCACHED>(warp, lines),
        }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn each_line<W: Warp, const ROWS: usize, const COLUMNS: usize, const UNCACHED: bool>(
        &self,
        warp: W,
        lines: Range<usize>,
    ) {
        if const { !has_first_butterfly(ROWS, Lanes::<T, W>::COUNT, size_of::<T>()) } {
            unreachable!("the planner has no such first pass");
        } else {
            let (job, lanes) = (*self.job, Lanes::<T, W>::COUNT);
            let (from, to, scaling) = (job.input(), job.output(), job.scaling());
            let (twiddles, reals) = (self.twiddles.start(), Split::<T, W>::REALS);
            let signs = Lanes::splat(warp, T::ONE).zip(Lanes::splat(warp, scaling.sign))[0];
            // A register for each point is more than enough, and aligned.
            let mut work = MaybeUninit::<[[Lanes<T, W>; ROWS]; COLUMNS]>::uninit();
            let work = work.as_mut_ptr().cast::<T>();
            let stores = if UNCACHED { self.stores } else { Stores::Cached };
            for line in lines {
                if UNCACHED {
                    let line_bytes = ROWS * COLUMNS * size_of::<[T; 2]>();
                    let later = from.line(line + LOOKAHEAD_BYTES / line_bytes);
                    RangePrefetcher::new(later, 2 * ROWS * COLUMNS).fetch(line_bytes);
                }
                let (from, to) = (from.line(line), to.line(line));
                // SAFETY: the line is one of the job's. The first pass fills a row of `work` for
                // each column, and the table has `COLUMNS - 1` factors for each vector of a row.
                unsafe {
                    for column in (0..2 * COLUMNS / lanes).map(|register| register * lanes / 2) {
                        let row = |i| work.add(2 * ROWS * (column + i));
                        first_pass::<T, W, ROWS>(
                            warp,
                            (from.add(2 * column), COLUMNS),
                            Some(signs),
                            row,
                        );
                    }
                    for vector in 0..ROWS / lanes {
                        let (at, factors) =
                            (vector * reals, twiddles.add(vector * (COLUMNS - 1) * reals));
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
                                let scaled =
                                    value.scaled_by_parts(Split::splat(warp, scaling.output));
                                scaled.write(to.add(at + 2 * ROWS * k), stores);
                            },
                        );
                    }
                }
            }
        }
    }
}
