//! One line across the lanes of a warp, decimated in time.
//!
//! The first pass transforms the input as it lies, interleaved. Transposing its results also splits
//! them into real and imaginary registers, and it stores them in digit-reversed order. The merges
//! then work in place without a shuffle, and the last one interleaves its results again.
//!
//! Lane `l` of a split register holds point [`Lanes::zip_lane`]`(l)`, which makes that last step
//! cheap. An inverse is the forward transform with real and imaginary parts exchanged before and
//! after.

use std::ptr::NonNull;
use std::sync::atomic::{Ordering, compiler_fence};

use warpmath_device::Result;
use warpmath_simt::{Buffer, CACHE_LINE, Float, Global, Lanes, Level, Stores, Warp, prefetch};

use super::butterfly::butterfly;
use super::lanes::{Interleaved, Split};
use crate::plan::Direction;
use crate::plan::cpu::digit_reversed;
use crate::plan::twiddle::root;

pub(super) struct Passes<T> {
    len: usize,
    first_radix: usize,
    /// Where each transform of the first pass goes, in reals.
    positions: Vec<u32>,
    merges: Vec<Merge<T>>,
    _twiddles: Buffer,
}

/// A pass that merges `radix` transforms of `span` points into one.
struct Merge<T> {
    radix: usize,
    span: usize,
    /// For each register of a span, the split factors of inputs `1..radix`.
    twiddles: Global<T>,
}

/// The memory of one line's transform. Each pointer is to `2 * len` reals.
#[derive(Clone, Copy)]
pub(super) struct Line<T> {
    pub from: *const T,
    /// May be `to`, but not `from`.
    pub work: *mut T,
    pub to: *mut T,
    pub ahead: Ahead<T>,
    pub stores: Stores,
}

/// A later line's input, which is fetched into the cache a little with every butterfly.
#[derive(Clone, Copy)]
pub(super) struct Ahead<T>(pub Option<NonNull<T>>);

impl<T> Ahead<T> {
    const NOTHING: Self = Self(None);

    #[inline(always)]
    fn wrapping_add(self, reals: usize) -> Self {
        Self(self.0.and_then(|next| NonNull::new(next.as_ptr().wrapping_add(reals))))
    }

    #[inline(always)]
    fn fetch(&mut self, reals: usize) {
        if let Some(next) = self.0 {
            for line in 0..(reals * size_of::<T>()).div_ceil(CACHE_LINE) {
                prefetch(next.as_ptr().wrapping_byte_add(line * CACHE_LINE));
            }
            *self = Self(Some(next)).wrapping_add(reals);
        }
    }
}

/// How a merge leaves its results.
const SPLIT: u8 = 0;
const FORWARD: u8 = 1;
const INVERSE: u8 = 2;

impl<T: Float> Passes<T> {
    pub fn new(level: Level, first_radix: usize, radices: &[usize]) -> Result<Self> {
        let len = first_radix * radices.iter().product::<usize>();
        let positions = (0..len / first_radix)
            .map(|index| 2 * digit_reversed(index, len, radices) as u32)
            .collect();
        let mut twiddles = Buffer::zeroed(2 * len * size_of::<T>())?;
        let (mut merges, mut span, lanes) = (Vec::new(), first_radix, level.lanes::<T>());
        for &radix in radices {
            // The merges before this one have `span - first_radix` factors between them.
            let start = 2 * (span - first_radix);
            let registers = twiddles.values_mut::<T>()[start..].chunks_exact_mut(2 * lanes);
            let factors =
                (0..span).step_by(lanes).flat_map(|k| (1..radix).map(move |input| (k, input)));
            for (register, (k, input)) in registers.zip(factors) {
                for lane in 0..lanes {
                    let factor = root(input * (k + level.zip_lane::<T>(lane)), radix * span);
                    (register[lane], register[lanes + lane]) =
                        (T::nearest(factor.re), T::nearest(factor.im));
                }
            }
            merges.push(Merge {
                radix,
                span,
                twiddles: Global::new(twiddles.start().cast::<T>().wrapping_add(start)),
            });
            span *= radix;
        }
        Ok(Self { len, first_radix, positions, merges, _twiddles: twiddles })
    }

    /// # Safety
    /// The line's pointers must be valid as [`Line`] describes, and `warp` of the level planned
    /// for.
    #[inline(always)]
    pub unsafe fn run<W: Warp>(&self, warp: W, line: &Line<T>, direction: Direction, scale: T) {
        /// Calls a pass with its radix as a constant.
        macro_rules! with_radix {
            ($radix:expr, $pass:ident::<$($rest:tt),*> $arguments:tt) => {
                // SAFETY: passed on to the caller.
                unsafe {
                    match $radix {
                        4 => self.$pass::<W, 4, $($rest),*> $arguments,
                        8 => self.$pass::<W, 8, $($rest),*> $arguments,
                        _ => unreachable!("the planner has no such radix"),
                    }
                }
            };
        }
        if scale == T::ONE {
            with_radix!(self.first_radix, first::<false>(warp, line, direction, scale));
        } else {
            with_radix!(self.first_radix, first::<true>(warp, line, direction, scale));
        }
        // The first two passes prefetch half of the next line each.
        let mut ahead = line.ahead.wrapping_add(self.len);
        for (index, pass) in self.merges.iter().enumerate() {
            let (radix, last) = (pass.radix, index + 1 == self.merges.len());
            match (last, direction, line.stores) {
                (false, ..) => with_radix!(radix, merge::<SPLIT, false>(warp, line, pass, ahead)),
                (_, Direction::Forward, Stores::Cached) => {
                    with_radix!(radix, merge::<FORWARD, false>(warp, line, pass, ahead))
                }
                (_, Direction::Inverse, Stores::Cached) => {
                    with_radix!(radix, merge::<INVERSE, false>(warp, line, pass, ahead))
                }
                (_, Direction::Forward, _) => {
                    with_radix!(radix, merge::<FORWARD, true>(warp, line, pass, ahead))
                }
                (_, Direction::Inverse, _) => {
                    with_radix!(radix, merge::<INVERSE, true>(warp, line, pass, ahead))
                }
            }
            ahead = Ahead::NOTHING;
        }
    }

