//! The inner loops of the reductions. Complex entries lie in the lanes as they do in memory.

use std::ops::{Add, Range};

use warpmath_device::Complex64;
use warpmath_simt::complex::{Interleaved, ProductSums};
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::partial::Partial;
use crate::cpu::compact::arithmetic::constant;
use crate::cpu::entries::copy_run;
use crate::cpu::interleaved::alternating;
use crate::engine::{Matrix, Reduction};
use crate::plan::SafeRange;
use crate::plan::cpu::tuning::{CHUNK, STREAMS};

/// A row of `a`, or a part of one, and in a dot product the same of `x`.
///
/// It is *valid* if its entries exist, and `scratch` has room for a chunk of `a` and one of `x`,
/// unless both are contiguous. A row of at most [`CHUNK`] entries is a chunk.
#[derive(Clone, Copy)]
pub(super) struct Row<T, const COMPLEX: bool> {
    /// The first entries of `a` and of `x`. Without an `x`, `a` stands for it.
    starts: [*mut T; 2],
    strides: [isize; 2],
    /// -1 for an operand that stands for its conjugate, and else 1.
    signs: [f64; 2],
    /// The column of the whole row at which this part starts.
    first: usize,
    len: usize,
    scratch: *mut T,
}

impl<T: Float, const COMPLEX: bool> Row<T, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    /// The first rows of `a` and `x`.
    #[inline(always)]
    pub fn new(a: &Matrix, x: &Matrix, scratch: *mut T) -> Self {
        Self {
            starts: [a.start().cast(), x.start().cast()],
            strides: [a.strides().column, x.strides().column],
            signs: [a.imaginary_sign(), x.imaginary_sign()],
            first: 0,
            len: a.columns(),
            scratch,
        }
    }

    /// The row whose `a` and `x` start so many `entries` further on.
    #[inline(always)]
    pub fn moved(self, entries: [isize; 2]) -> Self {
        let start = |i: usize| self.starts[i].wrapping_offset(entries[i] * Self::PARTS as isize);
        Self { starts: [start(0), start(1)], ..self }
    }

    /// This row, with strides that the compiler knows. Both must be 1.
    #[inline(always)]
    pub fn contiguous(self) -> Self {
        Self { strides: [1; 2], ..self }
    }

    /// This row, with `a` copied to the first of the `rooms`, and `x` to any second, if they are strided.
    ///
    /// # Safety
    /// The entries must exist, and each room must hold an operand.
    #[inline(always)]
    pub unsafe fn gathered(mut self, rooms: &[*mut T]) -> Self {
        for (operand, &room) in rooms.iter().enumerate() {
            if self.strides[operand] != 1 {
                // SAFETY: both sides have the row's entries.
                unsafe {
                    Self::gather(self.starts[operand], self.strides[operand], room, self.len)
                };
                self.starts[operand] = room;
            }
        }
        self.contiguous()
    }

    #[inline(always)]
    pub fn part(self, columns: Range<usize>) -> Self {
        let start = columns.start as isize;
        let moved = self.moved([start * self.strides[0], start * self.strides[1]]);
        Self { first: self.first + columns.start, len: columns.len(), ..moved }
    }

    #[inline(always)]
    pub fn chunks(self) -> impl Iterator<Item = Self> {
        (0..self.len.div_ceil(CHUNK))
            .map(move |i| self.part(i * CHUNK..self.len.min((i + 1) * CHUNK)))
    }

    /// Reduces the row to a `Dot`, `Nrm2`, `Asum` or `Iamax`.
    ///
    /// # Safety
    /// The row must be valid.
    #[inline(always)]
    pub unsafe fn reduce<W: Warp>(&self, warp: W, kind: Reduction) -> Partial {
        macro_rules! by_chunks {
            ($kind:ident, $method:ident) => {
                warp.codelet(
                    #[inline(always)]
                    move || {
                        let mut whole = Partial::neutral(Reduction::$kind);
                        for chunk in self.chunks() {
                            // SAFETY: the chunk is a part of the row.
                            let own = unsafe { chunk.$method(warp) };
                            whole = whole.join(own, Reduction::$kind, size_of::<T>());
                        }
                        whole
                    },
                )
            };
        }
        match kind {
            Reduction::Dot => by_chunks!(Dot, dot),
            Reduction::Nrm2 => by_chunks!(Nrm2, squares),
            Reduction::Asum => by_chunks!(Asum, absolute_sum),
            _ => by_chunks!(Iamax, largest),
        }
    }

    /// The entries of `a` or `x` where they lie if they are contiguous, and else copied to that
    /// operand's half of the scratch.
    ///
    /// # Safety
    /// The row must be a valid chunk.
    #[inline(always)]
    unsafe fn dense(self, operand: usize) -> *mut T {
        let (start, stride) = (self.starts[operand], self.strides[operand]);
        if stride == 1 {
            return start;
        }
        let dense = self.scratch.wrapping_add(operand * CHUNK * Self::PARTS);
        // SAFETY: each half of the scratch holds a chunk.
        unsafe { Self::gather(start, stride, dense, self.len) };
        dense
    }

    /// # Safety
    /// Both sides must have `len` entries, and `to` must be this thread's.
    #[inline(never)]
    unsafe fn gather(from: *mut T, stride: isize, to: *mut T, len: usize) {
        // SAFETY: an entry is so many reals.
        unsafe {
            match COMPLEX {
                true => copy_run::<[T; 2], true>(from.cast(), stride, to.cast(), len),
                false => copy_run::<T, true>(from, stride, to, len),
            }
        }
    }

    /// Folds the registers of dense `rows` into sums that start at zero. The last is padded with
    /// zeros. There are so many `CHAINS` of each sum, to hide its latency.
    ///
    /// # Safety
    /// Each of `rows` must have as many entries as the chunk.
    #[inline(always)]
    unsafe fn fold<W: Warp, const CHAINS: usize, const ROWS: usize, const SUMS: usize>(
        self,
        warp: W,
        rows: [*mut T; ROWS],
        step: impl Fn([Lanes<T, W>; SUMS], [Lanes<T, W>; ROWS]) -> [Lanes<T, W>; SUMS],
        join: impl Fn(Lanes<T, W>, Lanes<T, W>) -> Lanes<T, W>,
    ) -> [Lanes<T, W>; SUMS] {
        let (lanes, reals) = (Lanes::<T, W>::COUNT, self.len * Self::PARTS);
        let (mut chains, mut at) = ([[Lanes::zero(warp); SUMS]; CHAINS], 0);
        let mut values = [Lanes::zero(warp); ROWS];
        // SAFETY: the rows have so many reals.
        unsafe {
            while at + CHAINS * lanes <= reals {
                unroll!(chain in 0..CHAINS => {
                    for row in 0..ROWS {
                        values[row] = Lanes::load(warp, rows[row].add(at));
                    }
                    chains[chain] = step(chains[chain], values);
                    at += lanes;
                });
            }
            while at < reals {
                let count = lanes.min(reals - at);
                unroll!(row in 0..ROWS => {
                    values[row] = Lanes::load_first(warp, rows[row].add(at), count);
                });
                chains[0] = step(chains[0], values);
                at += lanes;
            }
        }
        for chain in 1..CHAINS {
            unroll!(i in 0..SUMS => { chains[0][i] = join(chains[0][i], chains[chain][i]) });
        }
        chains[0]
    }

    /// # Safety
    /// The chunk must be valid.
    #[inline(always)]
    pub unsafe fn dot<W: Warp>(self, warp: W) -> Partial {
        // SAFETY: both dense rows have the chunk's entries.
        let sums = unsafe {
            self.fold::<W, 4, _, _>(
                warp,
                [self.dense(0), self.dense(1)],
                #[inline(always)]
                |sums, [a, x]| add_products(sums, a, x),
                Lanes::add,
            )
        };
        Partial::of(self.total(sums), 0)
    }

    /// The dot products of `x` with `count` contiguous rows, which are `distance` entries apart.
    /// The last is repeated to make up [`STREAMS`].
    ///
    /// # Safety
    /// The chunk must be valid, and all those rows must exist.
    #[inline(always)]
    pub unsafe fn dots<W: Warp>(
        self,
        warp: W,
        distance: isize,
        count: usize,
    ) -> [Complex64; STREAMS] {
        let mut rows = [self.starts[0]; STREAMS + 1];
        unroll!(row in 0..STREAMS => {
            rows[row] = self.moved([row.min(count - 1) as isize * distance, 0]).starts[0];
        });
        // SAFETY: all rows have the chunk's entries.
        let sums: [_; 2 * STREAMS] = unsafe {
            rows[STREAMS] = self.dense(1);
            self.fold::<W, 1, _, _>(
                warp,
                rows,
                #[inline(always)]
                |mut sums, values| {
                    unroll!(row in 0..STREAMS => {
                        let own = [sums[row], sums[STREAMS + row]];
                        let new = add_products(own, values[row], values[STREAMS]);
                        [sums[row], sums[STREAMS + row]] = new;
                    });
                    sums
                },
                Lanes::add,
            )
        };
        let mut totals = [Complex64::ZERO; STREAMS];
        unroll!(row in 0..STREAMS => {
            totals[row] = self.total([sums[row], sums[STREAMS + row]]);
        });
        totals
    }

    /// The dot product that the sums of [`add_products`] come to.
    #[inline(always)]
    fn total<W: Warp>(self, [straight, crossed]: [Lanes<T, W>; 2]) -> Complex64 {
        if !COMPLEX {
            return Complex64::new(straight.sum().into(), 0.0);
        }
        let (warp, [a, x]) = (straight.warp(), self.signs);
        let re = (straight * alternating(warp, [1.0, -a * x])).sum();
        let im = (crossed * alternating(warp, [x, a])).sum();
        Complex64::new(re.into(), im.into())
    }

    /// # Safety
    /// The chunk must be valid.
    #[inline(always)]
    unsafe fn absolute_sum<W: Warp>(self, warp: W) -> Partial {
        // SAFETY: the dense row has the chunk's entries.
        let [sum] = unsafe {
            self.fold::<W, 4, _, _>(
                warp,
                [self.dense(0)],
                #[inline(always)]
                |[sum], [a]| [sum + a.abs()],
                Lanes::add,
            )
        };
        Partial::of(sum.sum().into(), 0)
    }

    /// The sum of squares. If it is outside the safe range it is done again, with the entries
    /// scaled.
    ///
    /// # Safety
    /// The chunk must be valid.
    #[inline(always)]
    pub unsafe fn squares<W: Warp>(self, warp: W) -> Partial {
        let SafeRange { limit, scale } = SafeRange::of(size_of::<T>());
        // SAFETY: the dense row has the chunk's entries.
        unsafe {
            let a = self.dense(0);
            let [sum] = self.fold::<W, 4, _, _>(
                warp,
                [a],
                #[inline(always)]
                |[sum], [a]| [a.mul_add(a, sum)],
                Lanes::add,
            );
            let (factor, index) = match sum.sum().into() {
                sum if sum > limit * limit => (1.0 / scale, 1),
                sum if sum < 1.0 / (limit * limit) => (scale, -1),
                sum => return Partial::of(sum, 0),
            };
            let factor = constant(warp, factor);
            let [sum] = self.fold::<W, 2, _, _>(
                warp,
                [a],
                #[inline(always)]
                |[sum], [a]| [(a * factor).mul_add(a * factor, sum)],
                Lanes::add,
            );
            Partial::of(sum.sum().into(), index)
        }
    }

    /// Finds the largest magnitude in the lanes, and then looks for its place.
    ///
    /// # Safety
    /// The chunk must be valid.
    #[inline(always)]
    unsafe fn largest<W: Warp>(self, warp: W) -> Partial {
        let (lanes, reals) = (Lanes::<T, W>::COUNT, self.len * Self::PARTS);
        // SAFETY: the dense row has `reals` parts, and no load passes them.
        unsafe {
            let a = self.dense(0);
            let [largest] = self.fold::<W, 4, _, _>(
                warp,
                [a],
                #[inline(always)]
                |[largest], [a]| [largest.max(Self::magnitudes(a))],
                Lanes::max,
            );
            let largest = largest.largest();
            let mut found = None;
            for at in (0..reals).step_by(lanes) {
                let own =
                    Self::magnitudes(Lanes::load_first(warp, a.add(at), lanes.min(reals - at)));
                let index = |lane: u32| (self.first + (at + lane as usize) / Self::PARTS) as i64;
                let first_nan = own.equals(own).votes().trailing_ones();
                if (first_nan as usize) < lanes {
                    return Partial::of(f64::NAN, index(first_nan));
                }
                let matches = own.equals(Lanes::splat(warp, largest)).votes();
                if matches != 0 && found.is_none() {
                    found = Some(index(matches.trailing_zeros()));
                }
            }
            Partial::of(largest.into(), found.expect("an entry is the largest"))
        }
    }

    #[inline(always)]
    fn magnitudes<W: Warp>(values: Lanes<T, W>) -> Lanes<T, W> {
        if COMPLEX { Interleaved(values).l1_norm() } else { values.abs() }
    }
}

/// Accumulates `re re` and `im im` in the first sum, and `re im` and `im re` in the second.
#[inline(always)]
fn add_products<T: Float, W: Warp>(
    [straight, crossed]: [Lanes<T, W>; 2],
    a: Lanes<T, W>,
    x: Lanes<T, W>,
) -> [Lanes<T, W>; 2] {
    let sums = ProductSums { straight, crossed }.plus(Interleaved(a), Interleaved(x));
    [sums.straight, sums.crossed]
}
