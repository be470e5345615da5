//! A second route for one short real line, through a buffer on the stack and without a grid.

use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_simt::complex::Interleaved;
use warpmath_simt::{Error, Executor, Float, Kernel, Lanes, Level, Shared, ThreadPool, Warp};

use super::RealTransform;
use crate::cpu::job::{Job, Scaling};
use crate::cpu::layout::lines::{Lines, StackLine};
use crate::cpu::tuning::{MAX_LONE_REALS, MAX_UNTANGLED_BY_POINTS};
use crate::plan::Direction;

impl<T: Float> RealTransform<T> {
    /// Transforms one line in the cache, by the shortest route that it has. `inner` is the
    /// [`inner_scaling`](Self::inner_scaling).
    ///
    /// # Safety
    /// The lines must be a dense real one and its half spectrum, apart, and valid as for a [`Job`].
    pub unsafe fn run_line(
        &self,
        pool: &ThreadPool,
        [from, to]: [*mut T; 2],
        direction: Direction,
        (scale, inner): &(f64, Scaling<T>),
    ) -> Result<(), Error> {
        let (len, mut buffer) = (self.len, MaybeUninit::<StackLine<T>>::uninit());
        let (buffer, half) = (buffer.as_mut_ptr().cast::<T>(), len / 2);
        let point = |line: *mut T, k: usize| line.wrapping_add(2 * k).cast::<[T; 2]>();
        // SAFETY: the caller vouches for the lines, and the buffer holds the complex one.
        unsafe {
            if 2 * self.complex.len() > MAX_LONE_REALS {
                let job = Job::new(Lines::dense(from, 0), Lines::dense(to, 0), 1);
                return self.run(&mut Executor::Parallel(pool), &job, direction, *scale);
            }
            match (&self.lone_twiddles, direction) {
                (Some(twiddles), Direction::Forward) => {
                    self.complex.run_line(pool, from, buffer, inner)?;
                    let twiddles = twiddles.start().cast();
                    Level::run_once(&Untangle::<T, false> { from: buffer, to, half, twiddles })
                }
                (Some(twiddles), Direction::Inverse) => {
                    let twiddles = twiddles.start().cast();
                    Level::run_once(&Untangle::<T, true> { from, to: buffer, half, twiddles })?;
                    self.complex.run_line(pool, buffer, to, inner)
                }
                (None, Direction::Forward) => {
                    (0..len).for_each(|j| *point(buffer, j) = [*from.add(j), T::ZERO]);
                    self.complex.run_line(pool, buffer, buffer, inner)?;
                    to.copy_from_nonoverlapping(buffer, len + 1);
                    *to.add(1) = T::ZERO;
                    Ok(())
                }
                (None, Direction::Inverse) => {
                    *point(buffer, 0) = [*from, T::ZERO];
                    for k in 1..=half {
                        let [re, im] = *point(from, k);
                        (*point(buffer, k), *point(buffer, len - k)) = ([re, im], [re, -im]);
                    }
                    self.complex.run_line(pool, buffer, buffer, inner)?;
                    (0..len).for_each(|j| *to.add(j) = *buffer.add(2 * j));
                    Ok(())
                }
            }
        }
    }
}

/// Turns the transform of a packed line of `half` points into the half spectrum, or back if `INVERSE`.
/// The two sides are apart, so the registers of points `k` and `half - k` may overlap in the middle.
struct Untangle<T, const INVERSE: bool> {
    from: *const T,
    to: *mut T,
    half: usize,
    /// One [expanded](crate::cpu::kernels::table::expanded) entry, of `half` points from point 1 on.
    twiddles: *const T,
}

// SAFETY: it runs only on the thread that made it.
unsafe impl<T, const INVERSE: bool> Sync for Untangle<T, INVERSE> {}

impl<T: Float, const INVERSE: bool> Kernel for Untangle<T, INVERSE> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        let (&Self { from, to, half, twiddles }, count) = (self, Interleaved::<T, W>::COUNT);
        let conjugating = Interleaved::alternating(warp, T::ONE);
        let untangled = |[a, b]: [Lanes<T, W>; 2], [re, im]: [Lanes<T, W>; 2]| {
            let (even, difference) = (b.mul_add(conjugating, a), (-b).mul_add(conjugating, a));
            let odd =
                Interleaved(difference).times_expanded([re, if INVERSE { -im } else { im }]).0;
            [even + odd, (even - odd) * conjugating]
        };
        // SAFETY: only `run_line` makes one, on valid lines. A register starts at most at the middle,
        // and has at most half the points, so it stays between points 1 and `half - 1`.
        unsafe {
            // The ends of a real line's spectrum are real, whatever is stored beside them.
            let (first, last) = (*from, *from.add(if INVERSE { 2 * half } else { 1 }));
            let (sum, difference) = (first + last, first - last);
            if INVERSE {
                *to.cast() = [sum, difference];
            } else {
                *to.cast() = [sum + sum, T::ZERO];
                *to.add(2 * half).cast() = [difference + difference, T::ZERO];
            }
            let twiddle = |k: usize| [twiddles.add(2 * (k - 1)), twiddles.add(2 * (half + k - 1))];
            if half <= MAX_UNTANGLED_BY_POINTS.max(2 * count) {
                for k in 1..half / 2 + 1 {
                    let (one, [re, im]) = (|at| Interleaved::broadcast(warp, at).0, twiddle(k));
                    let pair = [one(from.add(2 * k)), one(from.add(2 * (half - k)))];
                    let [low, high] = untangled(pair, [one(re), one(im)]);
                    low.store_first(to.add(2 * k), 2);
                    high.store_first(to.add(2 * (half - k)), 2);
                }
                return;
            }
            for k in (0..(half / 2).div_ceil(count)).map(|register| 1 + register * count) {
                let (mirror, [re, im]) = (2 * (half + 1 - k - count), twiddle(k));
                let high = Interleaved(Lanes::load(warp, from.add(mirror))).reverse().0;
                let pair = [Lanes::load(warp, from.add(2 * k)), high];
                let [low, high] = untangled(pair, [Lanes::load(warp, re), Lanes::load(warp, im)]);
                low.store(to.add(2 * k));
                Interleaved(high).reverse().0.store(to.add(mirror));
            }
        }
    }
}
