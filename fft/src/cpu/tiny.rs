//! Packed lines so short that a line for each pair of lanes goes from memory to memory in registers.
//!
//! Through a panel, each point would be stored and loaded three times or more, which takes longer
//! than its arithmetic.

use std::ops::Range;

use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Shared, Stores, Warp, prefetch, unroll,
};

use super::ahead::LOOKAHEAD_BYTES;
use super::butterfly::fixed;
use super::lanes::Interleaved;
use super::lines::{Job, Scaling};

/// Each group of lines is a block. Its maker vouches for the job, on packed lines.
struct Tiny<'a, T> {
    job: &'a Job<T>,
    len: usize,
}

macro_rules! lengths {
    ($($len:literal = $first:literal * $second:literal),*) => {
        const LENGTHS: &[usize] = &[$($len),*];

        impl<T: Float> Kernel for Tiny<'_, T> {
            #[inline(always)]
            fn run<W: Warp>(&self, warp: W, groups: Range<usize>, shared: &mut Shared) {
                let transform = match self.len {
                    $($len => transform::<T, W, { $len << $len % 2 }, $first, $second>,)*
                    _ => unreachable!("no other length is launched"),
                };
                self.each_group(warp, groups, shared, transform);
            }
        }
    };
}

// The factors share no prime, and so need no twiddles.
lengths! {
    2 = 2 * 1, 3 = 3 * 1, 4 = 4 * 1, 5 = 5 * 1, 6 = 6 * 1, 7 = 7 * 1, 8 = 8 * 1, 9 = 9 * 1,
    10 = 5 * 2, 11 = 11 * 1, 12 = 4 * 3, 13 = 13 * 1, 14 = 7 * 2, 15 = 5 * 3, 16 = 16 * 1,
    18 = 9 * 2, 20 = 5 * 4, 22 = 11 * 2, 24 = 8 * 3, 36 = 9 * 4
}

pub(super) fn takes<T: Float>(job: &Job<T>, len: usize) -> bool {
    LENGTHS.contains(&len) && job.from.is_packed(len) && job.to.is_packed(len)
}

/// # Safety
/// The job must be sound, and one that it [`takes`]. `lanes` are those of the active level.
pub(super) unsafe fn run<T: Float>(
    executor: &mut Executor,
    job: &Job<T>,
    [len, lanes]: [usize; 2],
) -> Result<(), Error> {
    let lines = group_lines(len, lanes);
    let spare_bytes =
        usize::from(!job.count.is_multiple_of(lines)) * lines * len * size_of::<[T; 2]>();
    let grid = Grid::new(job.count.div_ceil(lines), 4 * lines * len).with_shared(spare_bytes);
    executor.launch(grid, &Tiny { job, len })
}

/// A shuffle needs an even number of registers, so a pair of lanes gets two lines of odd length.
#[inline(always)]
fn group_lines(len: usize, lanes: usize) -> usize {
    (lanes / 2) << (len % 2)
}

/// Consecutive whole groups.
#[derive(Clone, Copy)]
struct Groups<T> {
    from: *const T,
    to: *mut T,
    count: usize,
    scaling: Scaling<T>,
    stores: Stores,
}

impl<T: Float> Tiny<'_, T> {
    #[inline(always)]
    fn each_group<W: Warp>(
        &self,
        warp: W,
        groups: Range<usize>,
        shared: &mut Shared,
        transform: unsafe fn(W, Groups<T>),
    ) {
        let (Job { from, to, count, scaling, stores, .. }, lines) =
            (*self.job, group_lines(self.len, Lanes::<T, W>::COUNT));
        let (first, end) = (groups.start * lines, count.min(groups.end * lines));
        let stores =
            if to.line(0).addr().is_multiple_of(W::BYTES) { stores } else { Stores::Cached };
        let (count, left) = ((end - first) / lines, (end - first) % lines);
        let whole = Groups { from: from.line(first), to: to.line(first), count, scaling, stores };
        // SAFETY: the lines are these blocks' own, and the scratch holds a group if any are left.
        unsafe {
            transform(warp, whole);
            if left > 0 {
                let (spare, reals) = (shared.start().cast::<T>(), 2 * self.len * left);
                spare.write_bytes(0, 2 * self.len * lines);
                spare.copy_from_nonoverlapping(from.line(end - left), reals);
                let stores = Stores::Cached;
                transform(warp, Groups { from: spare, to: spare, count: 1, scaling, stores });
                spare.copy_to_nonoverlapping(to.line(end - left), reals);
            }
        }
        stores.finish();
    }
}

