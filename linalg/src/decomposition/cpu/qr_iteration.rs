//! The implicit QR iteration on real tridiagonal and bidiagonal matrices.
//!
//! Each lane chases a bulge down its own last unreduced block. Elsewhere its bulge is zero, and its
//! rotations are exactly the identity. So no lane's result depends on another's.

use std::ops::Range;

use warpmath_simt::{Float, Lanes, Warp};

use super::matrix::{Matrix, Vector};
use crate::decomposition::problem::{Shape, Structure};
use crate::decomposition::tuning::{
    Limits, MAX_GROUPS, MAX_SWEEPS_PER_VALUE, SWEEPS_PER_VALUE_TO_RELAX,
};

// The sides of a matrix. A tridiagonal one has only the left.
const LEFT: usize = 0;
const RIGHT: usize = 1;

/// A group of reduced matrices. `Workspace` describes the fields.
#[derive(Clone, Copy)]
pub(super) struct Condensed<'a, T, W> {
    pub diagonal: Vector<'a, T, W, false>,
    pub off_diagonal: Vector<'a, T, W, false>,
    /// The cosine and the sine of each left and each right rotation of a sweep.
    pub rotations: [Vector<'a, T, W, false>; 2],
    /// The left and the right vectors.
    pub vectors: [Matrix<'a, T, W, false>; 2],
}

/// The state of a group's sweep.
#[derive(Clone, Copy)]
struct Chase<T: Float, W: Warp> {
    /// The largest sum of the sizes of a diagonal entry and the one after it.
    norm: Lanes<T, W>,
    /// The first row of each lane's block, or -1 if it has none.
    first: Lanes<T, W>,
    /// The vector that the block's first rotation aligns with its first axis, once it carries the shift.
    start: [Lanes<T, W>; 2],
    /// The block's last two diagonal entries, with the entry that couples them in between.
    bottom: [Lanes<T, W>; 3],
    /// The least size on the diagonal of a bidiagonal block.
    smallest: Lanes<T, W>,
    bulge: Lanes<T, W>,
}

/// Makes the matrices of `count` groups diagonal. For each, it returns the lanes that did not converge.
#[inline(always)]
pub(super) fn diagonalize<'a, T: Float, W: Warp>(
    count: usize,
    group: impl Fn(usize) -> Condensed<'a, T, W>,
    shape: Shape,
    limits: &Limits,
) -> [u32; MAX_GROUPS] {
    let warp = group(0).diagonal.warp;
    let (zero, n) = (Lanes::zero(warp), shape.columns);
    let negligible = Lanes::splat(warp, T::nearest(limits.negligible_square));
    let is_bidiagonal = shape.structure == Structure::General;
    let sides = 1 + usize::from(is_bidiagonal);
    let (start, bottom) = ([zero; 2], [zero; 3]);
    let mut chases =
        [Chase { norm: zero, first: zero, start, bottom, smallest: zero, bulge: zero }; MAX_GROUPS];
    let chases = &mut chases[..count];
    for (number, chase) in chases.iter_mut().enumerate() {
        chase.norm = group(number).norm();
    }
    // Step `i` rotates rows `i` and `i + 1`.
    let (mut end, mut sweeps) = (n.saturating_sub(1), 0);
    loop {
        let mut steps = Range { start: end, end: 0 };
        let errors = sides * (1 + sweeps / (SWEEPS_PER_VALUE_TO_RELAX * n).max(1));
        let tolerance = errors as f64 * limits.epsilon;
        for (number, chase) in chases.iter_mut().enumerate() {
            group(number).find_block(is_bidiagonal, tolerance, end, chase, &mut steps);
        }
        if steps.is_empty() || sweeps == MAX_SWEEPS_PER_VALUE * n {
            break;
        }
        // Each loop over the groups has one chain of a root and a quotient, so that theirs overlap.
        for (number, chase) in chases.iter_mut().enumerate() {
            chase.start = group(number).shifted_start(is_bidiagonal, chase);
        }
        for i in steps.clone() {
            if is_bidiagonal {
                for (number, chase) in chases.iter().enumerate() {
                    group(number).find_leading_rotation(RIGHT, i, negligible, chase);
                }
                for number in 0..count {
                    group(number).rotate_columns(i, negligible);
                }
                for (number, chase) in chases.iter_mut().enumerate() {
                    group(number).rotate_rows(i, chase);
                }
            } else {
                for (number, chase) in chases.iter().enumerate() {
                    group(number).find_leading_rotation(LEFT, i, negligible, chase);
                }
                for (number, chase) in chases.iter_mut().enumerate() {
                    group(number).rotate_both_sides(i, chase);
                }
            }
        }
        for number in (0..count).filter(|_| shape.goal.needs_vectors()) {
            group(number).rotate_vectors(LEFT, steps.clone());
            if is_bidiagonal {
                group(number).rotate_vectors(RIGHT, steps.clone());
            }
        }
        (end, sweeps) = (steps.end, sweeps + 1);
    }
    let mut stalled = [0; MAX_GROUPS];
    for (stalled, chase) in stalled.iter_mut().zip(chases) {
        *stalled = Lanes::splat(warp, -T::ONE).below(chase.first).votes();
    }
    stalled
}

