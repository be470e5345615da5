//! The interpreter's virtual registers, which hold a word for each lane of a tile, and the loops
//! over their lanes.

use bytemuck::Pod;
use warpmath_simt::math::Format;
use warpmath_simt::{LanesArray, MAX_LANES, Warp, unroll};

use crate::cpu::prefetcher::Prefetcher;
use crate::cpu::tuning::{FUNCTION_REGISTERS, GROUP};

/// The number of lanes that [`LaneLoop::partial_reduce`] combines into one.
pub(crate) const PARTIAL_REDUCTION: usize = 8;
/// A tile's lanes are padded to a multiple of this, which the step of every lane loop divides.
pub(crate) const LANE_MULTIPLE: usize = FUNCTION_REGISTERS * MAX_LANES;
/// The size of a uniform register: the most that any loop reads in one iteration.
pub(crate) const UNIFORM_BYTES: usize = LANE_MULTIPLE * size_of::<f32>();

/// The SIMD registers that an elementary function takes at a time.
pub(crate) type Registers<T, W> = LanesArray<T, W, FUNCTION_REGISTERS>;

/// Where the words of a tile are: in scratch, or in a contiguous operand.
#[derive(Clone, Copy)]
pub(crate) struct VirtualRegister {
    pub start: *mut u8,
    /// Zero if the register is uniform, with one value in all lanes. Every iteration of a loop then
    /// reads the same [`UNIFORM_BYTES`].
    mask: usize,
}

impl VirtualRegister {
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

/// The loop of one step over `lanes` lanes, and over as many more as complete its last iteration.
#[derive(Clone, Copy)]
pub(crate) struct LaneLoop {
    to: *mut u8,
    from: [VirtualRegister; 3],
    lanes: usize,
}

impl LaneLoop {
    /// # Safety
    /// With the types and the padded lanes of the method that runs the loop, `sources` must be
    /// readable and `to` writable. `to` may be a source only if their types have one width.
    #[inline(always)]
    pub unsafe fn new<const N: usize>(
        to: *mut u8,
        sources: [VirtualRegister; N],
        lanes: usize,
    ) -> Self {
        let mut from = [VirtualRegister::NONE; 3];
        from[..N].copy_from_slice(&sources);
        Self { to, from, lanes }
    }

    /// Applies `f` in each lane. The compiler makes vector code of each [`GROUP`].
    #[inline(always)]
    pub fn each<A: Pod, R: Pod, const N: usize>(self, f: impl Fn([A; N]) -> R) {
        for first in (0..self.lanes.div_ceil(GROUP)).map(|iteration| iteration * GROUP) {
            let mut groups = [[A::zeroed(); GROUP]; N];
            unroll!(i in 0..N => {
                let group = self.from[i].at::<A>(first).cast::<[A; GROUP]>();
                // SAFETY: `new` requires the sources to be readable in whole groups.
                groups[i] = unsafe { group.read_unaligned() };
            });
            let mut results = [R::zeroed(); GROUP];
            for lane in 0..GROUP {
                let mut arguments = [A::zeroed(); N];
                unroll!(i in 0..N => { arguments[i] = groups[i][lane] });
                results[lane] = f(arguments);
            }
            // SAFETY: `new` requires `to` to be writable in whole groups.
            unsafe { self.to.cast::<R>().add(first).cast::<[R; GROUP]>().write_unaligned(results) };
        }
    }

    /// Applies `quick` in each lane, and `slow` to a whole group if `quick` says that it is wrong in any.
    #[inline(always)]
    pub fn each_or<T: Pod>(self, quick: impl Fn(T, T) -> (T, bool), slow: impl Fn(T, T) -> T) {
        for first in (0..self.lanes).step_by(GROUP) {
            // SAFETY: `new` requires the sources to be readable in whole groups.
            let group = |i: usize| unsafe {
                self.from[i].at::<T>(first).cast::<[T; GROUP]>().read_unaligned()
            };
            let (a, b, mut results, mut is_right) =
                (group(0), group(1), [T::zeroed(); GROUP], true);
            for lane in 0..GROUP {
                let (result, holds) = quick(a[lane], b[lane]);
                (results[lane], is_right) = (result, is_right & holds);
            }
            if !is_right {
                results = std::array::from_fn(|lane| slow(a[lane], b[lane]));
            }
            // SAFETY: `new` requires `to` to be writable in whole groups.
            unsafe { self.to.cast::<T>().add(first).cast::<[T; GROUP]>().write_unaligned(results) };
        }
    }

    /// Combines each [`PARTIAL_REDUCTION`] groups of the first source into one, pairwise. `to` may
    /// be that source.
    #[inline(always)]
    pub fn partial_reduce<T: Pod>(self, prefetcher: &mut Prefetcher, combine: impl Fn(T, T) -> T) {
        for iteration in 0..self.lanes / (PARTIAL_REDUCTION * GROUP) {
            prefetcher.advance();
            let group = |index: usize| {
                self.from[0].at::<T>((iteration * PARTIAL_REDUCTION + index) * GROUP)
            };
            let mut results = [T::zeroed(); GROUP];
            for (lane, result) in results.iter_mut().enumerate() {
                // SAFETY: these groups are within the lanes, which `new` requires to be readable.
                let pair = |first| unsafe {
                    combine(*group(first).add(lane), *group(first + 1).add(lane))
                };
                *result = combine(combine(pair(0), pair(2)), combine(pair(4), pair(6)));
            }
            // SAFETY: `to` is writable for all lanes, and this group of the source has been read.
            unsafe { self.to.cast::<[T; GROUP]>().add(iteration).write_unaligned(results) };
        }
    }

    /// Applies an elementary function to several SIMD registers at a time, in a codelet of its own.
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
                    // SAFETY: `new` requires the padded lanes of the source and of `to`, and the
                    // warp proves the instruction set.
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
