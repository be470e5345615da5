//! The factorisations of a band, as in LAPACK's `gbtf2` and `pbtf2`, and the solves with them.

use std::ops::{Index, IndexMut, Range};

use crate::number::{Number, Reals, add_multiple, dot};

/// The diagonals of a matrix, and then of its factors, by columns.
pub(super) struct Band<'a, R, const PARTS: usize> {
    pub entries: &'a mut [Number<R, PARTS>],
    /// For each step of LU, how far below its row the pivot was.
    pub pivots: &'a mut [Number<R, 1>],
    pub n: usize,
    /// The diagonals below and above the main one that it has room for.
    pub lower: usize,
    pub upper: usize,
    pub is_definite: bool,
    pub zero: R,
}

/// Divides by a number whose reciprocal may be out of range.
#[derive(Clone, Copy)]
struct Divisor<R, const PARTS: usize>(R, Number<R, PARTS>);

impl<R: Reals, const PARTS: usize> Divisor<R, PARTS> {
    #[inline(always)]
    fn of(pivot: Number<R, PARTS>) -> Self {
        let one = pivot.re().like(1.0);
        let lift = R::select(pivot.size().below(one.least()), one.epsilon().recip(), one);
        Self(lift, pivot.scaled(lift).reciprocal())
    }

    #[inline(always)]
    fn divide(self, value: Number<R, PARTS>) -> Number<R, PARTS> {
        value.scaled(self.0) * self.1
    }
}

impl<R: Reals, const PARTS: usize> Band<'_, R, PARTS> {
    /// The rows of column `j` that are within so many diagonals `above` the main one, or below it.
    #[inline(always)]
    pub fn rows(&self, j: usize, above: usize) -> Range<usize> {
        j.saturating_sub(above)..self.n.min(j + self.lower + 1)
    }

    #[inline(always)]
    fn place(&self, i: usize, j: usize) -> usize {
        j * (self.lower + self.upper) + self.upper + i
    }

    #[inline(always)]
    fn column(&self, j: usize, rows: Range<usize>) -> &[Number<R, PARTS>] {
        &self.entries[self.place(rows.start, j)..][..rows.len()]
    }

    /// Subtracts `factor` times column `j` from a later one, in these `rows`.
    #[inline(always)]
    fn eliminate(&mut self, j: usize, later: usize, rows: Range<usize>, factor: Number<R, PARTS>) {
        let [from, to] = [self.place(rows.start, j), self.place(rows.start, later)];
        let (earlier, rest) = self.entries.split_at_mut(to);
        add_multiple(&mut rest[..rows.len()], &earlier[from..], -factor);
    }

    /// Factorises a matrix with so many diagonals `above` the main one. It calls `fail` with each step that has
    /// no pivot in some lanes, and with those.
    #[inline(always)]
    pub fn factorize(&mut self, above: usize, mut fail: impl FnMut(usize, R::Mask)) {
        let (zero, mut reach) = (self.zero, 0);
        for j in 0..self.n {
            let rows = j + 1..self.rows(j, 0).end;
            let is_regular = if self.is_definite {
                self.take_root(j)
            } else {
                self.exchange(j, above, &mut reach)
            };
            if R::any(!is_regular) {
                fail(j, !is_regular);
            }
            let divisor =
                Divisor::of(Number::select(is_regular, self[[j, j]], Number::real(zero.like(1.0))));
            for i in rows.clone() {
                self[[i, j]] = divisor.divide(self[[i, j]]);
            }
            for later in if self.is_definite { rows.clone() } else { j + 1..reach } {
                match self.is_definite {
                    true => self.eliminate(j, later, later..rows.end, self[[later, j]].conjugate()),
                    false => self.eliminate(j, later, rows.clone(), self[[j, later]]),
                }
            }
        }
    }

    /// Takes the root of a pivot, and returns where that was positive.
    #[inline(always)]
    fn take_root(&mut self, j: usize) -> R::Mask {
        let pivot = self[[j, j]].re();
        let is_positive = self.zero.below(pivot);
        self[[j, j]] = Number::real(R::select(is_positive, pivot.sqrt(), pivot));
        is_positive
    }

    /// Brings the first largest entry of a column to the diagonal, and returns where that is not zero. The
    /// rows so far end before column `reach`.
    #[inline(always)]
    fn exchange(&mut self, j: usize, above: usize, reach: &mut usize) -> R::Mask {
        let (zero, rows) = (self.zero, j + 1..self.rows(j, 0).end);
        let (mut largest, mut distance) = (self[[j, j]].l1_norm(), zero);
        for i in rows.clone() {
            let size = self[[i, j]].l1_norm();
            let is_larger = largest.below(size);
            (largest, distance) = (
                R::select(is_larger, size, largest),
                R::select(is_larger, zero.like((i - j) as f64), distance),
            );
        }
        self.pivots[j] = Number::real(distance);
        *reach = self.n.min(j + above + 1).max(*reach);
        for i in rows.filter(|_| R::any(zero.below(distance))) {
            let swaps = distance.equals(zero.like((i - j) as f64));
            if R::any(swaps) {
                *reach = self.n.min(i + above + 1).max(*reach);
                for later in j..*reach {
                    let [own, other] = [self[[j, later]], self[[i, later]]];
                    (self[[j, later]], self[[i, later]]) =
                        (Number::select(swaps, other, own), Number::select(swaps, own, other));
                }
            }
        }
        !largest.equals(zero)
    }

    /// Replaces `x` by the solution. `U` has no more diagonals than so many `above` the main one.
    #[inline(always)]
    pub fn solve(&self, above: usize, x: &mut [Number<R, PARTS>]) {
        let zero = self.zero;
        zero.codelet(
            #[inline(always)]
            || {
                for j in 0..self.n {
                    let (rows, ([.., own], rest)) =
                        (j + 1..self.rows(j, 0).end, x.split_at_mut(j + 1))
                    else {
                        unreachable!()
                    };
                    if self.is_definite {
                        *own = own.scaled(self[[j, j]].re().recip());
                    } else if R::any(zero.below(self.pivots[j].re())) {
                        for (distance, other) in rest[..rows.len()].iter_mut().enumerate() {
                            let swaps =
                                self.pivots[j].re().equals(zero.like(distance as f64 + 1.0));
                            (*own, *other) = (
                                Number::select(swaps, *other, *own),
                                Number::select(swaps, *own, *other),
                            );
                        }
                    }
                    add_multiple(rest, self.column(j, rows), -*own);
                }
                for j in (0..self.n).rev() {
                    let rows = self.rows(j, above);
                    if self.is_definite {
                        let sum = dot(zero, self.column(j, j + 1..rows.end), &x[j + 1..]);
                        x[j] = (x[j] - sum).scaled(self[[j, j]].re().recip());
                    } else {
                        let own = Divisor::of(self[[j, j]]).divide(x[j]);
                        x[j] = own;
                        add_multiple(&mut x[rows.start..], self.column(j, rows.start..j), -own);
                    }
                }
            },
        );
    }
}

impl<R: Reals, const PARTS: usize> Index<[usize; 2]> for Band<'_, R, PARTS> {
    type Output = Number<R, PARTS>;

    #[inline(always)]
    fn index(&self, [i, j]: [usize; 2]) -> &Self::Output {
        &self.entries[self.place(i, j)]
    }
}

impl<R: Reals, const PARTS: usize> IndexMut<[usize; 2]> for Band<'_, R, PARTS> {
    #[inline(always)]
    fn index_mut(&mut self, [i, j]: [usize; 2]) -> &mut Self::Output {
        &mut self.entries[self.place(i, j)]
    }
}
