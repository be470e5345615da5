//! A second route for single transforms of only two passes: a first butterfly, and a Cooley-Tukey
//! pass of radix 2, 4 or 8.
//!
//! Setting up the general passes would take as long as running them. Here they are one function
//! whose strides are constants, and which gives the same bits.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, Shared, Stores, Warp};

use super::butterfly::power_of_two;
use super::first_pass::first_pass;
use super::input::Twiddled;
use super::table::Table;
use crate::cpu::job::{Job, Scaling};
use crate::cpu::tuning::LOOKAHEAD_BYTES;
use crate::plan::cpu::has_first_butterfly;

/// The kernels for one length. They are chosen with the plan, so that a call goes straight to one.
pub(crate) struct TwoPass<T> {
    len: usize,
    /// For lines in the cache, and for lines that come from memory.
    kernels: [Codelet<T>; 2],
}

type Codelet<T> = Box<dyn Fn(&Arguments<T>) + Send + Sync>;

/// Dense lines that exist, of the length of the kernel that gets them, and their twiddles.
struct Arguments<'a, T> {
    from: *const T,
    to: *mut T,
    /// The distances between the input lines, and between the output lines.
    distances: [isize; 2],
    count: usize,
    twiddles: *const T,
    /// It is borrowed, since a wide load of values that were just stored one by one would stall.
    scaling: &'a Scaling<T>,
    stores: Stores,
}

impl<T: Float> TwoPass<T> {
    /// Returns `None` if the active level has no kernel for passes of these two radices.
    pub fn new(sides: [usize; 2]) -> Result<Option<Self>> {
        let choice = Choice { sides, kernels: OnceLock::new() };
        Level::run_once(&choice)?;
        Ok(choice.kernels.into_inner().map(|kernels| Self { len: sides[0] * sides[1], kernels }))
    }

    /// Transforms one line in the cache.
    ///
    /// # Safety
    /// Both lines must be dense and of this length, and valid as for a [`Job`].
    #[inline(always)]
    pub unsafe fn run_line(
        &self,
        from: *const T,
        to: *mut T,
        twiddles: &Table<T>,
        scaling: &Scaling<T>,
    ) {
        let (twiddles, stores) = (twiddles.start(), Stores::Cached);
        self.kernels[0](&Arguments {
            from,
            to,
            distances: [0; 2],
            count: 1,
            twiddles,
            scaling,
            stores,
        });
    }

    /// Runs the job, given the `twiddles` of the second pass.
    ///
    /// # Safety
    /// The job must be made for dense lines of this length. To stream, every output line must start
    /// a cache line.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        twiddles: &Table<T>,
        stores: Stores,
    ) -> Result<(), Error> {
        let (input, output) = (job.input(), job.output());
        let kernel = &self.kernels[usize::from(job.cache().exceeds_cache)];
        let run = |lines: Range<usize>| {
            kernel(&Arguments {
                from: input.line(lines.start),
                to: output.line(lines.start),
                distances: [input.distance, output.distance],
                count: lines.len(),
                twiddles: twiddles.start(),
                scaling: &job.scaling(),
                stores,
            });
        };
        let cycles = self.len * size_of::<T>() / 2;
        if Grid::threads_for(job.count().saturating_mul(cycles)) == 1 {
            run(0..job.count());
            return Ok(());
        }
        executor.launch_scalar(Grid::new(job.count(), cycles), &|lines, _| run(lines))
    }
}

/// Finds the kernels of the active level.
struct Choice<T> {
    sides: [usize; 2],
    kernels: OnceLock<[Codelet<T>; 2]>,
}

impl<T: Float> Kernel for Choice<T> {
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        macro_rules! sides {
            ($($rows:literal x $columns:literal),*) => {$(
                if const { exists::<T, W>($rows, $columns) } && self.sides == [$rows, $columns] {
                    // SAFETY: `TwoPass::run` is the only maker of arguments, and vouches for them.
                    self.kernels.get_or_init(|| unsafe {
                        [
                            Box::new(move |lines| transform::<T, W, $rows, $columns, false>(warp, lines)),
                            Box::new(move |lines| transform::<T, W, $rows, $columns, true>(warp, lines)),
                        ]
                    });
                }
            )*};
        }
        sides!(4 x 2, 4 x 4, 8 x 4, 8 x 8, 16 x 4, 16 x 8);
    }
}

const fn exists<T: Float, W: Warp>(rows: usize, columns: usize) -> bool {
    let lanes = Lanes::<T, W>::COUNT;
    W::HAS_FIXED_SIZE_KERNELS
        && has_first_butterfly(rows, lanes, size_of::<T>())
        && 2 * columns >= lanes
}

/// # Safety
/// The lines must have `ROWS * COLUMNS` points.
#[inline(always)]
unsafe fn transform<
    T: Float,
    W: Warp,
    const ROWS: usize,
    const COLUMNS: usize,
    const UNCACHED: bool,
>(
    warp: W,
    lines: &Arguments<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let Arguments { mut from, mut to, distances, count, twiddles, scaling, stores } =
                *lines;
            let scaling = *scaling;
            let (lanes, reals) = (Lanes::<T, W>::COUNT, Split::<T, W>::REALS);
            let signs = Lanes::splat(warp, T::ONE).zip(Lanes::splat(warp, scaling.sign))[0];
            // A register for each point is more than enough, and aligned.
            let mut work = MaybeUninit::<[[Lanes<T, W>; ROWS]; COLUMNS]>::uninit();
            let work = work.as_mut_ptr().cast::<T>();
            let stores = if UNCACHED { stores } else { Stores::Cached };
            for _ in 0..count {
                if UNCACHED {
                    let line_bytes = ROWS * COLUMNS * size_of::<[T; 2]>();
                    let later = from
                        .wrapping_offset(distances[0] * (LOOKAHEAD_BYTES / line_bytes) as isize);
                    RangePrefetcher::new(later, 2 * ROWS * COLUMNS).fetch(line_bytes);
                }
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
                (from, to) = (from.wrapping_offset(distances[0]), to.wrapping_offset(distances[1]));
            }
            stores.finish();
        },
    );
}
