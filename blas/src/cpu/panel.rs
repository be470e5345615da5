//! The unblocked factorisations. Each step finishes a column from sums that stay in registers.

use warpmath_simt::{Float, Lanes, MAX_LANES, Warp};

use super::lanewise::{Lanewise, Offsets};
use super::number::{Number, constant, safe_scale};
use crate::plan::Matrix;

/// A matrix in each lane if `top` is all of its rows. Otherwise there is one matrix: every lane
/// has its `top` rows, among them the diagonal, and a row of its own in each of the others.
///
/// The unsafe methods need `entries` to have this shape.
#[derive(Clone, Copy)]
pub(super) struct Panel<T, W, const COMPLEX: bool> {
    pub entries: Lanewise<T, W, COMPLEX>,
    pub shape: [usize; 2],
    pub top: usize,
}

/// For each lane, 0 or one more than the first step that failed.
type Failures = [u32; MAX_LANES];

#[inline(always)]
fn note_failures(failures: &mut Failures, mut lanes: u32, step: usize) {
    while lanes != 0 {
        let failure = &mut failures[lanes.trailing_zeros() as usize];
        *failure = if *failure == 0 { step as u32 + 1 } else { *failure };
        lanes &= lanes - 1;
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    #[inline(always)]
    fn is_spread(self) -> bool {
        self.top < self.shape[0]
    }

    /// Crout's form. The `offsets` are those of each lane's pivots, which count from `first_row`.
    #[inline(always)]
    pub unsafe fn lu(self, pivots: &Matrix, offsets: &Offsets, first_row: usize) -> Failures {
        let Self { entries: a @ Lanewise { warp, .. }, shape: [rows, columns], .. } = self;
        warp.codelet(
            #[inline(always)]
            move || {
                let mut failures = [0; MAX_LANES];
                for j in 0..self.top.min(columns) {
                    // SAFETY: see the type. Every pivot is a row of the panel.
                    unsafe {
                        let (below, right) =
                            (a.starting_at(j, 0), a.transposed().starting_at(j, 0));
                        let (mut largest, mut place) =
                            (Lanes::zero(warp), Self::row_number(warp, j));
                        below.dots::<false>(
                            [rows - j, j],
                            right,
                            #[inline(always)]
                            |i, sum| {
                                let value = below.get(i, j) - sum;
                                below.set(i, j, value);
                                let is_larger = largest.below(value.magnitude());
                                largest = is_larger.select(value.magnitude(), largest);
                                place = is_larger.select(Self::row_number(warp, j + i), place);
                            },
                        );
                        let chosen = self.exchange(j, largest, place);
                        for lane in 0..Lanes::<T, W>::COUNT {
                            *pivots.entry::<u32>(j, 0).offset(offsets[lane]) =
                                (first_row + chosen[lane]) as u32;
                        }
                        note_failures(&mut failures, self.divide_by_pivot(j), j);
                        right.starting_at(1, 0).dots::<false>(
                            [columns - j - 1, j],
                            below,
                            #[inline(always)]
                            |i, sum| {
                                a.set(j, j + 1 + i, a.get(j, j + 1 + i) - sum);
                            },
                        );
                    }
                }
                failures
            },
        )
    }

    /// Only its bits count: a float could not tell all rows apart.
    #[inline(always)]
    fn row_number(warp: W, row: usize) -> Lanes<T, W> {
        Lanes::splat(warp, row as u32).cast_bits()
    }

    /// Brings the pivots to row `j`, given each lane's best. Returns their rows in the matrices.
    #[inline(always)]
    unsafe fn exchange(
        self,
        j: usize,
        largest: Lanes<T, W>,
        place: Lanes<T, W>,
    ) -> [usize; MAX_LANES] {
        let (Self { entries: a, top, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let mut places = [0; MAX_LANES];
        for (lane, own) in places[..lanes].iter_mut().enumerate() {
            *own = place.cast_bits::<u32>().as_slice()[lane * size_of::<T>() / 4] as usize;
        }
        if !self.is_spread() {
            // SAFETY: see the type.
            unsafe { a.swap_rows(j, &places, self.shape[1]) };
            return places;
        }
        let row = |lane: usize| {
            if places[lane] < top {
                places[lane]
            } else {
                top + (places[lane] - top) * lanes + lane
            }
        };
        let rank = |lane: usize| (largest.as_slice()[lane], std::cmp::Reverse(row(lane)));
        let best =
            (1..lanes).fold(0, |best, lane| if rank(lane) > rank(best) { lane } else { best });
        let has_row =
            Lanes::from_fn(a.warp, |lane| T::nearest((row(best) < top || lane == best).into()));
        let has_row = Lanes::zero(a.warp).below(has_row);
        for column in 0..self.shape[1] {
            // SAFETY: see the type.
            unsafe {
                let other = a.get(places[best], column);
                a.set(places[best], column, a.get(j, column).or(has_row, other));
                a.set(j, column, other.broadcast(best));
            }
        }
        [row(best); MAX_LANES]
    }

    /// Scales the column below the pivot. Returns the lanes in which the pivot is zero.
    #[inline(always)]
    unsafe fn divide_by_pivot(self, j: usize) -> u32 {
        let a = self.entries;
        // SAFETY: see the type.
        unsafe {
            let (pivot, zero) = (a.get(j, j), Lanes::zero(a.warp));
            let (is_zero, scale) = (pivot.magnitude().equals(zero), safe_scale(pivot.magnitude()));
            let reciprocal = Number::real(zero).or(is_zero, pivot.scaled(scale).safe_reciprocal());
            for i in j + 1..self.shape[0] {
                a.set(i, j, a.get(i, j).scaled(scale) * reciprocal);
            }
            is_zero.votes()
        }
    }

    /// Of the lower triangle. The panel is not spread.
    #[inline(always)]
    pub unsafe fn cholesky(self) -> Failures {
        let Self { entries: a @ Lanewise { warp, .. }, shape: [n, _], .. } = self;
        warp.codelet(
            #[inline(always)]
            move || {
                let (mut failures, all_lanes) = ([0; MAX_LANES], (1 << Lanes::<T, W>::COUNT) - 1);
                for j in 0..n {
                    // SAFETY: see the type.
                    unsafe {
                        let mut square = a.get(j, j).re;
                        for k in 0..j {
                            square = square - a.get(j, k).square();
                        }
                        note_failures(
                            &mut failures,
                            all_lanes ^ Lanes::zero(warp).below(square).votes(),
                            j,
                        );
                        let (root, below) = (square.sqrt(), a.starting_at(j + 1, 0));
                        let reciprocal = constant(warp, 1.0) / root;
                        a.set(j, j, Number::real(root));
                        below.dots::<true>(
                            [n - j - 1, j],
                            a.starting_at(j, 0),
                            #[inline(always)]
                            |i, sum| {
                                below.set(i, j, (below.get(i, j) - sum).scaled(reciprocal));
                            },
                        );
                    }
                }
                failures
            },
        )
    }

    /// `tau` is a column.
    #[inline(always)]
    pub unsafe fn qr(self, tau: Lanewise<T, W, COMPLEX>) {
        let Self { entries: a, shape: [rows, columns], top } = self;
        a.warp.codelet(
            #[inline(always)]
            move || {
                for j in 0..top.min(columns) {
                    let shape = [rows - j, columns - j - 1];
                    let column = Self { entries: a.starting_at(j, j), shape, top: top - j };
                    // SAFETY: see the type.
                    unsafe {
                        tau.set(j, 0, column.make_reflection());
                        let right = Self { entries: a.starting_at(j, j + 1), ..column };
                        right.reflect(column.entries, tau.get(j, 0).conjugate());
                    }
                }
            },
        );
    }

    /// Turns the first column into the entry of `R` that it reflects to, above the rest of `v`.
    /// Returns `tau`.
    #[inline(always)]
    unsafe fn make_reflection(self) -> Number<T, W, COMPLEX> {
        let Self { entries: x @ Lanewise { warp, .. }, shape: [rows, _], top } = self;
        let (zero, one) = (Lanes::zero(warp), constant(warp, 1.0));
        // SAFETY: see the type.
        unsafe {
            let (mut largest, mut squares) = (zero, [zero; 2]);
            for i in 0..rows {
                largest = largest.max(x.get(i, 0).magnitude());
            }
            if self.is_spread() {
                let larger = |a: T, &b: &T| if b > a { b } else { a };
                largest = Lanes::splat(warp, largest.as_slice().iter().fold(T::ZERO, larger));
            }
            let scale = safe_scale(largest);
            for (sum, range) in squares.iter_mut().zip([1..top, top..rows]) {
                for i in range {
                    *sum = *sum + x.get(i, 0).scaled(scale).square();
                }
            }
            let tail = squares[0] + Lanes::splat(warp, squares[1].sum());
            let head = x.get(0, 0).scaled(scale);
            let norm = (head.square() + tail).sqrt();
            let beta = head.re.below(zero).select(norm, -norm);
            let is_done = if COMPLEX { tail + head.im.abs() } else { tail }.equals(zero);
            let difference = head - Number::real(beta);
            let factor = Number::real(zero).or(is_done, difference.safe_reciprocal());
            for i in 1..rows {
                x.set(i, 0, x.get(i, 0).scaled(scale) * factor);
            }
            x.set(0, 0, x.get(0, 0).or(is_done, Number::real(beta / scale)));
            Number::real(zero).or(is_done, -difference.scaled(one / beta))
        }
    }

    /// Multiplies by `I - tau v vᴴ`. `v` is a column whose first entry stands for 1.
    #[inline(always)]
    pub unsafe fn reflect(self, v: Lanewise<T, W, COMPLEX>, tau: Number<T, W, COMPLEX>) {
        let Self { entries: b, shape: [rows, columns], top } = self;
        let first = if self.is_spread() { top } else { 1 };
        let (lines, weights) =
            (b.starting_at(first, 0).transposed(), v.starting_at(first, 0).transposed());
        // SAFETY: see the type.
        unsafe {
            lines.dots::<true>(
                [columns, rows - first],
                weights,
                #[inline(always)]
                |column, sum| {
                    let mut sum =
                        b.get(0, column) + if self.is_spread() { sum.total() } else { sum };
                    for i in 1..first {
                        sum = v.get(i, 0).conjugate().mul_add(b.get(i, column), sum);
                    }
                    let weight = -(tau * sum);
                    b.set(0, column, b.get(0, column) + weight);
                    for i in 1..rows {
                        b.set(i, column, weight.mul_add(v.get(i, 0), b.get(i, column)));
                    }
                },
            );
        }
    }
}