impl<T: Float, W: Warp> Condensed<'_, T, W> {
    #[inline(always)]
    fn splat(&self, value: f64) -> Lanes<T, W> {
        Lanes::splat(self.diagonal.warp, T::nearest(value))
    }

    #[inline(always)]
    fn norm(&self) -> Lanes<T, W> {
        let mut norm = self.splat(0.0);
        for i in 0..self.diagonal.len() {
            norm = norm.max(self.diagonal.at(i).abs() + self.off_diagonal.at(i + 1).abs());
        }
        norm
    }

    /// Zeroes the entries up to `tolerance` times the norm, and starts a `chase` in each lane's last block. It
    /// widens `steps` to cover those blocks, which must be before step `end`.
    #[inline(always)]
    fn find_block(
        &self,
        is_bidiagonal: bool,
        tolerance: f64,
        end: usize,
        chase: &mut Chase<T, W>,
        steps: &mut Range<usize>,
    ) {
        let Self { diagonal, off_diagonal, .. } = *self;
        let (zero, one) = (self.splat(0.0), self.splat(1.0));
        let (tolerance, none) = (chase.norm * self.splat(tolerance), -one);
        let (mut first, mut smallest, mut row) = (none, chase.norm, self.splat(end as f64));
        let (mut top, mut bottom) = ([zero; 2], [zero; 3]);
        for i in (0..end).rev() {
            let (mut a, e, mut b) = (diagonal.at(i), off_diagonal.at(i + 1), diagonal.at(i + 1));
            let (is_coupled, is_unfound) = (tolerance.below(e.abs()), first.equals(none));
            off_diagonal.put(i + 1, is_coupled.select(e, zero));
            // A step is in the block if it is the first that is coupled, or follows on from it.
            let is_in_block = is_coupled.select(is_unfound.select(row, first), none).equals(row);
            row = row - one;
            first = is_in_block.select(row, first);
            if is_bidiagonal {
                let least = is_in_block.select(tolerance, none);
                (a, b) =
                    (least.below(a.abs()).select(a, zero), least.below(b.abs()).select(b, zero));
                diagonal.put(i, a);
                diagonal.put(i + 1, b);
                smallest = is_in_block.select(smallest.min(a.abs().min(b.abs())), smallest);
            }
            top = [is_in_block.select(a, top[0]), is_in_block.select(e, top[1])];
            for (kept, entry) in bottom.iter_mut().zip([a, e, b]) {
                *kept = is_unfound.select(entry, *kept);
            }
            if is_in_block.votes() != 0 {
                *steps = steps.start.min(i)..steps.end.max(i + 1);
            }
        }
        *chase = Chase { first, start: top, bottom, smallest, bulge: zero, ..*chase };
    }

    #[inline(always)]
    fn shifted_start(&self, is_bidiagonal: bool, chase: &Chase<T, W>) -> [Lanes<T, W>; 2] {
        let [d, e] = chase.start;
        if !is_bidiagonal {
            return [d - self.wilkinson_shift(chase.bottom), e];
        }
        // The first column of BᵀB - shift². With a zero on the diagonal, one sweep without a shift
        // splits the block.
        let (shift, shrink) = (self.singular_shift(chase.bottom), self.splat(1.0) / chase.norm);
        let is_singular = chase.smallest.equals(self.splat(0.0));
        let shifted = (d.abs() - shift) * shrink * (d.abs() + shift);
        [is_singular.select(d, shifted), is_singular.select(e, d * shrink * e)]
    }

    /// The eigenvalue of `[[a, e], [e, b]]` that is nearer to `b`.
    #[inline(always)]
    fn wilkinson_shift(&self, [a, e, b]: [Lanes<T, W>; 3]) -> Lanes<T, W> {
        let gap = (a - b) * self.splat(0.5);
        let root = gap.mul_add(gap, e * e).sqrt();
        b - e * e / (gap + gap.below(self.splat(0.0)).select(-root, root))
    }

    /// The singular value of `[[a, e], [0, b]]` whose square is nearer to `b²`, which is Wilkinson's shift.
    /// Always taking the smaller one can cycle.
    #[inline(always)]
    fn singular_shift(&self, [a, e, b]: [Lanes<T, W>; 3]) -> Lanes<T, W> {
        let (sum, gap, product) = (a.abs() + b.abs(), a.abs() - b.abs(), (a * b).abs());
        let larger =
            (sum.mul_add(sum, e * e).sqrt() + gap.mul_add(gap, e * e).sqrt()) * self.splat(0.5);
        a.mul_add(a, e * e).below(b * b).select(larger, product / larger)
    }

    /// The rotation `[c, s]` that takes `[x, z]` to `[r, 0]`, and `r`.
    #[inline(always)]
    fn givens(
        &self,
        [x, z]: [Lanes<T, W>; 2],
        negligible: Lanes<T, W>,
    ) -> ([Lanes<T, W>; 2], Lanes<T, W>) {
        let (is_identity, one) = ((z * z).below(negligible), self.splat(1.0));
        let r = x.mul_add(x, z * z).sqrt();
        let reciprocal = one / r;
        let (c, s) = (x * reciprocal, z * reciprocal);
        (
            [is_identity.select(one, c), is_identity.select(self.splat(0.0), s)],
            is_identity.select(x, r),
        )
    }

    /// Keeps the first rotation of step `i`, which starts the chase or removes its bulge.
    #[inline(always)]
    fn find_leading_rotation(
        &self,
        side: usize,
        i: usize,
        negligible: Lanes<T, W>,
        chase: &Chase<T, W>,
    ) {
        let (starts, before) = (chase.first.equals(self.splat(i as f64)), self.off_diagonal.at(i));
        let vector =
            [starts.select(chase.start[0], before), starts.select(chase.start[1], chase.bulge)];
        let (rotation, r) = self.givens(vector, negligible);
        self.off_diagonal.put(i, starts.select(self.splat(0.0), r));
        self.keep(side, i, rotation);
    }

    /// Applies the last rotation of step `i` to the next off-diagonal entry.
    #[inline(always)]
    fn end_step(&self, i: usize, [c, s]: [Lanes<T, W>; 2], chase: &mut Chase<T, W>) {
        let next = self.off_diagonal.at(i + 2);
        chase.bulge = s * next;
        self.off_diagonal.put(i + 2, c * next);
    }

    #[inline(always)]
    fn keep(&self, side: usize, i: usize, [c, s]: [Lanes<T, W>; 2]) {
        self.rotations[side].put(2 * i, c);
        self.rotations[side].put(2 * i + 1, s);
    }

    #[inline(always)]
    fn kept(&self, side: usize, i: usize) -> [Lanes<T, W>; 2] {
        [self.rotations[side].at(2 * i), self.rotations[side].at(2 * i + 1)]
    }

    /// Applies the rotation of step `i` to a tridiagonal matrix.
    #[inline(always)]
    fn rotate_both_sides(&self, i: usize, chase: &mut Chase<T, W>) {
        let (Self { diagonal, off_diagonal, .. }, [c, s]) = (*self, self.kept(LEFT, i));
        let (a, e, b) = (diagonal.at(i), off_diagonal.at(i + 1), diagonal.at(i + 1));
        let t = s.mul_add(b - a, c * (e + e));
        diagonal.put(i, s.mul_add(t, a));
        diagonal.put(i + 1, (-s).mul_add(t, b));
        off_diagonal.put(i + 1, c.mul_add(t, -e));
        self.end_step(i, [c, s], chase);
    }

    /// The right rotation of a bidiagonal matrix moves its bulge below the diagonal. This also keeps the
    /// left rotation that removes it there.
    #[inline(always)]
    fn rotate_columns(&self, i: usize, negligible: Lanes<T, W>) {
        let (Self { diagonal, off_diagonal, .. }, [c, s]) = (*self, self.kept(RIGHT, i));
        let (a, e, b) = (diagonal.at(i), off_diagonal.at(i + 1), diagonal.at(i + 1));
        off_diagonal.put(i + 1, (-s).mul_add(a, c * e));
        diagonal.put(i + 1, c * b);
        let (rotation, r) = self.givens([c.mul_add(a, s * e), s * b], negligible);
        diagonal.put(i, r);
        self.keep(LEFT, i, rotation);
    }

    /// The left rotation moves the bulge back above the diagonal.
    #[inline(always)]
    fn rotate_rows(&self, i: usize, chase: &mut Chase<T, W>) {
        let (Self { diagonal, off_diagonal, .. }, [c, s]) = (*self, self.kept(LEFT, i));
        let (e, b) = (off_diagonal.at(i + 1), diagonal.at(i + 1));
        off_diagonal.put(i + 1, c.mul_add(e, s * b));
        diagonal.put(i + 1, (-s).mul_add(e, c * b));
        self.end_step(i, [c, s], chase);
    }

    #[inline(always)]
    fn rotate_vectors(&self, side: usize, steps: Range<usize>) {
        let vectors = self.vectors[side];
        for i in steps {
            vectors.column(i).rotate(vectors.column(i + 1), self.kept(side, i));
        }
    }
}