/// # Safety
/// The groups must exist, and be aligned to a register if they are streamed.
unsafe fn transform<
    T: Float,
    W: Warp,
    const REGISTERS: usize,
    const FIRST: usize,
    const SECOND: usize,
>(
    warp: W,
    Groups { mut from, mut to, count, scaling, stores }: Groups<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let lanes = Lanes::<T, W>::COUNT;
            let signs = Lanes::splat(warp, T::ONE).zip(Lanes::splat(warp, scaling.sign))[0];
            let scale = Lanes::splat(warp, scaling.output[0]).zip(Lanes::splat(warp, scaling.output[1]))[0];
            for _ in 0..count {
                for line in 0..(REGISTERS * W::BYTES).div_ceil(CACHE_LINE) {
                    prefetch(from.wrapping_byte_add(LOOKAHEAD_BYTES + line * CACHE_LINE));
                }
                let mut points = [signs; REGISTERS];
                for (i, register) in points.iter_mut().enumerate() {
                    // SAFETY: these registers make up the group.
                    *register = unsafe { Lanes::load(warp, from.add(i * lanes)) } * signs;
                }
                unroll!(_round in 0..Lanes::<T, W>::COUNT.ilog2() - 1 => { points = riffled(points) });
                unroll!(line in 0..REGISTERS / (FIRST * SECOND) => {
                    coprime::<T, W, FIRST, SECOND>(&mut points[line * FIRST * SECOND..]);
                });
                unroll!(_round in 0..Lanes::<T, W>::COUNT.ilog2() - 1 => { points = unriffled(points) });
                // SAFETY: as above, and the caller vouches for the alignment.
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

/// A perfect shuffle of all points, which doubles each one's index modulo the last. After as many
/// as halve a register down to one point, each register has the same point of several lines.
#[inline(always)]
fn riffled<T: Float, W: Warp, const N: usize>(points: [Lanes<T, W>; N]) -> [Lanes<T, W>; N] {
    let mut next = points;
    for i in 0..N / 2 {
        [next[2 * i], next[2 * i + 1]] = points[i].interleave_pairs(points[N / 2 + i]);
    }
    next
}

#[inline(always)]
fn unriffled<T: Float, W: Warp, const N: usize>(points: [Lanes<T, W>; N]) -> [Lanes<T, W>; N] {
    let mut next = points;
    for i in 0..N / 2 {
        [next[i], next[N / 2 + i]] = points[2 * i].deinterleave_pairs(points[2 * i + 1]);
    }
    next
}

/// Good and Thomas's algorithm on the first points. Output `k` of the second transform of the
/// outputs `j` of the first has the remainders `j` and `k` by the two factors.
#[inline(always)]
fn coprime<T: Float, W: Warp, const FIRST: usize, const SECOND: usize>(points: &mut [Lanes<T, W>]) {
    let (len, mut rows) = (FIRST * SECOND, [[Interleaved(points[0]); SECOND]; FIRST]);
    unroll!(column in 0..SECOND => {
        fixed::<_, FIRST>(
            #[inline(always)]
            |leg| Interleaved(points[(leg * SECOND + column * FIRST) % len]),
            #[inline(always)]
            |j, value| rows[j][column] = value,
        );
    });
    let units = const { [unit(SECOND, FIRST), unit(FIRST, SECOND)] };
    unroll!(j in 0..FIRST => {
        if const { SECOND == 1 } {
            points[j] = rows[j][0].0;
        } else {
            fixed::<_, SECOND>(
                #[inline(always)]
                |leg| rows[j][leg],
                #[inline(always)]
                |k, value| points[(j * units[0] + k * units[1]) % len] = value.0,
            );
        }
    });
}

/// The first multiple of `factor` that leaves 1 by `modulus`.
const fn unit(factor: usize, modulus: usize) -> usize {
    let mut multiple = factor;
    while multiple % modulus != 1 % modulus {
        multiple += factor;
    }
    multiple
}
