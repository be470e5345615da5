//! One line across the lanes of a warp, decimated in time.
//!
//! The first pass transforms the input as it lies, interleaved. Transposing its results also splits
//! them into real and imaginary registers, and it stores them in digit-reversed order. The merges
//! then work in place without a shuffle, and the last one interleaves its results again.
//!
//! Lane `l` of a split register holds point [`Lanes::zip_lane`]`(l)`, which makes that last step
//! cheap. An inverse is the forward transform with real and imaginary parts exchanged before and after.

use warpmath_device::Result;
use warpmath_simt::{
    Buffer, CACHE_LINE, Float, Global, Lanes, Level, Stores, Warp, prefetch, unroll,
};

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
    /// Input to fetch into the cache meanwhile.
    pub next: Option<*const T>,
    pub stores: Stores,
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
    /// The line's pointers must be valid as [`Line`] describes, and `warp` of the level planned for.
    #[inline(always)]
    pub unsafe fn run<W: Warp>(&self, warp: W, line: &Line<T>, direction: Direction, scale: T) {
        let first = match (self.first_radix, scale == T::ONE) {
            (4, true) => Self::first::<W, 4, false>,
            (8, true) => Self::first::<W, 8, false>,
            (_, true) => Self::first::<W, 16, false>,
            (4, false) => Self::first::<W, 4, true>,
            (8, false) => Self::first::<W, 8, true>,
            (_, false) => Self::first::<W, 16, true>,
        };
        // SAFETY: passed on to the caller.
        unsafe { first(self, warp, line, direction, scale) };
        for index in 0..self.merges.len() {
            let radix = self.merges[index].radix;
            let merge = match (index + 1 < self.merges.len(), direction, line.stores) {
                (true, ..) => Self::merge_of::<W, SPLIT, false>(radix),
                (_, Direction::Forward, Stores::Cached) => {
                    Self::merge_of::<W, FORWARD, false>(radix)
                }
                (_, Direction::Inverse, Stores::Cached) => {
                    Self::merge_of::<W, INVERSE, false>(radix)
                }
                (_, Direction::Forward, Stores::Streaming) => {
                    Self::merge_of::<W, FORWARD, true>(radix)
                }
                (_, Direction::Inverse, Stores::Streaming) => {
                    Self::merge_of::<W, INVERSE, true>(radix)
                }
            };
            // SAFETY: passed on to the caller.
            unsafe { merge(self, warp, line, index) };
        }
    }

    #[inline(always)]
    fn merge_of<W: Warp, const RESULT: u8, const STREAM: bool>(
        radix: usize,
    ) -> unsafe fn(&Self, W, &Line<T>, usize) {
        match radix {
            4 => Self::merge::<W, 4, RESULT, STREAM>,
            8 => Self::merge::<W, 8, RESULT, STREAM>,
            _ => Self::merge::<W, 16, RESULT, STREAM>,
        }
    }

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
                let (Line { from, work, .. }, lanes) = (*line, Lanes::<T, W>::COUNT);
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
                    unroll!(square in 0..RADIX / Lanes::<T, W>::COUNT => {
                        let rows = &mut results[square * lanes..];
                        Lanes::transpose(rows);
                        for row in 0..lanes {
                            let offset = positions[row / 2] as usize + 2 * square * lanes;
                            // SAFETY: each position has room for `RADIX` points.
                            unsafe { rows[row].store(parts[row % 2].add(offset)) };
                        }
                    });
                }
            },
        );
    }

    unsafe fn merge<W: Warp, const RADIX: usize, const RESULT: u8, const STREAM: bool>(
        &self,
        warp: W,
        line: &Line<T>,
        index: usize,
    ) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (Line { work, to, next, .. }, Merge { span, twiddles, .. }) =
                    (*line, &self.merges[index]);
                let (register, step, reals) = (Split::<T, W>::REALS, 2 * span, 2 * self.len);
                let stores = if STREAM { Stores::Streaming } else { Stores::Cached };
                // Each merge fetches its share of the next line, a little with every butterfly.
                let share = RADIX * register / self.merges.len().max(1);
                let mut ahead =
                    next.map(|next| next.wrapping_add(index * reals / self.merges.len()));

                let mut group = 0;
                while group < reals {
                    let (mut at, mut twiddles) = (group, twiddles.add(0));
                    while at < group + step {
                        if let Some(ahead) = &mut ahead {
                            for offset in (0..share).step_by(CACHE_LINE / size_of::<T>()) {
                                prefetch(ahead.wrapping_add(offset));
                            }
                            *ahead = ahead.wrapping_add(share);
                        }
                        // SAFETY: the butterfly stays in its group of `RADIX` spans, and the table has
                        // `RADIX - 1` factors for each register of a span.
                        unsafe {
                            butterfly::<_, RADIX>(
                                #[inline(always)]
                                |input| {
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
