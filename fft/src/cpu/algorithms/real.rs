//! Transforms between real lines and their half spectra.
//!
//! A line of even length is read as a complex line of half the length. Points `k` and `half - k` of
//! that transform are then untangled into the same points of the real spectrum. A line of odd
//! length gets imaginary parts of zero, unless it is long enough to be [folded](super::folded).

mod lone;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::{Buffer, Error, Executor, Float, Lanes, Shared, Stores, Warp};

use super::complex::{ComplexTransform, Footprint};
use crate::cpu::job::{CachePolicy, Job, Scaling};
use crate::cpu::kernels::table::{Table, expanded};
use crate::cpu::layout::lines::Lines;
use crate::cpu::pointwise::{PointwiseKernel, each_point, pointwise};
use crate::cpu::tuning::MAX_LONE_REALS;
use crate::plan::Direction;
use crate::plan::cpu::Recipe;
use crate::plan::roots::Roots;

pub(crate) struct RealTransform<T> {
    pub complex: ComplexTransform<T>,
    len: usize,
    /// `-i exp(-2πi k / len)`, if the length is even.
    twiddles: Option<Table<T>>,
    /// The twiddles in the layout of the [`lone`] route, if the length is even and short.
    lone_twiddles: Option<Buffer>,
}

impl<T: Float> RealTransform<T> {
    pub fn new(len: usize, complex: &Recipe) -> Result<Self> {
        let (complex, mut twiddles, mut lone_twiddles) =
            (ComplexTransform::new(complex)?, None, None);
        if len.is_multiple_of(2) {
            let roots = Roots::new(2 * len)?;
            let twiddle = |k| roots.at(2 * k + len / 2);
            twiddles = Some(Table::of_points(len / 4 + 1, twiddle)?);
            if len <= MAX_LONE_REALS {
                lone_twiddles = Some(expanded::<T>(1, len / 2, |_, k| twiddle(k + 1))?);
            }
        }
        Ok(Self { complex, len, twiddles, lone_twiddles })
    }

    /// The reals of a half spectrum.
    pub fn spectrum_reals(&self) -> usize {
        2 * (self.len / 2 + 1)
    }

    /// The reals of a line in the buffer, if there is one.
    fn buffer_reals(&self, direction: Direction, in_place: bool) -> usize {
        match &self.twiddles {
            None => 2 * self.len,
            Some(_) if direction == Direction::Inverse && !in_place => self.spectrum_reals(),
            Some(_) => 0,
        }
    }

    pub fn footprint(&self, direction: Direction, in_place: bool, count: usize) -> Footprint {
        let Footprint { buffers, scratch } =
            self.complex.footprint(in_place || self.twiddles.is_none(), count);
        let own = Lines::<T>::bytes(count, self.buffer_reals(direction, in_place));
        Footprint { buffers: buffers + own, scratch }
    }

    /// The scaling of the complex transform inside one that has this `direction` and `scale`.
    pub fn inner_scaling(&self, direction: Direction, scale: f64) -> Scaling<T> {
        let is_untangled = self.twiddles.is_some() && direction == Direction::Forward;
        Scaling::new(direction, if is_untangled { scale / 2.0 } else { scale })
    }

