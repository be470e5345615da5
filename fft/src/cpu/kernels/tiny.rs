//! A second route for batches of very short, packed lines. Each pair of lanes has a line, which
//! stays interleaved and goes from memory to memory in registers, by one butterfly or by the
//! Good-Thomas prime-factor algorithm.
//!
//! Through a panel, each point would be stored and loaded three times or more, which takes longer
//! than its arithmetic.

use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Level, Shared, Stores, Warp, prefetch,
    unroll,
};

use super::good_thomas::good_thomas;
use crate::cpu::job::{Job, Scaling};
use crate::cpu::tuning::LOOKAHEAD_BYTES;

/// The most registers in a group.
const MAX_REGISTERS: usize = 36;

/// The kernel of [`run`], in which each group of lines is a block.
struct Tiny<'a, T> {
    job: &'a Job<T>,
    len: usize,
}

/// Declares the lengths that have a kernel, each as a product of two radices.
macro_rules! lengths {
    ($($len:literal = $first:literal * $second:literal),*) => {
        const LENGTHS: &[usize] = &[$($len),*];

        impl<T: Float> Kernel for Tiny<'_, T> {
            #[inline(always)]
            fn run<W: Warp>(&self, warp: W, groups: Range<usize>, _: &mut Shared) {
                if const { W::HAS_FIXED_SIZE_KERNELS } {
                    let transform = match self.len {
                        $($len => transform::<T, W, { $len << $len % 2 }, $first, $second>,)*
                        _ => unreachable!("no other length is launched"),
                    };
                    self.each_group(warp, groups, transform);
                } else {
                    unreachable!("this level takes the general passes");
                }
            }
        }
    };
}

// The two radices are coprime, and so need no twiddles.
lengths! {
    2 = 2 * 1, 3 = 3 * 1, 4 = 4 * 1, 5 = 5 * 1, 6 = 6 * 1, 7 = 7 * 1, 8 = 8 * 1, 9 = 9 * 1,
    10 = 5 * 2, 11 = 11 * 1, 12 = 4 * 3, 13 = 13 * 1, 14 = 7 * 2, 15 = 5 * 3, 16 = 16 * 1,
    18 = 9 * 2, 20 = 5 * 4, 22 = 11 * 2, 24 = 8 * 3, 36 = 9 * 4
}

/// True if the active level has a kernel for lines of `len` points.
pub(crate) fn has_kernel(len: usize) -> Result<bool> {
    Ok(LENGTHS.contains(&len) && Level::active()?.has_fixed_size_kernels())
}

/// Runs the job.
///
/// # Safety
/// `len` must [have a kernel](has_kernel), and the job must be made for lines of that length that
/// are packed on both sides. `lanes` must be those of the active level.
#[inline(always)]
pub(crate) unsafe fn run<T: Float>(
    executor: &mut Executor,
    job: &Job<T>,
    [len, lanes]: [usize; 2],
) -> Result<(), Error> {
    let lines = group_lines(len, lanes);
    let grid = Grid::new(job.count().div_ceil(lines), lines * len * size_of::<T>() / 2);
    executor.launch(grid, &Tiny { job, len })
}

/// The number of lines in a group. A shuffle needs an even number of registers, so each pair of
/// lanes gets two lines if their length is odd.
#[inline(always)]
fn group_lines(len: usize, lanes: usize) -> usize {
    (lanes / 2) << (len % 2)
}

/// Consecutive whole groups.
#[derive(Clone, Copy)]
struct Groups<'a, T> {
    from: *const T,
    to: *mut T,
    count: usize,
    scaling: &'a Scaling<T>,
    stores: Stores,
}

