//! Francis's implicit QR iteration with two shifts, for real and for complex matrices.
//!
//! Each lane chases a bulge down its own last unreduced block of order 3 or more. Elsewhere it has no bulge,
//! and its reflectors are exactly the identity. So no lane's result depends on another's.

use std::ops::Range;

use super::Schur;
use super::hessenberg::make_reflector;
use crate::decomposition::tuning::{
    EXCEPTIONAL_SHIFT, MAX_SWEEPS_PER_VALUE, SCALED_SIZE, STALLS_TO_RELAX, STALLS_TO_SHIFT,
};
use crate::number::{Complex, Number, Reals, Square};

/// The entries of a block of order 2, by rows.
pub(super) type Block<R, const PARTS: usize> = [Number<R, PARTS>; 4];

#[inline(always)]
pub(super) fn block_at<R: Reals, const PARTS: usize>(
    t: &Square<R, PARTS>,
    k: usize,
) -> Block<R, PARTS> {
    [t[[k, k]], t[[k, k + 1]], t[[k + 1, k]], t[[k + 1, k + 1]]]
}

/// The values of a block, each nearer to the diagonal entry in its place. A real block's complex values are
/// exact conjugates.
#[inline(always)]
fn values_of<R: Reals, const PARTS: usize>([a, b, c, d]: Block<R, PARTS>) -> [Complex<R>; 2] {
    let (zero, half_gap) = (a.re().like(0.0), (a - d).scaled(a.re().like(0.5)));
    let power = (half_gap.size() + b.size().sqrt() * c.size().sqrt())
        .max(zero.least().sqrt())
        .power_of_two();
    let (p, product) =
        (half_gap.scaled(power.recip()), b.scaled(power.recip()) * c.scaled(power.recip()));
    let discriminant = p.mul_add(p, product);
    let root = match PARTS {
        1 => Number::real(discriminant.re().abs().sqrt()),
        _ => discriminant.cast().sqrt().cast(),
    };
    // This sign avoids cancellation in the sum.
    let sum = p + Number::select((p.conjugate() * root).re().below(zero), -root, root);
    let shift = Number::select(
        zero.least().below(sum.size()),
        (product * sum.reciprocal()).scaled(power),
        Number::real(zero),
    );
    let (first, second) = ((a + shift).cast(), (d - shift).cast());
    if PARTS == 2 {
        return [first, second];
    }
    let (is_pair, pair) =
        (discriminant.re().below(zero), Complex::new((d + half_gap).re(), root.re() * power));
    [Complex::select(is_pair, pair, first), Complex::select(is_pair, pair.conjugate(), second)]
}

/// The values of a Schur form, in the order of its blocks.
#[inline(always)]
pub(super) fn read_values<R: Reals, const PARTS: usize>(
    t: &Square<R, PARTS>,
    values: &mut [Complex<R>],
) {
    t.zero.codelet(
        #[inline(always)]
        || {
            for (k, value) in values.iter_mut().enumerate() {
                *value = t[[k, k]].cast();
            }
            for k in 1..values.len() {
                let is_block = t[[k, k - 1]].is_nonzero();
                if R::any(is_block) {
                    let [first, second] = values_of(block_at(t, k - 1));
                    values[k - 1] = Complex::select(is_block, first, values[k - 1]);
                    values[k] = Complex::select(is_block, second, values[k]);
                }
            }
        },
    );
}

/// What an entry below the diagonal may be to count as zero, beside neighbours of this `size`. After many
/// `stalls`, which are sweeps that have found no value, it is measured against the whole matrix.
#[inline(always)]
pub(super) fn tolerance<R: Reals>(size: R, stalls: R) -> R {
    let (zero, relaxing) = (size.like(0.0), stalls * size.like(1.0 / STALLS_TO_RELAX as f64));
    let whole = R::select(relaxing.below(size.like(1.0)), zero, relaxing * size.like(SCALED_SIZE));
    ((size + whole) * size.epsilon()).max(size.least().sqrt())
}