    /// Runs the job in `direction` and with `scale`, which replace its own scaling.
    ///
    /// # Safety
    /// The job must be made for dense real lines of this length on one side, and their half spectra
    /// on the other.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        direction: Direction,
        scale: f64,
    ) -> Result<(), Error> {
        let (count, reals) = (job.count(), self.buffer_reals(direction, job.is_in_place()));
        let (from, to) = (Lines { stride: 2, ..job.input() }, Lines { stride: 2, ..job.output() });
        let buffer = Shared::lease(Lines::<T>::bytes(count, reals))?;
        let (buffer, scaling) =
            (Lines::within(&buffer, reals), self.inner_scaling(direction, scale));
        let (half, len) = (self.len / 2, self.len);
        let point = |lines: Lines<T>, line, k| lines.point(line, k).cast::<[T; 2]>();
        // SAFETY: each job below has `count` lines, from the caller's job or in the buffer. A real
        // line of even length holds `half` complex points, and its spectrum one more.
        unsafe {
            let widened = || Job::new(buffer, buffer, count).with_scaling(scaling);
            match (&self.twiddles, direction) {
                (Some(twiddles), Direction::Forward) => {
                    let packed = Job::new(from, to, count)
                        .with_scaling(scaling)
                        .with_cache(CachePolicy { stores: Stores::Cached, ..job.cache() });
                    self.complex.run(executor, &packed)?;
                    let untangle = Untangle { from: to, to, half, twiddles, direction };
                    pointwise(executor, [count, half / 2 + 1], &untangle)
                }
                (Some(twiddles), Direction::Inverse) => {
                    let buffer = if job.is_in_place() { to } else { buffer };
                    let tangle = Untangle { from, to: buffer, half, twiddles, direction };
                    pointwise(executor, [count, half / 2 + 1], &tangle)?;
                    let packed = Job::new(buffer, to, count)
                        .with_scaling(scaling)
                        .with_cache(CachePolicy { exceeds_cache: false, ..job.cache() });
                    self.complex.run(executor, &packed)
                }
                (None, Direction::Forward) => {
                    each_point(executor, [count, len], move |line, j| {
                        *point(buffer, line, j) = [*from.line(line).add(j), T::ZERO];
                    })?;
                    self.complex.run(executor, &widened())?;
                    each_point(executor, [count, half + 1], move |line, k| {
                        let [re, im] = *point(buffer, line, k);
                        *point(to, line, k) = [re, if k == 0 { T::ZERO } else { im }];
                    })
                }
                (None, Direction::Inverse) => {
                    each_point(executor, [count, half + 1], move |line, k| {
                        let [re, im] = *point(from, line, k);
                        *point(buffer, line, k) = [re, if k == 0 { T::ZERO } else { im }];
                        if k > 0 {
                            *point(buffer, line, len - k) = [re, -im];
                        }
                    })?;
                    self.complex.run(executor, &widened())?;
                    each_point(executor, [count, len], move |line, j| {
                        *to.line(line).add(j) = *buffer.point(line, j);
                    })
                }
            }
        }
    }
}

/// Turns the transform of the packed line into the half spectrum, or back for an inverse. It takes
/// points `k` and `half - k` together, for `k` up to `half / 2`. Only [`RealTransform`] makes
/// one, on lines of `half + 1` points.
#[derive(Clone, Copy)]
struct Untangle<'a, T> {
    from: Lines<T>,
    to: Lines<T>,
    half: usize,
    twiddles: &'a Table<T>,
    direction: Direction,
}

impl<T: Float> PointwiseKernel for Untangle<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, line: usize, points: Range<usize>) {
        let (Self { half, twiddles, direction, .. }, lanes) = (*self, Lanes::<T, W>::COUNT);
        let (from, to) = (self.from.line(line), self.to.line(line));
        let point = |line: *mut T, k: usize| line.wrapping_add(2 * k).cast::<[T; 2]>();
        let sign = Lanes::splat(warp, Scaling::<T>::new(direction, 1.0).sign);
        let mut k = points.start;
        // SAFETY: `k` and `half - k` stay within the line, each on its own side of the middle.
        unsafe {
            let ends = (k == 0).then(|| {
                if direction == Direction::Forward {
                    *point(from, half) = *point(from, 0);
                }
                [(*point(from, 0))[0], (*point(from, half))[0]]
            });
            while k + lanes <= points.end {
                let mirror = 2 * (half + 1 - k - lanes);
                let pair = [
                    Split::read(warp, from.add(2 * k)),
                    Split::read(warp, from.add(mirror)).reverse(),
                ];
                let [low, high] = untangled(pair, twiddles.vector(warp, k).signed(sign));
                low.write(to.add(2 * k), Stores::Cached);
                high.reverse().write(to.add(mirror), Stores::Cached);
                k += lanes;
            }
            for k in k..points.end {
                let pair = [
                    Split::splat(warp, *point(from, k)),
                    Split::splat(warp, *point(from, half - k)),
                ];
                let [low, high] = untangled(pair, twiddles.splat(warp, k).signed(sign));
                (*point(to, k), *point(to, half - k)) = (low.lane(0), high.lane(0));
            }
            // The ends of a real line's spectrum are real, whatever is stored beside them.
            if let (Some([first, last]), Direction::Inverse) = (ends, direction) {
                *point(to, 0) = [first + last, first - last];
            }
        }
    }
}

/// `even + odd` and `conj(even - odd)`, for `even = a + conj b`, `odd = (a - conj b) twiddle`.
#[inline(always)]
fn untangled<T: Float, W: Warp>(
    [a, b]: [Split<T, W>; 2],
    twiddle: Split<T, W>,
) -> [Split<T, W>; 2] {
    let even = Split::<T, W> { re: a.re + b.re, im: a.im - b.im };
    let odd = Split { re: a.re - b.re, im: a.im + b.im } * twiddle;
    [
        Split { re: even.re + odd.re, im: even.im + odd.im },
        Split { re: even.re - odd.re, im: odd.im - even.im },
    ]
}
