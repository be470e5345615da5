//! A second route for short single transforms: a first butterfly, and one or two Cooley-Tukey passes
//! of radix 2, 4 or 8.
//!
//! Setting up the general passes would take about as long as running them. Here they are one
//! function whose strides are constants, and which gives the same bits.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{
    Error, Executor, Float, Global, Grid, Kernel, Lanes, Level, Shared, Stores, Warp,
};

use super::butterfly::power_of_two;
use super::first_pass::first_pass;
use super::input::Twiddled;
use crate::cpu::job::{Job, Scaling};
use crate::cpu::tuning::{LOOKAHEAD_BYTES, MAX_UNCACHED_FUSED_BYTES};
use crate::plan::cpu::has_first_butterfly;

/// The kernels for one length. They are chosen with the plan, so that a call goes straight to one.
pub(crate) struct FusedPasses<T> {
    len: usize,
    /// The twiddles of the middle pass, if there is one, and of the last.
    twiddles: [Global<T>; 2],
    kernels: Kernels<T>,
}

struct Kernels<T> {
    cached: Codelet<T>,
    /// For lines that come from memory, if they are short enough.
    uncached: Option<Codelet<T>>,
}

type Codelet<T> = Box<dyn Fn(&Arguments<T>) + Send + Sync>;

/// Dense lines that exist, of the length of the kernel that gets them.
///
/// Two fields are borrowed, since a wide load of values that were just stored one by one would stall.
struct Arguments<'a, T> {
    from: *const T,
    to: *mut T,
    /// The distances between the input lines, and between the output lines.
    distances: [isize; 2],
    count: usize,
    twiddles: &'a [Global<T>; 2],
    scaling: &'a Scaling<T>,
    stores: Stores,
}

impl<T: Float> FusedPasses<T> {
    /// Returns `None` if the active level has no kernel for these `rows` and later `passes`, each
    /// of which is a radix and its twiddles.
    ///
    /// # Safety
    /// The twiddles must be those of such passes at the active level, and outlive the result.
    pub unsafe fn new(rows: usize, passes: &[(usize, Global<T>)]) -> Result<Option<Self>> {
        let (radices, twiddles) = match *passes {
            [(last, twiddles)] => ([rows, 1, last], [twiddles; 2]),
            [(middle, early), (last, late)] => ([rows, middle, last], [early, late]),
            _ => return Ok(None),
        };
        let (choice, len) =
            (Choice { radices, kernels: OnceLock::new() }, radices.iter().product());
        Level::run_once(&choice)?;
        Ok(choice.kernels.into_inner().map(|kernels| Self { len, twiddles, kernels }))
    }

    /// Transforms one line in the cache.
    ///
    /// # Safety
    /// Both lines must be dense and of this length, and valid as for a [`Job`].
    #[inline(always)]
    pub unsafe fn run_line(&self, from: *const T, to: *mut T, scaling: &Scaling<T>) {
        let (twiddles, stores) = (&self.twiddles, Stores::Cached);
        (self.kernels.cached)(&Arguments {
            from,
            to,
            distances: [0; 2],
            count: 1,
            twiddles,
            scaling,
            stores,
        });
    }

    /// Runs the job. Returns `None`, having done nothing, if the general passes suit it better.
    ///
    /// # Safety
    /// The job must be made for dense lines of this length. To stream, every output line must start
    /// a cache line.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        stores: Stores,
    ) -> Option<Result<(), Error>> {
        let Kernels { cached, uncached } = &self.kernels;
        let kernel = if job.cache().exceeds_cache { uncached.as_ref()? } else { cached };
        let run = |lines: Range<usize>| {
            kernel(&Arguments {
                from: job.input().line(lines.start),
                to: job.output().line(lines.start),
                distances: [job.input().distance, job.output().distance],
                count: lines.len(),
                twiddles: &self.twiddles,
                scaling: job.scaling(),
                stores,
            });
        };
        let cycles = self.len * size_of::<T>() / 2;
        if Grid::threads_for(job.count().saturating_mul(cycles)) == 1 {
            run(0..job.count());
            return Some(Ok(()));
        }
        Some(executor.launch_scalar(Grid::new(job.count(), cycles), &|lines, _| run(lines)))
    }
}

/// Finds the kernels of the active level.
struct Choice<T> {
    radices: [usize; 3],
    kernels: OnceLock<Kernels<T>>,
}

impl<T: Float> Kernel for Choice<T> {
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        macro_rules! radices {
            ($($rows:literal x $middle:literal x $last:literal),*) => {$(
                if const { exists::<T, W>($rows, $middle * $last) } && self.radices == [$rows, $middle, $last] {
                    // SAFETY: only `FusedPasses` makes arguments, and it vouches for them.
                    self.kernels.get_or_init(|| unsafe {
                        Kernels {
                            cached: Box::new(move |lines| transform::<T, W, $rows, $middle, $last, false>(warp, lines)),
                            uncached: if const { $rows * $middle * $last * size_of::<[T; 2]>() <= MAX_UNCACHED_FUSED_BYTES } {
                                Some(Box::new(move |lines| transform::<T, W, $rows, $middle, $last, true>(warp, lines)))
                            } else {
                                None
                            },
                        }
                    });
                }
            )*};
        }
        radices!(4 x 1 x 2, 4 x 1 x 4, 8 x 1 x 4, 8 x 1 x 8, 16 x 1 x 4, 16 x 1 x 8);
        radices!(8 x 4 x 4, 8 x 8 x 4, 16 x 4 x 4, 8 x 8 x 8);
    }
}