/// Zeroes entry `(i, i - 1)` where it is negligible, and returns where it is not.
///
/// Balancing can make an entry tiny that matters to a vector. So until the iteration stalls, it must also
/// leave the lower value its digits (Ahues and Tisseur, 1997).
#[inline(always)]
pub(super) fn deflate<R: Reals, const PARTS: usize>(
    t: &mut Square<R, PARTS>,
    i: usize,
    stalls: R,
) -> R::Mask {
    let (entry, size) = (t[[i, i - 1]], t[[i, i]].l1_norm() + t[[i - 1, i - 1]].l1_norm());
    let (lower, below) = (t[[i, i]], entry.l1_norm());
    let allowed = lower.l1_norm() * (t[[i - 1, i - 1]] - lower).l1_norm() * size.epsilon();
    let matters = allowed.below(below * t[[i - 1, i]].l1_norm())
        & stalls.below(size.like(STALLS_TO_RELAX as f64));
    let is_coupled = tolerance(R::select(matters, t.zero, size), stalls).below(below);
    t[[i, i - 1]] = Number::select(is_coupled, entry, Number::real(t.zero));
    is_coupled
}

/// A shift that breaks a cycle, near a `diagonal` entry whose neighbours below have this `size`.
#[inline(always)]
pub(super) fn exceptional_shift<R: Reals, const PARTS: usize>(
    diagonal: Number<R, PARTS>,
    size: R,
) -> Complex<R> {
    let [re, im] = EXCEPTIONAL_SHIFT;
    diagonal.cast() + Complex::new(size.like(re), size.like(im)).scaled(size)
}

/// A multiple of the first column of `(T - s₀) (T - s₁)`, for a matrix that starts with this block and has
/// `below` under its last entry.
#[inline(always)]
pub(super) fn first_column<R: Reals, const PARTS: usize>(
    [a, b, c, d]: Block<R, PARTS>,
    below: Number<R, PARTS>,
    shifts: [Complex<R>; 2],
) -> [Number<R, PARTS>; 3] {
    let (first, second) = (a.cast() - shifts[0], a.cast() - shifts[1]);
    let shrink = (second.size() + c.size()).power_of_two().recip();
    let c = c.scaled(shrink);
    [
        b.mul_add(c, (first * second.scaled(shrink)).cast()),
        c * (first + (d.cast() - shifts[1])).cast(),
        c * below,
    ]
}

/// How far the reflectors of a sweep are applied.
pub(super) struct Reach<'a, 'b, R, const PARTS: usize> {
    /// The first row, and the end of the columns.
    pub part: Range<usize>,
    /// A matrix that gathers them, and the index that its first column stands for.
    pub product: Option<(&'a mut Square<'b, R, PARTS>, usize)>,
}

/// Moves a bulge down by one reflector of order `N` at row `k`. Where `is_start`, it makes one from `start`.
#[inline(always)]
pub(super) fn chase<R: Reals, const PARTS: usize, const N: usize>(
    t: &mut Square<R, PARTS>,
    k: usize,
    (is_start, start): (R::Mask, [Number<R, PARTS>; 3]),
    reach: &mut Reach<R, PARTS>,
) {
    let (zero, mut v) = (Number::real(t.zero), [Number::real(t.zero); N]);
    for i in 0..N {
        v[i] = Number::select(is_start, start[i], if k > 0 { t[[k + i, k - 1]] } else { zero });
    }
    let (tau, beta) = make_reflector(&mut v);
    for i in (0..N).filter(|_| k > 0) {
        t[[k + i, k - 1]] = if i == 0 { Number::select(is_start, zero, beta) } else { zero };
    }
    let mut weights = v;
    for weight in &mut weights {
        *weight = weight.scaled(-tau);
    }
    for column in t.columns_mut(k..reach.part.end) {
        let x = &mut column[k..k + N];
        let mut sum = x[0];
        for i in 1..N {
            sum = v[i].conjugate().mul_add(x[i], sum);
        }
        for i in 0..N {
            x[i] = weights[i].mul_add(sum, x[i]);
        }
    }
    reflect_rows(t, k, reach.part.start..t.n.min(k + 4), v, weights);
    if let Some((z, first)) = &mut reach.product {
        reflect_rows(z, k - *first, 0..z.n, v, weights);
    }
}

/// `A += (A v) weightsᴴ`, in these `rows` of the columns from `k` on.
#[inline(always)]
fn reflect_rows<R: Reals, const PARTS: usize, const N: usize>(
    a: &mut Square<R, PARTS>,
    k: usize,
    rows: Range<usize>,
    v: [Number<R, PARTS>; N],
    weights: [Number<R, PARTS>; N],
) {
    let mut columns = a.columns_mut(k..k + N);
    let x: [_; N] =
        std::array::from_fn(|_| &mut columns.next().expect("there are so many")[rows.clone()]);
    #[expect(clippy::needless_range_loop, reason = "the index is within each column")]
    for row in 0..rows.len() {
        let mut sum = x[0][row];
        for i in 1..N {
            sum = x[i][row].mul_add(v[i], sum);
        }
        for i in 0..N {
            x[i][row] = weights[i].conjugate().mul_add(sum, x[i][row]);
        }
    }
}

