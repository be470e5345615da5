//! Reads and balances a group of matrices, and undoes that as it writes their results.

use super::{balance, vectors};
use crate::decomposition::problem::{A, LEFT, NUMBERS, OPERANDS, Problem, STATUS, Status};
use crate::decomposition::tuning::{MAX_RESIDUAL_RATIO, SCALED_SIZE};
use crate::number::{Complex, Number, Origins, Reals, Scratch, Square};

pub(super) struct Transfer<'a, R: Reals> {
    origins: Origins<OPERANDS>,
    strides: [[isize; 2]; OPERANDS],
    /// For each index of the balanced matrix: its index in the caller's, and its factor.
    rows: &'a [Number<R, 1>],
    factors: &'a [Number<R, 1>],
    /// The place of each value in the output.
    places: &'a mut [Number<R, 1>],
    /// The powers of two of the scalings before and after the balancing.
    powers: [R; 2],
    /// It is added to each result, and is zero or NaN. That also drops the sign of a zero.
    poison: R,
    /// The lanes whose vectors come from a balanced matrix.
    is_balanced: R::Mask,
}

/// The offset, in real numbers, of a lane's `index` along an axis of numbers with so many `parts`.
#[inline(always)]
fn offset<R: Reals>(index: &Number<R, 1>, lane: usize, stride: isize, parts: usize) -> isize {
    // SAFETY: an index is a whole number below the order of a matrix in memory.
    unsafe { index.re().lane(lane).into().to_int_unchecked::<isize>() * stride * parts as isize }
}

impl<'a, R: Reals> Transfer<'a, R> {
    /// # Safety
    /// The problem's entries must have so many `PARTS` of `R::Lane`, and `a` their order. There must be no
    /// other transfer for the group.
    #[inline(always)]
    pub unsafe fn read<const PARTS: usize>(
        problem: &Problem,
        first: usize,
        may_balance: R::Mask,
        a: &mut Square<R, PARTS>,
        scratch: &mut Scratch<'a, R>,
    ) -> Self {
        let (n, zero, [down, across]) = (a.n, a.zero, problem.strides[A]);
        let origins = Origins::new::<R>(&problem.batch, problem.views(), |lane| first + lane);
        let (rows, factors, places) = (scratch.vector(n), scratch.vector(n), scratch.vector(n));
        let address = |lane, i: usize, j: usize| {
            origins.at::<R::Lane>(
                A,
                lane,
                (i as isize * down + j as isize * across) * PARTS as isize,
            )
        };
        let (powers, is_balanced) = zero.codelet(
            #[inline(always)]
            || {
                let mut has_zeros = false;
                for (j, row) in rows.iter_mut().enumerate() {
                    for (i, entry) in a.column_mut(j).iter_mut().enumerate() {
                        // SAFETY: the entry is within each lane's matrix.
                        *entry = unsafe { Number::gather(zero, |lane| address(lane, i, j)) };
                        has_zeros |= R::any(!entry.is_nonzero());
                    }
                    *row = Number::real(zero.like(j as f64));
                }
                if has_zeros {
                    let mut scratch = scratch.reborrow();
                    let orders = scratch.indices(n * R::LANES);
                    for (lane, order) in orders.chunks_exact_mut(n).enumerate() {
                        balance::isolate(order, |i, j| {
                            a[[i, j]].l1_norm().lane(lane).into() == 0.0
                        });
                    }
                    for (j, row) in rows.iter_mut().enumerate() {
                        *row = Number::real(zero.of_lanes(|lane| {
                            warpmath_simt::Float::nearest(orders[lane * n + j] as f64)
                        }));
                        for (i, entry) in a.column_mut(j).iter_mut().enumerate() {
                            let permuted = |lane: usize| {
                                address(lane, orders[lane * n + i], orders[lane * n + j])
                            };
                            // SAFETY: an order has each index of the matrix.
                            *entry = unsafe { Number::gather(zero, permuted) };
                        }
                    }
                }
                let before = balance::scale(a);
                let needs_vectors = problem.shape.goal.needs_vectors();
                let is_balanced = balance::equilibrate(a, factors, needs_vectors, may_balance);
                ([before, balance::scale(a)], is_balanced)
            },
        );
        let strides = problem.strides;
        Self { origins, strides, rows, factors, places, powers, poison: zero, is_balanced }
    }