impl<T: Float> Tiny<'_, T> {
    #[inline(always)]
    fn each_group<W: Warp>(
        &self,
        warp: W,
        groups: Range<usize>,
        transform: unsafe fn(W, &Groups<T>),
    ) {
        let (job, lines) = (self.job, group_lines(self.len, Lanes::<T, W>::COUNT));
        let (from, to, count) = (job.input(), job.output(), job.count());
        let (scaling, stores) = (job.scaling(), job.cache().stores);
        let (first, end) = (groups.start * lines, count.min(groups.end * lines));
        let stores =
            if to.line(0).addr().is_multiple_of(W::BYTES) { stores } else { Stores::Cached };
        let count = (end - first) >> lines.ilog2();
        let (left, lanes) = (end - first - count * lines, Lanes::<T, W>::COUNT);
        let whole = Groups { from: from.line(first), to: to.line(first), count, scaling, stores };
        // SAFETY: the lines are these blocks' own, and `spare` holds a group.
        unsafe {
            if count > 0 {
                transform(warp, &whole);
            }
            if left > 0 {
                // Whole registers go in and out, which the kernel's accesses need not wait for.
                let mut spare = MaybeUninit::<[Lanes<T, W>; MAX_REGISTERS]>::uninit();
                let (spare, reals) = (spare.as_mut_ptr().cast::<T>(), 2 * self.len * left);
                let registers = (0..self.len << (self.len % 2)).map(|register| register * lanes);
                for at in registers.clone() {
                    let used = lanes.min(reals.saturating_sub(at));
                    Lanes::load_first(warp, from.line(end - left).add(at.min(reals - 1)), used)
                        .store(spare.add(at));
                }
                let stores = Stores::Cached;
                transform(warp, &Groups { from: spare, to: spare, count: 1, scaling, stores });
                for at in registers.take_while(|&at| at < reals) {
                    Lanes::load(warp, spare.add(at))
                        .store_first(to.line(end - left).add(at), lanes.min(reals - at));
                }
            }
        }
        stores.finish();
    }
}

/// Transforms whole groups of lines of `FIRST * SECOND` points. A group fills `REGISTERS`.
///
/// # Safety
/// The groups must be valid for reading at `from` and for writing at `to`. To stream, `to` must be
/// aligned to a register.
unsafe fn transform<
    T: Float,
    W: Warp,
    const REGISTERS: usize,
    const FIRST: usize,
    const SECOND: usize,
>(
    warp: W,
    groups: &Groups<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            const { assert!(REGISTERS <= MAX_REGISTERS) };
            let (Groups { mut from, mut to, count, scaling, stores }, lanes) =
                (*groups, Lanes::<T, W>::COUNT);
            let signs = Lanes::alternating(warp, [T::ONE, scaling.sign]);
            let scale = Lanes::alternating(warp, scaling.output);
            for _ in 0..count {
                for line in 0..(REGISTERS * W::BYTES).div_ceil(CACHE_LINE) {
                    prefetch(from.wrapping_byte_add(LOOKAHEAD_BYTES + line * CACHE_LINE));
                }
                let mut points = [signs; REGISTERS];
                for (i, register) in points.iter_mut().enumerate() {
                    // SAFETY: these registers make up the group.
                    *register = unsafe { Lanes::load(warp, from.add(i * lanes)) } * signs;
                }
                unroll!(_round in 0..Lanes::<T, W>::COUNT.ilog2() - 1 => {
                    points = shuffled(points);
                });
                unroll!(line in 0..REGISTERS / (FIRST * SECOND) => {
                    good_thomas::<T, W, FIRST, SECOND>(&mut points[line * FIRST * SECOND..]);
                });
                unroll!(_round in 0..Lanes::<T, W>::COUNT.ilog2() - 1 => {
                    points = unshuffled(points);
                });
                // SAFETY: these registers make up the group, which is aligned if it is streamed.
                unsafe {
                    if stores == Stores::Cached {
                        for (i, &register) in points.iter().enumerate() {
                            (register * scale).store(to.add(i * lanes));
                        }
                    } else {
                        for (i, &register) in points.iter().enumerate() {
                            (register * scale).store_as(to.add(i * lanes), Stores::Streaming);
                        }
                    }
                    (from, to) = (from.add(REGISTERS * lanes), to.add(REGISTERS * lanes));
                }
            }
        },
    );
}

/// A perfect shuffle of all points, which doubles each one's index modulo the last index. After
/// log2 of a register's points such shuffles, each register has the same point of several lines.
#[inline(always)]
fn shuffled<T: Float, W: Warp, const N: usize>(points: [Lanes<T, W>; N]) -> [Lanes<T, W>; N] {
    let mut next = points;
    for i in 0..N / 2 {
        [next[2 * i], next[2 * i + 1]] = points[i].interleave_pairs(points[N / 2 + i]);
    }
    next
}

/// The inverse of [`shuffled`].
#[inline(always)]
fn unshuffled<T: Float, W: Warp, const N: usize>(points: [Lanes<T, W>; N]) -> [Lanes<T, W>; N] {
    let mut next = points;
    for i in 0..N / 2 {
        [next[i], next[N / 2 + i]] = points[2 * i].deinterleave_pairs(points[2 * i + 1]);
    }
    next
}
