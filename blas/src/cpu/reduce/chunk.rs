//! The inner loops of the reductions. Complex entries lie in the lanes as they do in memory.

use std::ops::Add;

use warpmath_device::Complex64;
use warpmath_simt::complex::{Interleaved, ProductSums};
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::partial::Partial;
use crate::cpu::compact::arithmetic::constant;
use crate::cpu::entries::{copy_run, read_entry};
use crate::cpu::interleaved::alternating;
use crate::engine::{Matrix, ReduceTask, Reduction};
use crate::plan::SafeRange;
use crate::plan::cpu::tuning::{CHUNK, STREAMS};

/// At most [`CHUNK`] entries of one row of a task.
///
/// It is *valid* if the offsets are those of a row, and `scratch` has room for a chunk of `a` and
/// one of `x`, unless both are contiguous.
#[derive(Clone, Copy)]
pub(super) struct ReductionChunk<'a, T, W, const COMPLEX: bool> {
    pub warp: W,
    pub task: &'a ReduceTask,
    /// The offsets of the row in the task's batch.
    pub offsets: [isize; 4],
    /// The chunk's entries of `a`.
    pub a: Matrix,
    /// The column of the row at which the chunk starts.
    pub first: usize,
    pub scratch: *mut T,
}

impl<T: Float, W: Warp, const COMPLEX: bool> ReductionChunk<'_, T, W, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    /// The chunk's entries of `x`, in a dot product.
    #[inline(always)]
    pub fn x(&self) -> Matrix {
        let x = self.task.x.as_ref().expect("a dot product has an `x`");
        x.at(self.offsets).part(0..1, self.first..self.first + self.a.columns())
    }

    /// The chunk's share of the task's reduction.
    ///
    /// # Safety
    /// The chunk must be valid.
    #[inline(always)]
    pub unsafe fn reduce(self) -> Partial {
        // SAFETY: the chunk is valid.
        unsafe {
            match self.task.kind {
                Reduction::Dot => self.dot(),
                Reduction::Nrm2 => self.warp.codelet(
                    #[inline(always)]
                    move || self.squares(),
                ),
                Reduction::Asum => self.warp.codelet(
                    #[inline(always)]
                    move || self.absolute_sum(),
                ),
                Reduction::Iamax => self.warp.codelet(
                    #[inline(always)]
                    move || self.largest(),
                ),
                _ => by_entries(self.task, self.offsets, self.a, self.first, size_of::<T>()),
            }
        }
    }

    /// The entries of `row` where they lie if they are contiguous, and else copied to a `half` of
    /// the scratch.
    ///
    /// # Safety
    /// The chunk must be valid, and `row` its entries of `a` or `x`.
    #[inline(always)]
    unsafe fn dense(self, row: &Matrix, half: usize) -> *mut T {
        let (start, stride) = (row.start(), row.strides().column);
        if stride == 1 {
            return start.cast();
        }
        // SAFETY: each half of the scratch holds a chunk.
        unsafe {
            let dense = self.scratch.add(half * CHUNK * Self::PARTS);
            match COMPLEX {
                true => copy_run::<[T; 2], true>(start.cast(), stride, dense.cast(), row.columns()),
                false => copy_run::<T, true>(start.cast(), stride, dense, row.columns()),
            }
            dense
        }
    }

    /// Folds the registers of dense `rows` into sums that start at zero. The last is padded with
    /// zeros. There are so many `CHAINS` of each sum, to hide its latency.
    ///
    /// # Safety
    /// Each of `rows` must have as many entries as the chunk.
    #[inline(always)]
    unsafe fn fold<const CHAINS: usize, const ROWS: usize, const SUMS: usize>(
        self,
        rows: [*mut T; ROWS],
        step: impl Fn([Lanes<T, W>; SUMS], [Lanes<T, W>; ROWS]) -> [Lanes<T, W>; SUMS],
        join: impl Fn(Lanes<T, W>, Lanes<T, W>) -> Lanes<T, W>,
    ) -> [Lanes<T, W>; SUMS] {
        let (lanes, reals) = (Lanes::<T, W>::COUNT, self.a.columns() * Self::PARTS);
        let (mut chains, mut at) = ([[Lanes::zero(self.warp); SUMS]; CHAINS], 0);
        let mut values = [Lanes::zero(self.warp); ROWS];
        // SAFETY: the rows have so many reals.
        unsafe {
            while at + CHAINS * lanes <= reals {
                unroll!(chain in 0..CHAINS => {
                    unroll!(row in 0..ROWS => {
                        values[row] = Lanes::load(self.warp, rows[row].add(at));
                    });
                    chains[chain] = step(chains[chain], values);
                    at += lanes;
                });
            }
            while at < reals {
                let count = lanes.min(reals - at);
                unroll!(row in 0..ROWS => {
                    values[row] = Lanes::load_first(self.warp, rows[row].add(at), count);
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
    unsafe fn dot(self) -> Partial {
        // SAFETY: both dense rows have the chunk's entries.
        self.total(unsafe {
            self.fold::<4, _, _>(
                [self.dense(&self.a, 0), self.dense(&self.x(), 1)],
                #[inline(always)]
                |sums, [a, x]| add_products(sums, a, x),
                Lanes::add,
            )
        })
    }

    /// The dot products of `x` with [`STREAMS`] contiguous rows, which are `distance` entries
    /// apart.
    ///
    /// # Safety
    /// The chunk must be valid, and all those rows must exist.
    #[inline(always)]
    pub unsafe fn dots(self, distance: isize) -> [Partial; STREAMS] {
        let mut rows = [self.a.start().cast::<T>(); STREAMS + 1];
        unroll!(row in 0..STREAMS => {
            rows[row] = self.a.moved(row as isize * distance).start().cast();
        });
        // SAFETY: all rows have the chunk's entries.
        let sums: [_; 2 * STREAMS] = unsafe {
            rows[STREAMS] = self.dense(&self.x(), 1);
            self.fold::<1, _, _>(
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
        let mut totals = [Partial::neutral(Reduction::Dot); STREAMS];
        unroll!(row in 0..STREAMS => {
            totals[row] = self.total([sums[row], sums[STREAMS + row]]);
        });
        totals
    }

    /// The dot product that the sums of [`add_products`] come to.
    #[inline(always)]
    fn total(self, [straight, crossed]: [Lanes<T, W>; 2]) -> Partial {
        if !COMPLEX {
            return Partial::of(straight.sum().into(), 0);
        }
        let [a, x] = [self.a.imaginary_sign(), self.task.x.map_or(1.0, |x| x.imaginary_sign())];
        let re = (straight * alternating(self.warp, [1.0, -a * x])).sum();
        let im = (crossed * alternating(self.warp, [x, a])).sum();
        Partial::of(Complex64::new(re.into(), im.into()), 0)
    }

    /// # Safety
    /// The chunk must be valid.
    #[inline(always)]
    unsafe fn absolute_sum(self) -> Partial {
        // SAFETY: the dense row has the chunk's entries.
        let [sum] = unsafe {
            self.fold::<4, _, _>(
                [self.dense(&self.a, 0)],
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
    unsafe fn squares(self) -> Partial {
        let SafeRange { limit, scale } = SafeRange::of(size_of::<T>());
        // SAFETY: the dense row has the chunk's entries.
        unsafe {
            let (a, mut index) = (self.dense(&self.a, 0), 0);
            loop {
                let factor = constant(self.warp, [scale, 1.0, 1.0 / scale][(index + 1) as usize]);
                let [sum] = self.fold::<4, _, _>(
                    [a],
                    #[inline(always)]
                    |[sum], [a]| [(a * factor).mul_add(a * factor, sum)],
                    Lanes::add,
                );
                match sum.sum().into() {
                    sum if index == 0 && sum > limit * limit => index = 1,
                    sum if index == 0 && sum < 1.0 / (limit * limit) => index = -1,
                    sum => return Partial::of(sum, index),
                }
            }
        }
    }

    /// Finds the largest magnitude in the lanes, and then looks for its place.
    ///
    /// # Safety
    /// The chunk must be valid.
    #[inline(always)]
    unsafe fn largest(self) -> Partial {
        let (lanes, reals) = (Lanes::<T, W>::COUNT, self.a.columns() * Self::PARTS);
        // SAFETY: the dense row has `reals` parts, and no load passes them.
        unsafe {
            let a = self.dense(&self.a, 0);
            let [largest] = self.fold::<4, _, _>(
                [a],
                #[inline(always)]
                |[largest], [a]| [largest.max(Self::magnitudes(a))],
                Lanes::max,
            );
            let largest = largest.largest();
            let mut found = None;
            for at in (0..reals).step_by(lanes) {
                let own = Self::magnitudes(Lanes::load_first(
                    self.warp,
                    a.add(at),
                    lanes.min(reals - at),
                ));
                let index = |lane: u32| (self.first + (at + lane as usize) / Self::PARTS) as i64;
                let first_nan = own.equals(own).votes().trailing_ones();
                if (first_nan as usize) < lanes {
                    return Partial::of(f64::NAN, index(first_nan));
                }
                let matches = own.equals(Lanes::splat(self.warp, largest)).votes();
                if matches != 0 && found.is_none() {
                    found = Some(index(matches.trailing_zeros()));
                }
            }
            Partial::of(largest.into(), found.expect("an entry is the largest"))
        }
    }

    #[inline(always)]
    fn magnitudes(values: Lanes<T, W>) -> Lanes<T, W> {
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

/// The scalar loop for diagonals and for the partial products of a split `k`, which are never
/// contiguous.
///
/// # Safety
/// The offsets must be those of a row of the task, and `a` its entries from column `first` on.
unsafe fn by_entries(
    task: &ReduceTask,
    offsets: [isize; 4],
    a: Matrix,
    first: usize,
    real_bytes: usize,
) -> Partial {
    let (reduction, neutral) = (task.kind, Partial::neutral(task.kind));
    let pivots = task.pivots.map(|all| all.at(offsets));
    let exponents = task.exponents.map(|all| all.at(offsets));
    let with_entry = |whole: Partial, column: usize| {
        // SAFETY: the column is one of the chunk's.
        let value = unsafe { read_entry(a.element(), a.with_columns(column..column + 1).start()) };
        let entry = match reduction {
            Reduction::Sum | Reduction::HermitianSum => Partial::of(value, 0),
            Reduction::FirstZero if value == Complex64::ZERO => {
                Partial::of(0.0, (first + column) as i64)
            }
            Reduction::FirstZero => return whole,
            _ => {
                let pivots = pivots.expect("a determinant has pivots");
                // SAFETY: the pivots, and both rows of exponents, are as long as the row of `a`.
                let word =
                    |all: Matrix, row: usize| unsafe { *all.entry::<i32>(row, first + column) };
                let exponent = exponents.map_or(0, |all| word(all, 0) + word(all, 1));
                match word(pivots, 0) as u32 as usize {
                    pivot if pivot >= task.a.columns() => {
                        Partial::of(Complex64::new(f64::NAN, f64::NAN), 0)
                    }
                    pivot if pivot == first + column => Partial::factor(value, exponent.into()),
                    _ => Partial::factor(-value, exponent.into()),
                }
            }
        };
        whole.join(entry, reduction, real_bytes)
    };
    // Short runs keep the rounding errors of many equal parts from adding up.
    const RUN: usize = 32;
    let run = |start: usize| (start..a.columns().min(start + RUN)).fold(neutral, with_entry);
    let later = (RUN..a.columns()).step_by(RUN).map(run);
    later.fold(run(0), |whole, run| whole.join(run, reduction, real_bytes))
}
