//! The inner loops of the reductions. Complex entries lie in the lanes as they do in memory.

use std::ops::Add;

use warpmath_device::Complex64;
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::number::constant;
use super::pack::{alternating, copy};
use super::partial::{Partial, read};
use crate::plan::{Matrix, Reduction, SafeRange};

/// The entries that are summed in the precision of their type, before they join a sum in `f64`.
pub(super) const PIECE: usize = 2048;
/// The rows that share an `x` at a time. Memory serves several streams faster than one.
pub(super) const STREAMS: usize = 6;

/// At most [`PIECE`] entries of a row of `a` and of `x`, from column `first` on.
///
/// The unsafe methods need them to exist, and `scratch` to have room for both unless they are
/// contiguous.
#[derive(Clone, Copy)]
pub(super) struct Piece<T, W, const COMPLEX: bool> {
    pub warp: W,
    pub a: Matrix,
    pub x: Matrix,
    pub first: usize,
    /// Whether exponents follow the pivots in `x`, as [`Reduction::Determinant`] describes.
    pub has_exponents: bool,
    pub scratch: *mut T,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Piece<T, W, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    /// `len` is that of the whole row.
    #[inline(always)]
    pub unsafe fn reduce(self, reduction: Reduction, len: usize) -> Partial {
        // SAFETY: see the type.
        unsafe {
            match reduction {
                Reduction::Dot => self.dot(),
                Reduction::Norm => self.squares(),
                Reduction::Magnitudes => {
                    let a = self.dense(&self.a, 0);
                    let [sum] = self.fold::<4, _, _>(
                        [a],
                        #[inline(always)]
                        |[sum], [a]| [sum + a.abs()],
                        Lanes::add,
                    );
                    Partial::of(sum.sum().into(), 0)
                }
                Reduction::Largest => self.largest(),
                _ => {
                    let (rows, columns) = ([&self.a, &self.x], [self.first, len]);
                    by_entries(reduction, rows, columns, self.has_exponents, size_of::<T>())
                }
            }
        }
    }

    /// The entries of `row` where they lie, or in a `half` of the scratch.
    #[inline(always)]
    unsafe fn dense(self, row: &Matrix, half: usize) -> *mut T {
        let (start, stride) = (row.origin.add(0), row.strides.column);
        if stride == 1 {
            return start.cast();
        }
        // SAFETY: see the type.
        unsafe {
            let dense = self.scratch.add(half * PIECE * Self::PARTS);
            match COMPLEX {
                true => copy::<[T; 2], true>(start.cast(), stride, dense.cast(), row.columns()),
                false => copy::<T, true>(start.cast(), stride, dense, row.columns()),
            }
            dense
        }
    }

    /// Folds the registers of dense `rows` into sums that start at zero. The last is padded with
    /// zeros. There are so many `CHAINS` of each sum, to hide its latency.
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

    #[inline(always)]
    unsafe fn dot(self) -> Partial {
        // SAFETY: see the type.
        self.total(unsafe {
            self.fold::<4, _, _>(
                [self.dense(&self.a, 0), self.dense(&self.x, 1)],
                #[inline(always)]
                |sums, [a, x]| add_products(sums, a, x),
                Lanes::add,
            )
        })
    }

    /// The products of `x` with [`STREAMS`] contiguous rows, which are `distance` entries apart.
    #[inline(always)]
    pub unsafe fn dots(self, distance: isize) -> [Partial; STREAMS] {
        let mut rows = [self.a.origin.add(0).cast::<T>(); STREAMS + 1];
        unroll!(row in 0..STREAMS => {
            rows[row] = self.a.moved(row as isize * distance).origin.add(0).cast();
        });
        // SAFETY: see the type.
        let sums: [_; 2 * STREAMS] = unsafe {
            rows[STREAMS] = self.dense(&self.x, 1);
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

    /// What the sums of [`add_products`] come to.
    #[inline(always)]
    fn total(self, [straight, crossed]: [Lanes<T, W>; 2]) -> Partial {
        if !COMPLEX {
            return Partial::of(straight.sum().into(), 0);
        }
        let [a, x] = [self.a, self.x].map(|row| imaginary_sign(&row));
        let re = (straight * alternating(self.warp, [1.0, -a * x])).sum();
        let im = (crossed * alternating(self.warp, [x, a])).sum();
        Partial::of(Complex64::new(re.into(), im.into()), 0)
    }

    /// A sum outside the safe range is done again, with its entries scaled.
    #[inline(always)]
    unsafe fn squares(self) -> Partial {
        let SafeRange { limit, scale } = SafeRange::of(size_of::<T>());
        // SAFETY: see the type.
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

    /// Finds the largest magnitude in the lanes, and then looks for it.
    #[inline(always)]
    unsafe fn largest(self) -> Partial {
        let (lanes, reals) = (Lanes::<T, W>::COUNT, self.a.columns() * Self::PARTS);
        // SAFETY: see the type.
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
        if COMPLEX { values.abs() + values.abs().swap_pairs() } else { values.abs() }
    }
}

/// Of like parts, and of unlike ones.
#[inline(always)]
fn add_products<T: Float, W: Warp>(
    [straight, crossed]: [Lanes<T, W>; 2],
    a: Lanes<T, W>,
    x: Lanes<T, W>,
) -> [Lanes<T, W>; 2] {
    [a.mul_add(x, straight), a.mul_add(x.swap_pairs(), crossed)]
}

pub(super) fn imaginary_sign(operand: &Matrix) -> f64 {
    if operand.conjugate { -1.0 } else { 1.0 }
}

/// The reductions of diagonals and of a few parts, which are never contiguous.
unsafe fn by_entries(
    reduction: Reduction,
    [a, pivots]: [&Matrix; 2],
    [first, len]: [usize; 2],
    has_exponents: bool,
    real_bytes: usize,
) -> Partial {
    let neutral = Partial::neutral(reduction);
    let with_entry = |whole: Partial, column: usize| {
        // SAFETY: the caller vouches for both rows.
        let value = unsafe { read(a.element, a.with_columns(column..column + 1).origin.add(0)) };
        let entry = match reduction {
            Reduction::Sum | Reduction::HermitianSum => Partial::of(value, 0),
            Reduction::FirstZero if value == Complex64::ZERO => {
                Partial::of(0.0, (first + column) as i64)
            }
            Reduction::FirstZero => return whole,
            _ => {
                // SAFETY: the caller vouches for the pivots, and for any exponents after them.
                let word = |third: usize| unsafe { *pivots.entry::<i32>(0, third * len + column) };
                let exponent = if has_exponents { word(1) + word(2) } else { 0 };
                match word(0) as u32 as usize {
                    pivot if pivot >= len => Partial::of(Complex64::new(f64::NAN, f64::NAN), 0),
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