/// Each lane's last unreduced block of order 3 or more.
struct Search<R> {
    /// Its first and its last row, or -1 if there is none.
    first: R,
    last: R,
    /// The sweeps since its last row has changed, and the number of them at which it next takes an
    /// exceptional shift.
    stalls: R,
    exception: R,
}

impl<R: Reals> Search<R> {
    /// Finds the blocks, which must be before row `end`. Returns the rows that cover them all, and each lane's
    /// start of a bulge.
    #[inline(always)]
    fn advance<const PARTS: usize>(
        &mut self,
        t: &mut Square<R, PARTS>,
        end: usize,
    ) -> (Range<usize>, [Number<R, PARTS>; 3]) {
        let (zero, one, none) = (t.zero, t.zero.like(1.0), t.zero.like(-1.0));
        let (mut first, mut last, mut rows) = (none, none, 0..0);
        let (mut top, mut bottom, mut beside) =
            ([Number::real(zero); 4], [Number::real(zero); 4], [Number::real(zero); 2]);
        let mut is_next_coupled = one.below(zero);
        for k in (0..end.saturating_sub(1)).rev() {
            let row = zero.like(k as f64);
            let is_coupled = deflate(t, k + 1, R::select(row.below(self.last), self.stalls, zero));
            let is_triple = is_coupled & std::mem::replace(&mut is_next_coupled, is_coupled);
            let is_bottom = is_triple & last.equals(none);
            let is_in_block = is_bottom | (is_triple & first.equals(row + one));
            if !R::any(is_in_block) {
                continue;
            }
            rows = k..rows.end.max(k + 3);
            (first, last) =
                (R::select(is_in_block, row, first), R::select(is_bottom, row + one + one, last));
            let (upper, lower) = (block_at(t, k), block_at(t, k + 1));
            for i in 0..4 {
                top[i] = Number::select(is_in_block, upper[i], top[i]);
                bottom[i] = Number::select(is_bottom, lower[i], bottom[i]);
            }
            beside = [
                Number::select(is_in_block, lower[2], beside[0]),
                Number::select(is_bottom, upper[2], beside[1]),
            ];
        }
        let (is_stalled, period) = (last.equals(self.last), zero.like(STALLS_TO_SHIFT as f64));
        let stalls = R::select(is_stalled, self.stalls + one, zero);
        let (due, is_exception) =
            (R::select(is_stalled, self.exception, period), stalls.equals(self.exception));
        *self = Self { first, last, stalls, exception: R::select(is_exception, due + period, due) };
        if rows.is_empty() {
            return (rows, [Number::real(zero); 3]);
        }
        let size = (bottom[2].l1_norm() + beside[1].l1_norm()) * period / due.max(period);
        let shift =
            Complex::select(is_exception, exceptional_shift(bottom[3], size), values_of(bottom)[1]);
        (
            rows,
            first_column(
                top,
                beside[0],
                [if PARTS == 1 { shift.conjugate() } else { shift }, shift],
            ),
        )
    }
}

/// Takes Hessenberg matrices to their Schur form, and returns the lanes that did not converge.
#[inline(always)]
pub(super) fn iterate<R: Reals, const PARTS: usize>(
    Schur { t, z }: &mut Schur<R, PARTS>,
) -> R::Mask {
    t.zero.codelet(
        #[inline(always)]
        || {
            let (n, zero, none) = (t.n, t.zero, t.zero.like(-1.0));
            let mut search = Search { first: none, last: none, stalls: zero, exception: none };
            let (mut end, mut sweeps) = (n, 0..MAX_SWEEPS_PER_VALUE * n.max(STALLS_TO_SHIFT));
            loop {
                let (rows, start) = search.advance(t, end);
                if rows.is_empty() || sweeps.next().is_none() {
                    return none.below(search.last);
                }
                let part = if z.is_some() { 0..n } else { rows.clone() };
                let reach = &mut Reach { part, product: z.as_mut().map(|z| (z, 0)) };
                for k in rows.start..rows.end - 2 {
                    chase::<R, PARTS, 3>(
                        t,
                        k,
                        (search.first.equals(zero.like(k as f64)), start),
                        reach,
                    );
                }
                chase::<R, PARTS, 2>(t, rows.end - 2, (zero.below(zero), start), reach);
                end = rows.end;
            }
        },
    )
}
