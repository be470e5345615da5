//! Makes what the goal asks for from the values and the vectors, within the workspace.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::matrix::Vector;
use super::workspace::Workspace;
use crate::decomposition::Goal;
use crate::decomposition::problem::{A, Problem, Structure};
use crate::decomposition::tuning::{PIVOT_SHARE, SCALED_SIZE};

/// Leaves the results for the transfer. `scale` is what the matrices were divided by.
#[inline(always)]
pub(super) fn finish<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    problem: &Problem,
    scale: Lanes<T, W>,
) {
    let Workspace { warp, shape, diagonal: values, .. } = *workspace;
    let (zero, one) = (Lanes::zero(warp), Lanes::splat(warp, T::ONE));
    if matches!(shape.goal, Goal::Values | Goal::Vectors | Goal::FullVectors) {
        if shape.goal.needs_vectors() {
            fix_signs(workspace, problem.is_adjoint[A]);
        }
        return sort(workspace, scale);
    }
    if shape.columns == 0 {
        return;
    }
    let (mut largest, mut smallest) = (zero, values.at(0).abs());
    for j in 0..shape.columns {
        (largest, smallest) = (largest.max(values.at(j).abs()), smallest.min(values.at(j).abs()));
    }
    let cutoff = largest * Lanes::splat(warp, T::nearest(problem.rtol));
    if shape.goal == Goal::PseudoInverse {
        return invert(workspace, cutoff, scale);
    }
    let mut rank = zero;
    for j in 0..shape.columns {
        rank = rank + cutoff.below(values.at(j).abs()).select(one, zero);
    }
    let condition = smallest.equals(zero).select(one, largest) / smallest;
    values.put(0, if shape.goal == Goal::Rank { rank } else { condition });
}

/// Finds the place of each value, and undoes their `scale`.
#[inline(always)]
fn sort<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    scale: Lanes<T, W>,
) {
    let Workspace { warp, shape, diagonal: values, off_diagonal: places, .. } = *workspace;
    let (zero, one) = (Lanes::zero(warp), Lanes::splat(warp, T::ONE));
    let (n, is_general) = (shape.columns, shape.structure == Structure::General);
    // Singular values descend, so their negatives are sorted.
    for j in (0..n).filter(|_| is_general) {
        values.put(j, -values.at(j).abs());
    }
    for j in 0..n {
        let (own, mut place) = (values.at(j), zero);
        for i in 0..j {
            place = place + own.below(values.at(i)).select(zero, one);
        }
        for i in j + 1..n {
            place = place + values.at(i).below(own).select(one, zero);
        }
        places.put(j, place);
    }
    let shrink = Lanes::splat(warp, T::nearest(if is_general { -1.0 } else { 1.0 } / SCALED_SIZE));
    for j in 0..n {
        values.put(j, values.at(j) * shrink * scale);
    }
}

/// Replaces the left vectors by `U diag(1 / s) Vᴴ`, without the values up to the `cutoff`.
#[inline(always)]
fn invert<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    cutoff: Lanes<T, W>,
    scale: Lanes<T, W>,
) {
    let Workspace {
        warp, shape, left, right, taus: [row, _], diagonal, off_diagonal: places, ..
    } = *workspace;
    let (zero, size) = (Lanes::zero(warp), Lanes::splat(warp, T::nearest(SCALED_SIZE)));
    let grow = Lanes::splat(warp, T::ONE) / scale;
    for j in 0..shape.columns {
        let value = diagonal.at(j);
        diagonal.put(j, cutoff.below(value.abs()).select(size / value, zero));
        places.put(j, Lanes::splat(warp, T::nearest(j as f64)));
    }
    let left = left.in_lanes();
    for i in 0..left.rows {
        row.clear();
        for j in 0..shape.columns {
            let factor = left.column(j).get(i).scaled(diagonal.at(j));
            for k in 0..shape.columns {
                row.set(k, factor.mul_add(right.column(j).get(k).conjugate(), row.get(k)));
            }
        }
        for k in 0..shape.columns {
            left.column(k).set(i, row.get(k).scaled(grow));
        }
    }
}

/// Orients each eigenvector or column of `u`, and the vector that is paired with it.
#[inline(always)]
fn fix_signs<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    is_wide: bool,
) {
    let Workspace { warp, left, right, diagonal, .. } = *workspace;
    for j in 0..left.columns {
        let is_paired = j < right.columns;
        let (u, v) = if is_paired && is_wide { (right, left) } else { (left, right) };
        let phase = orient(u.column(j), u.rows);
        if is_paired {
            let phase = Split::select(diagonal.at(j).below(Lanes::zero(warp)), -phase, phase);
            v.column(j).assign_multiple(phase, v.column(j));
        }
    }
}

/// Multiplies a unit vector by the phase that makes its pivot real and positive, and returns that.
#[inline(always)]
fn orient<T: Float, W: Warp, const COMPLEX: bool>(
    vector: Vector<T, W, COMPLEX>,
    rows: usize,
) -> Split<T, W, COMPLEX> {
    let (zero, one) = (Lanes::zero(vector.warp), Lanes::splat(vector.warp, T::ONE));
    let mut largest = zero;
    for row in 0..rows {
        largest = largest.max(vector.get(row).norm_sqr());
    }
    let least = largest * Lanes::splat(vector.warp, T::nearest(PIVOT_SHARE));
    let mut pivot = Split::real(one);
    for row in (0..rows).rev() {
        pivot = Split::select(least.below(vector.get(row).norm_sqr()), vector.get(row), pivot);
    }
    if !COMPLEX {
        let sign = Split::real(pivot.re.below(zero).select(-one, one));
        vector.assign_multiple(sign, vector);
        return sign;
    }
    let phase = pivot.conjugate().scaled(one / pivot.norm_sqr().sqrt());
    for row in 0..rows {
        // Rounding would leave the pivot a tiny imaginary part.
        let entry = vector.get(row);
        let (is_pivot, turned) = ((entry - pivot).l1_norm().equals(zero), entry * phase);
        vector.set(row, Split::select(is_pivot, Split::real(turned.re), turned));
    }
    phase
}
