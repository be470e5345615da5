//! The prefix sums within a tile.
//!
//! Floats are summed from zero in each run, and then added to the last sum before the run. Only one
//! addition of a run then waits for the run before, and no sum moves against the sign of its value.
//! The carry is added last, so that a chunk rounds at its own size only once for each tile.

use std::num::Wrapping;
use std::ops::Add;

use warpmath_simt::{Float, Lanes, MAX_LANES, Warp};

use crate::cpu::interpreter::VirtualRegister;
use crate::cpu::prefetcher::Prefetcher;
use crate::cpu::tuning::{MAX_TILE, RUNS_PER_PREFETCH};

/// The lanes of a run, whose sums wait on each other. They are whole registers at every level.
const RUN: usize = MAX_LANES;

/// Hands `visit` each lane of run `number` and the run's sum up to it, and returns the last sum.
///
/// # Safety
/// `values` must have the whole run.
#[inline(always)]
unsafe fn sum_run<T: Float>(
    values: VirtualRegister,
    number: usize,
    mut visit: impl FnMut(usize, T),
) -> T {
    let (run, mut sum) = (values.at::<T>(number * RUN), T::ZERO);
    for lane in 0..RUN {
        // SAFETY: the lane is within the run that the caller has promised.
        let value = unsafe { run.add(lane).read_unaligned() };
        sum = if lane == 0 { value } else { sum + value };
        visit(lane, sum);
    }
    sum
}

/// Writes `finish` of the sums that go on from `carry`, which then gets the last of those sums.
///
/// # Safety
/// `values` and `sums` must have the `lanes`, which are 1 to a tile, rounded up to whole runs.
/// `carry` must be readable and writable.
#[inline(always)]
unsafe fn finished_sums<T: Float, W: Warp>(
    warp: W,
    carry: *mut T,
    (values, sums, lanes): (VirtualRegister, *mut T, usize),
    finish: impl Fn(Lanes<T, W>) -> Lanes<T, W>,
) {
    // A scalar loop sums each run, and the lanes then add what comes before it.
    let (mut befores, mut before) = ([T::ZERO; MAX_TILE / RUN], T::ZERO);
    let befores = &mut befores[..lanes.div_ceil(RUN)];
    // SAFETY: every access is to `carry`, or within the runs that cover the lanes.
    unsafe {
        for (number, slot) in befores.iter_mut().enumerate() {
            let run = sums.add(number * RUN);
            *slot = before;
            before = before + sum_run(values, number, |lane, sum| run.add(lane).write(sum));
        }
        let start = Lanes::splat(warp, *carry);
        *carry = *carry + (befores[befores.len() - 1] + *sums.add(lanes - 1));
        for (number, &before) in befores.iter().enumerate() {
            let before = Lanes::splat(warp, before);
            for register in 0..RUN / Lanes::<T, W>::COUNT {
                let at = sums.add(number * RUN + register * Lanes::<T, W>::COUNT);
                finish(start + (before + Lanes::load(warp, at))).store(at);
            }
        }
    }
}

/// Writes the sums that go on from `carry`, which then gets the last. With a chunk's start, total
/// and end in `ends`, they are clamped as in [`clamped`].
///
/// # Safety
/// `values` and `sums` must have the `lanes`, which are 1 to a tile, rounded up to whole runs.
/// `carry` must be readable and writable.
#[inline(always)]
pub(super) unsafe fn running_sums<T: Float, W: Warp>(
    warp: W,
    carry: *mut T,
    tile: (VirtualRegister, *mut T, usize),
    ends: Option<[T; 3]>,
) {
    let [start, total, end] = ends.unwrap_or([T::ZERO; 3]);
    let (overshoots, falls_short) = (start + total > end, start + total < end);
    let (start, total) = (Lanes::splat(warp, start), Lanes::splat(warp, total));
    let end = Lanes::splat(warp, end);
    // SAFETY: `finished_sums` requires the same of these arguments as this function does.
    unsafe {
        // The sums can cross the end only on the side on which the last does.
        if overshoots {
            finished_sums(
                warp,
                carry,
                tile,
                #[inline(always)]
                |own| total.below(own).select(start + own, (start + own).min(end)),
            );
        } else if falls_short {
            finished_sums(
                warp,
                carry,
                tile,
                #[inline(always)]
                |own| own.below(total).select(start + own, (start + own).max(end)),
            );
        } else {
            finished_sums(
                warp,
                carry,
                tile,
                #[inline(always)]
                |own| start + own,
            );
        }
    }
}

/// Gives `carry` the bits that [`running_sums`] would, and writes nothing else.
///
/// # Safety
/// `values` must have the `lanes`, of which there are some, rounded up to whole runs.
/// `carry` must be readable and writable.
#[inline(always)]
pub(super) unsafe fn last_sum<T: Float>(
    carry: *mut T,
    values: VirtualRegister,
    lanes: usize,
    prefetcher: &mut Prefetcher,
) {
    let (last_run, mut before, mut last_sums) = ((lanes - 1) / RUN, T::ZERO, [T::ZERO; RUN]);
    // SAFETY: every access is to `carry`, or within the runs that cover the lanes.
    unsafe {
        for first in (0..last_run).step_by(RUNS_PER_PREFETCH) {
            prefetcher.advance();
            for number in first..last_run.min(first + RUNS_PER_PREFETCH) {
                before = before + sum_run(values, number, |_, _| {});
            }
        }
        sum_run(values, last_run, |lane, sum| last_sums[lane] = sum);
        *carry = *carry + (before + last_sums[(lanes - 1) % RUN]);
    }
}

/// Writes the running sums of integers, whose additions are too quick to gain from runs.
///
/// # Safety
/// `values` and `sums` must have the `lanes`, of which there are some, rounded up to whole runs.
/// `carry` must be readable and writable.
#[inline(never)]
pub(super) unsafe fn wrapping_sums<T: Copy>(
    carry: *mut T,
    (values, sums, lanes): (VirtualRegister, *mut T, usize),
) where
    Wrapping<T>: Add<Output = Wrapping<T>>,
{
    // SAFETY: every access is to `carry`, or within the runs that cover the lanes.
    unsafe {
        let mut sum = Wrapping(*carry);
        for first in (0..lanes).step_by(RUN) {
            for lane in 0..RUN {
                sum = sum + Wrapping(values.at::<T>(first).add(lane).read_unaligned());
                *sums.add(first + lane) = sum.0;
            }
        }
        *carry = *sums.add(lanes - 1);
    }
}

/// Writes `start + own` for a line in each lane. It is clamped to at most `end` where `own` is at
/// most `total`, and to at least `end` where `own` is at least `total`.
///
/// # Safety
/// All five pointers must have the `lanes`, rounded up to whole registers.
#[inline(always)]
pub(super) unsafe fn clamped<T: Float, W: Warp>(
    warp: W,
    to: *mut T,
    [own, start, total, end]: [*mut u8; 4],
    lanes: usize,
) {
    for first in (0..lanes).step_by(Lanes::<T, W>::COUNT) {
        // SAFETY: each access is one of the registers that cover the lanes.
        unsafe {
            let own = Lanes::load(warp, own.cast::<T>().add(first));
            let sum = Lanes::load(warp, start.cast::<T>().add(first)) + own;
            let total = Lanes::load(warp, total.cast::<T>().add(first));
            let end = Lanes::load(warp, end.cast::<T>().add(first));
            let capped = end.below(sum).select(total.below(own).select(sum, end), sum);
            sum.below(end).select(own.below(total).select(sum, end), capped).store(to.add(first));
        }
    }
}