const fn exists<T: Float, W: Warp>(rows: usize, columns: usize) -> bool {
    let lanes = Lanes::<T, W>::COUNT;
    W::HAS_FIXED_SIZE_KERNELS
        && has_first_butterfly(rows, lanes, size_of::<T>())
        && 2 * columns >= lanes
}

/// A `MIDDLE` of 1 stands for no such pass.
///
/// # Safety
/// The lines must have `ROWS * MIDDLE * LAST` points.
#[inline(always)]
unsafe fn transform<
    T: Float,
    W: Warp,
    const ROWS: usize,
    const MIDDLE: usize,
    const LAST: usize,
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
            let (lanes, reals, columns) =
                (Lanes::<T, W>::COUNT, Split::<T, W>::REALS, MIDDLE * LAST);
            let signs = Lanes::alternating(warp, [T::ONE, scaling.sign]);
            let (scale, [early, late]) =
                (Split::splat(warp, scaling.output), twiddles.map(|own| own.add(0)));
            // A register for each point is more than enough, and aligned.
            let mut work = MaybeUninit::<[[[Lanes<T, W>; ROWS]; MIDDLE]; LAST]>::uninit();
            let work = work.as_mut_ptr().cast::<T>();
            let stores = if UNCACHED { stores } else { Stores::Cached };
            // Multiplying by 1 would take a tenth of the time, unless the lines come from memory.
            let is_unscaled = !UNCACHED && *scaling == Scaling::NONE;
            for _ in 0..count {
                if UNCACHED {
                    let line_bytes = ROWS * columns * size_of::<[T; 2]>();
                    let later = from
                        .wrapping_offset(distances[0] * (LOOKAHEAD_BYTES / line_bytes) as isize);
                    RangePrefetcher::new(later, 2 * ROWS * columns).fetch(line_bytes);
                }
                // SAFETY: the line exists. The first pass fills a row of `work` for each column, at
                // its digit-reversed place, and each table has the factors of each vector of a span.
                unsafe {
                    for column in (0..2 * columns / lanes).map(|register| register * lanes / 2) {
                        let place = |column: usize| column % LAST * MIDDLE + column / LAST;
                        let row = |i| work.add(2 * ROWS * place(column + i));
                        let top = (from.add(2 * column), columns);
                        match is_unscaled {
                            true => first_pass::<T, W, ROWS>(warp, top, None, row),
                            false => first_pass::<T, W, ROWS>(warp, top, Some(signs), row),
                        }
                    }
                    if const { MIDDLE > 1 } {
                        for butterfly in 0..LAST * ROWS / lanes {
                            let (group, vector) =
                                (butterfly / (ROWS / lanes), butterfly % (ROWS / lanes));
                            let at = work.add(2 * ROWS * MIDDLE * group + vector * reals);
                            twiddled_butterfly::<T, W, MIDDLE>(
                                warp,
                                (at, 2 * ROWS),
                                early.add(vector * (MIDDLE - 1) * reals),
                                #[inline(always)]
                                |k, value| value.store(at.add(2 * ROWS * k)),
                            );
                        }
                    }
                    let ends = (work.cast_const(), to);
                    match is_unscaled {
                        true => {
                            last_pass::<T, W, LAST>(warp, ROWS * MIDDLE, ends, late, None, stores)
                        }
                        false => last_pass::<T, W, LAST>(
                            warp,
                            ROWS * MIDDLE,
                            ends,
                            late,
                            Some(scale),
                            stores,
                        ),
                    }
                }
                (from, to) = (from.wrapping_offset(distances[0]), to.wrapping_offset(distances[1]));
            }
            stores.finish();
        },
    );
}

/// Combines `RADIX` transforms of `span` points in `work` into the line at `to`, times any `scale`.
///
/// # Safety
/// Both must have `RADIX * span` points, and `twiddles` must be those of this pass.
#[inline(always)]
unsafe fn last_pass<T: Float, W: Warp, const RADIX: usize>(
    warp: W,
    span: usize,
    (work, to): (*const T, *mut T),
    twiddles: *const T,
    scale: Option<Split<T, W>>,
    stores: Stores,
) {
    let (reals, step) = (Split::<T, W>::REALS, 2 * span);
    for at in (0..span / Lanes::<T, W>::COUNT).map(|vector| vector * reals) {
        // SAFETY: the vector is within the span, and has `RADIX - 1` twiddles.
        unsafe {
            twiddled_butterfly::<T, W, RADIX>(
                warp,
                (work.add(at), step),
                twiddles.add(at * (RADIX - 1)),
                #[inline(always)]
                |k, value| {
                    let value =
                        if let Some(scale) = scale { value.scaled_by_parts(scale) } else { value };
                    value.write(to.add(at + step * k), stores)
                },
            );
        }
    }
}

/// Combines `RADIX` vectors that are `step` reals apart, all but the first times one of the `factors`.
///
/// # Safety
/// There must be `RADIX` vectors from `first` on, and `RADIX - 1` at `factors`.
#[inline(always)]
unsafe fn twiddled_butterfly<T: Float, W: Warp, const RADIX: usize>(
    warp: W,
    (first, step): (*const T, usize),
    factors: *const T,
    output: impl FnMut(usize, Split<T, W>),
) {
    power_of_two::<_, RADIX>(
        #[inline(always)]
        // SAFETY: the leg is below `RADIX`.
        |leg| unsafe {
            let factor = || Split::load(warp, factors.add((leg - 1) * Split::<T, W>::REALS));
            Twiddled(
                Split::load(warp, first.add(step * leg)),
                if leg == 0 { None } else { Some(factor()) },
            )
        },
        output,
    );
}
