//! The eigenvectors of a Schur form, by back substitution as in LAPACK's `trevc`.

use super::francis::{Block, block_at};
use crate::decomposition::tuning::{MAX_SUBSTITUTED, PIVOT_SHARE};
use crate::number::{Complex, Number, Reals, Square, add_multiple};

/// Returns the part of `x` that holds the vector of the `value` in row `k`. The rest of that vector is zero.
#[inline(always)]
pub(super) fn back_substitute<'a, R: Reals, const PARTS: usize>(
    t: &Square<R, PARTS>,
    k: usize,
    value: Complex<R>,
    x: &'a mut [Complex<R>],
) -> &'a [Complex<R>] {
    let x = &mut x[..t.n.min(k + 2)];
    t.zero.codelet(
        #[inline(always)]
        || {
            let (zero, one, never) = (t.zero, t.zero.like(1.0), t.zero.below(t.zero));
            // Raising a pivot to this changes the matrix by far less than rounding has.
            let floor = (zero.epsilon() * value.l1_norm()).max(zero.least().sqrt().sqrt());
            let coupled =
                |i: usize| if i > 0 && i < t.n { t[[i, i - 1]].is_nonzero() } else { never };
            let (is_top, is_bottom) = (coupled(k + 1), coupled(k));
            // The entries in rows `k - 1`, `k` and `k + 1` that come from the value's own block.
            let mut own = [Complex::real(zero), Complex::real(one), Complex::real(zero)];
            for (first, is_block) in [(0, is_bottom), (1, is_top)] {
                if R::any(is_block) {
                    let null = null_vector(block_at(t, k + first - 1), value);
                    for i in 0..2 {
                        own[first + i] = Complex::select(is_block, null[i], own[first + i]);
                    }
                }
            }
            // Above the current row, `x` holds the product of the matrix and the entries that are known.
            x.fill(Complex::real(zero));
            let mut pending = Complex::real(zero);
            for i in (0..x.len()).rev() {
                let mut entry = own[(i + 1).saturating_sub(k)];
                if i < k {
                    let mut solved = [
                        Complex::real(zero),
                        x[i] * raised(value - t[[i, i]].cast(), floor).reciprocal(),
                    ];
                    if R::any(coupled(i)) {
                        let both = solve_block(block_at(t, i - 1), value, floor, [x[i - 1], x[i]]);
                        solved = [both[0], Complex::select(coupled(i), both[1], solved[1])];
                    }
                    let found = Complex::select(coupled(i + 1), pending, solved[1]);
                    (entry, pending) = (
                        if i + 1 == k { Complex::select(is_bottom, entry, found) } else { found },
                        solved[0],
                    );
                }
                x[i] = entry;
                let is_large = zero.like(MAX_SUBSTITUTED).below(entry.size());
                if R::any(is_large) {
                    let shrink = R::select(is_large, entry.size().power_of_two().recip(), one);
                    for entry in x.iter_mut().chain([&mut pending]) {
                        *entry = entry.scaled(shrink);
                    }
                }
                let weight = x[i];
                add_multiple(&mut x[..i], t.column(i), weight);
            }
        },
    );
    x
}

#[inline(always)]
fn raised<R: Reals>(pivot: Complex<R>, floor: R) -> Complex<R> {
    Complex::select(pivot.l1_norm().below(floor), Complex::real(floor), pivot)
}

/// A vector of moderate size that the larger row of `block - value` takes to zero.
#[inline(always)]
fn null_vector<R: Reals, const PARTS: usize>(
    [a, b, c, d]: Block<R, PARTS>,
    value: Complex<R>,
) -> [Complex<R>; 2] {
    let (first, second) = (value - a.cast(), value - d.cast());
    let sizes = [first.size().max(b.size()), second.size().max(c.size())];
    let (is_second, shrink) =
        (sizes[0].below(sizes[1]), sizes[0].max(sizes[1]).power_of_two().recip());
    [
        Complex::select(is_second, second, b.cast()).scaled(shrink),
        Complex::select(is_second, c.cast(), first).scaled(shrink),
    ]
}

/// Solves `(value - block) x = r` with partial pivoting.
#[inline(always)]
fn solve_block<R: Reals, const PARTS: usize>(
    [a, b, c, d]: Block<R, PARTS>,
    value: Complex<R>,
    floor: R,
    r: [Complex<R>; 2],
) -> [Complex<R>; 2] {
    let (mut upper, mut lower) =
        ([value - a.cast(), -b.cast(), r[0]], [-c.cast(), value - d.cast(), r[1]]);
    let swaps = upper[0].l1_norm().below(lower[0].l1_norm());
    for (upper, lower) in upper.iter_mut().zip(&mut lower) {
        (*upper, *lower) =
            (Complex::select(swaps, *lower, *upper), Complex::select(swaps, *upper, *lower));
    }
    let inverse = raised(upper[0], floor).reciprocal();
    let multiplier = -(lower[0] * inverse);
    let second = multiplier.mul_add(upper[2], lower[2])
        * raised(multiplier.mul_add(upper[1], lower[1]), floor).reciprocal();
    [(-upper[1]).mul_add(second, upper[2]) * inverse, second]
}

/// Gives a vector the length 1, and the phase that makes its pivot real and positive. `rows` has the row of
/// the output for each entry.
#[inline(always)]
pub(super) fn normalize<R: Reals>(vector: &mut [Complex<R>], rows: &[Number<R, 1>]) {
    let zero = rows[0].re().like(0.0);
    let (mut size, mut squares, mut largest) = (zero, zero, zero);
    for entry in &*vector {
        size = size.max(entry.size());
    }
    let shrink = size.power_of_two().recip();
    for entry in &mut *vector {
        *entry = entry.scaled(shrink);
        (squares, largest) = (squares + entry.norm_sqr(), largest.max(entry.norm_sqr()));
    }
    let (least, mut pivot, mut first) =
        (largest * zero.like(PIVOT_SHARE), vector[0], zero.like(f64::INFINITY));
    for (entry, row) in vector.iter().zip(rows) {
        let is_earlier = least.below(entry.norm_sqr()) & row.re().below(first);
        (pivot, first) =
            (Complex::select(is_earlier, *entry, pivot), R::select(is_earlier, row.re(), first));
    }
    let factor = pivot.conjugate().scaled((squares * pivot.norm_sqr()).sqrt().recip());
    for (entry, row) in vector.iter_mut().zip(rows) {
        // Rounding would leave the pivot a tiny imaginary part.
        let turned = *entry * factor;
        *entry = Complex::select(row.re().equals(first), Complex::real(turned.re()), turned);
    }
}