    /// Writes the statuses, and the `values` in their order.
    #[inline(always)]
    pub fn write_values(&mut self, values: &[Complex<R>], is_stalled: R::Mask) {
        self.poison.codelet(
            #[inline(always)]
            || {
                let (zero, one, [before, after]) =
                    (self.poison, self.poison.like(1.0), self.powers);
                self.poison = R::select(is_stalled, zero.like(f64::NAN), before * zero);
                for lane in 0..R::LANES {
                    let status = match [!before.equals(before), is_stalled]
                        .map(|mask| R::votes(mask) >> lane & 1)
                    {
                        [1, _] => Status::NotFinite,
                        [_, 1] => Status::NotConverged,
                        _ => Status::Done,
                    };
                    // SAFETY: each member has a status.
                    unsafe { *self.origins.at(STATUS, lane, 0) = status as u32 };
                }
                assert_eq!(values.len(), self.places.len());
                let shrink = zero.like(1.0 / SCALED_SIZE);
                for (k, own) in values.iter().enumerate() {
                    let mut place = zero;
                    for (i, other) in values.iter().enumerate() {
                        let is_before =
                            if i < k { !precedes(*own, *other) } else { precedes(*other, *own) };
                        place = place + R::select(is_before, one, zero);
                    }
                    self.places[k] = Number::real(place);
                    let value = own.scaled(shrink).scaled(after * shrink).scaled(before)
                        + Complex::new(self.poison, self.poison);
                    let stride = self.strides[NUMBERS][1];
                    // SAFETY: a place counts the other values, and so is that of a value.
                    unsafe {
                        value.scatter(|lane| {
                            self.origins.at(NUMBERS, lane, offset(&self.places[k], lane, stride, 2))
                        })
                    };
                }
            },
        );
    }

    /// Writes the `vector` of the balanced matrix for value `k`, after the values.
    ///
    /// # Safety
    /// The goal must have vectors, and no other thread may write this one.
    #[inline(always)]
    pub unsafe fn write_vector(&self, k: usize, vector: &mut [Complex<R>]) {
        self.poison.codelet(
            #[inline(always)]
            || {
                for (entry, factor) in vector.iter_mut().zip(self.factors) {
                    *entry = entry.scaled(factor.re());
                }
                vectors::normalize(vector, self.rows);
                let ([down, across], place) = (self.strides[LEFT], &self.places[k]);
                for (entry, row) in vector.iter().zip(self.rows) {
                    let address = |lane| {
                        self.origins.at(
                            LEFT,
                            lane,
                            offset(row, lane, down, 2) + offset(place, lane, across, 2),
                        )
                    };
                    // SAFETY: the row and the place are within each lane's vectors.
                    unsafe { (*entry + Complex::new(self.poison, self.poison)).scatter(address) };
                }
            },
        );
    }

    /// The lanes whose balancing has left a large residual in the caller's matrix. `vector` is scratch.
    ///
    /// # Safety
    /// All results must have been written, and the entries of the matrices must have so many `PARTS`.
    #[inline(always)]
    pub unsafe fn is_spoilt<const PARTS: usize>(&self, vector: &mut [Complex<R>]) -> R::Mask {
        if !R::any(self.is_balanced) {
            return self.is_balanced;
        }
        self.poison.codelet(
            #[inline(always)]
            || {
                let (n, zero, shrink) =
                    (self.rows.len(), self.poison.like(0.0), self.powers[0].recip());
                let address = |operand: usize, parts: usize, [i, j]: [usize; 2]| {
                    let [down, across] = self.strides[operand];
                    let offset = (i as isize * down + j as isize * across) * parts as isize;
                    move |lane| self.origins.at(operand, lane, offset)
                };
                let (mut residuals, mut entries) = (zero, zero);
                // SAFETY: each index is below the order.
                unsafe {
                    for k in 0..n {
                        for (i, entry) in vector[..n].iter_mut().enumerate() {
                            *entry = Number::gather(zero, address(LEFT, 2, [i, k]));
                        }
                        let value =
                            Complex::gather(zero, address(NUMBERS, 2, [0, k])).scaled(-shrink);
                        for i in 0..n {
                            let mut sum = value * vector[i];
                            for (j, entry) in vector[..n].iter().enumerate() {
                                let a = Number::<R, PARTS>::gather(zero, address(A, PARTS, [i, j]));
                                sum = a.scaled(shrink).mul_add(*entry, sum);
                            }
                            let a = Number::<R, PARTS>::gather(zero, address(A, PARTS, [i, k]));
                            residuals = residuals + sum.norm_sqr();
                            entries = entries + a.scaled(shrink).norm_sqr();
                        }
                    }
                }
                let limit = zero.like((MAX_RESIDUAL_RATIO * n) as f64) * zero.epsilon();
                self.is_balanced & !residuals.below(limit * limit * entries)
            },
        )
    }
}

/// The order of the values: by their real parts, then by the sizes of their imaginary parts, and then with
/// the positive one first.
#[inline(always)]
fn precedes<R: Reals>(a: Complex<R>, b: Complex<R>) -> R::Mask {
    let (own, other) = (a.im().abs(), b.im().abs());
    a.re().below(b.re())
        | (a.re().equals(b.re()) & (own.below(other) | (own.equals(other) & b.im().below(a.im()))))
}
