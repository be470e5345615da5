//! A word for each lane of a tile, and loops over the lanes.

use bytemuck::Pod;
use warpmath_simt::math::Format;
use warpmath_simt::{LanesArray, MAX_LANES, Warp};

use super::prefetcher::Prefetcher;

/// The lanes that a simple step takes at a time.
pub(super) const GROUP: usize = 16;
/// How many lanes [`Sweep::condense`] makes one of.
pub(super) const CONDENSED: usize = 8;
/// The registers that a function takes at a time, to hide its latency.
const REGISTERS: usize = 4;
/// Every loop's lanes at a time divide this.
pub(super) const ROUND: usize = REGISTERS * MAX_LANES;
/// What any loop reads at a time.
pub(super) const UNIFORM_BYTES: usize = ROUND * size_of::<f32>();

pub(super) type Registers<T, W> = LanesArray<T, W, REGISTERS>;

#[derive(Clone, Copy)]
pub(super) struct Strip {
    pub start: *mut u8,
    /// Zero if all lanes are alike. Every turn of a loop then reads the same [`UNIFORM_BYTES`].
    mask: usize,
}

impl Strip {
    pub const NONE: Self = Self::uniform(std::ptr::null_mut());

    #[inline(always)]
    pub const fn new(start: *mut u8) -> Self {
        Self { start, mask: usize::MAX }
    }

    pub const fn uniform(start: *mut u8) -> Self {
        Self { start, mask: 0 }
    }

    #[inline(always)]
    pub fn is_uniform(self) -> bool {
        self.mask == 0
    }

    #[inline(always)]
    pub fn at<T>(self, lane: usize) -> *mut T {
        self.start.cast::<T>().wrapping_add(lane & self.mask)
    }
}

/// A step for `lanes` lanes, and for as many more as complete its last turn.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    to: *mut u8,
    from: [Strip; 3],
    lanes: usize,
}

impl Sweep {
    /// # Safety
    /// For the types and the turns of the loop that runs it, the first strips must be readable and
    /// `to` writable. `to` may be one of them only if its type is as wide.
    #[inline(always)]
    pub unsafe fn new<const N: usize>(to: *mut u8, strips: [Strip; N], lanes: usize) -> Self {
        let mut from = [Strip::NONE; 3];
        from[..N].copy_from_slice(&strips);
        Self { to, from, lanes }
    }

    /// The compiler makes vector code of each [`GROUP`].
    #[inline(always)]
    pub fn each<A: Pod, R: Pod, const N: usize>(self, f: impl Fn([A; N]) -> R) {
        for first in (0..self.lanes.div_ceil(GROUP)).map(|turn| turn * GROUP) {
            let mut groups = [[A::zeroed(); GROUP]; N];
            for (group, strip) in groups.iter_mut().zip(self.from) {
                // SAFETY: see `new`.
                *group = unsafe { strip.at::<A>(first).cast::<[A; GROUP]>().read_unaligned() };
            }
            let mut results = [R::zeroed(); GROUP];
            for (lane, result) in results.iter_mut().enumerate() {
                let mut arguments = [A::zeroed(); N];
                for (argument, group) in arguments.iter_mut().zip(&groups) {
                    *argument = group[lane];
                }
                *result = f(arguments);
            }
            // SAFETY: see `new`.
            unsafe { self.to.cast::<R>().add(first).cast::<[R; GROUP]>().write_unaligned(results) };
        }
    }

    /// Joins each [`CONDENSED`] groups of the first strip into one, pairwise. `to` may be that strip.
    #[inline(always)]
    pub fn condense<T: Pod>(self, prefetcher: &mut Prefetcher, join: impl Fn(T, T) -> T) {
        for turn in 0..self.lanes / (CONDENSED * GROUP) {
            prefetcher.advance();
            let group = |index: usize| self.from[0].at::<T>((turn * CONDENSED + index) * GROUP);
            let mut results = [T::zeroed(); GROUP];
            for (lane, result) in results.iter_mut().enumerate() {
                // SAFETY: see `new`.
                let pair =
                    |first| unsafe { join(*group(first).add(lane), *group(first + 1).add(lane)) };
                *result = join(join(pair(0), pair(2)), join(pair(4), pair(6)));
            }
            // SAFETY: see `new`.
            unsafe { self.to.cast::<[T; GROUP]>().add(turn).write_unaligned(results) };
        }
    }

    /// A function of one argument, as a codelet of its own.
    #[inline(always)]
    pub fn function<T: Format, W: Warp>(
        self,
        warp: W,
        f: impl Fn(Registers<T, W>) -> Registers<T, W>,
    ) {
        warp.codelet(
            #[inline(always)]
            move || {
                for first in (0..self.lanes).step_by(Registers::<T, W>::COUNT) {
                    // SAFETY: see `new`. The warp vouches for the instruction set.
                    unsafe {
                        let x = self.from[0].at::<T>(first).cast::<Registers<T, W>>();
                        let to = self.to.cast::<T>().add(first).cast::<Registers<T, W>>();
                        to.write_unaligned(f(x.read_unaligned()));
                    }
                }
            },
        );
    }
}