    #[inline(always)]
    unsafe fn first<W: Warp, const RADIX: usize, const SCALED: bool>(
        &self,
        warp: W,
        line: &Line<T>,
        direction: Direction,
        scale: T,
    ) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (Line { from, work, mut ahead, .. }, lanes) = (*line, Lanes::<T, W>::COUNT);
                let (reals, scale) = (2 * self.len as isize, Lanes::splat(warp, scale));
                // An inverse butterfly is a forward one that takes inputs 1.. in reverse.
                let (wrap, step, parts) = match direction {
                    Direction::Forward => {
                        (0, reals / RADIX as isize, [work, work.wrapping_add(lanes)])
                    }
                    Direction::Inverse => {
                        (reals, -reals / RADIX as isize, [work.wrapping_add(lanes), work])
                    }
                };
                for (register, positions) in self.positions.chunks_exact(lanes / 2).enumerate() {
                    ahead.fetch(RADIX * lanes / 2);
                    let from = from.wrapping_add(register * lanes);
                    let mut results = [scale; RADIX];
                    butterfly::<_, RADIX>(
                        #[inline(always)]
                        |input| {
                            let offset = if input == 0 { 0 } else { wrap + input as isize * step };
                            // SAFETY: the register lies in row `offset / step` of the input.
                            let value = unsafe { Lanes::load(warp, from.offset(offset)) };
                            Interleaved(if SCALED { value * scale } else { value })
                        },
                        #[inline(always)]
                        |k, value| {
                            results[k - k % lanes + Lanes::<T, W>::zip_lane(k % lanes)] = value.0
                        },
                    );
                    results.chunks_exact_mut(lanes).for_each(
                        #[inline(always)]
                        |square| Lanes::transpose(square),
                    );
                    for (point, &position) in positions.iter().enumerate() {
                        for square in 0..RADIX / lanes {
                            for (part, to) in parts.into_iter().enumerate() {
                                // SAFETY: each position has room for `RADIX` points.
                                unsafe {
                                    results[square * lanes + 2 * point + part]
                                        .store(to.add(position as usize + 2 * square * lanes))
                                };
                            }
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    unsafe fn merge<W: Warp, const RADIX: usize, const RESULT: u8, const STREAM: bool>(
        &self,
        warp: W,
        line: &Line<T>,
        pass: &Merge<T>,
        mut ahead: Ahead<T>,
    ) {
        let (Line { work, to, .. }, reals) = (*line, 2 * self.len);
        let (step, twiddles) = (2 * pass.span, pass.twiddles);
        warp.codelet(
            #[inline(always)]
            move || {
                let (register, stores) =
                    (Split::<T, W>::REALS, if STREAM { Stores::Streaming } else { Stores::Cached });
                let mut group = 0;
                // The last merge has only one group.
                while group < reals && (RESULT == SPLIT || group == 0) {
                    let (mut at, mut twiddles) = (group, twiddles.add(0));
                    while at < group + step {
                        ahead.fetch(RADIX * register / 2);
                        // SAFETY: the butterfly stays in its group of `RADIX` spans, and the table
                        // has `RADIX - 1` factors for each register of a span.
                        unsafe {
                            butterfly::<_, RADIX>(
                                #[inline(always)]
                                |input| {
                                    // Left alone, the compiler loads every factor first and spills
                                    // them.
                                    compiler_fence(Ordering::SeqCst);
                                    let value = Split::load(warp, work.add(at + input * step));
                                    if input == 0 {
                                        value
                                    } else {
                                        value.times(Split::load(
                                            warp,
                                            twiddles.add((input - 1) * register),
                                        ))
                                    }
                                },
                                #[inline(always)]
                                |k, value| {
                                    let [low, high] = match RESULT {
                                        SPLIT => return value.store(work.add(at + k * step)),
                                        FORWARD => value.re.zip(value.im),
                                        _ => value.im.zip(value.re),
                                    };
                                    low.store_as(to.add(at + k * step), stores);
                                    high.store_as(to.add(at + k * step + register / 2), stores);
                                },
                            );
                            twiddles = twiddles.add((RADIX - 1) * register);
                        }
                        at += register;
                    }
                    group += RADIX * step;
                }
            },
        );
    }
}
