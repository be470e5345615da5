//! Rounds an `f64` to a narrower type's precision, by a [`Rule`]. `cuda/rounding.cuh` takes the
//! same steps.

use warpmath_simt::math::Format;
use warpmath_simt::{LanesArray, Warp};

use super::Tile;
use crate::plan::{FACTORS, GAMMA, Method, Plan, Rule, SHIFTS};

type Doubles<W> = LanesArray<f64, W, 2>;

/// Rounds the first `len` values in place. Their elements have the row-major positions `first`,
/// `first + step` and so on.
pub(super) fn apply<W: Warp>(
    warp: W,
    plan: &Plan,
    values: &mut Tile,
    len: usize,
    [first, step]: [usize; 2],
) {
    let Plan { method, rule, parts, .. } = *plan;
    let counter_of = |value: usize| {
        let position = (value / parts).wrapping_mul(step).wrapping_mul(parts) + value % parts;
        GAMMA.wrapping_mul(position as u64)
    };
    warp.codelet(
        #[inline(always)]
        || {
            let count = Doubles::<W>::COUNT;
            let start = rule.key.wrapping_add(GAMMA.wrapping_mul(first.wrapping_mul(parts) as u64));
            let mut counters = LanesArray::<u64, W, 2>::from_fn(warp, counter_of) + start;
            let advance = counter_of(count);
            for values in values[..len.next_multiple_of(count)].chunks_exact_mut(count) {
                let x = Doubles::read(warp, values);
                let (size, is_negative) = (x.abs(), x.below(0.0));
                let clamped = size.min(is_negative.select(rule.limits[1], x.like(rule.limits[0])));
                let [positive, negative] = rule.thresholds;
                let result = match method {
                    Method::Nearest | Method::Clamped => clamped,
                    Method::Directed => {
                        rounded(&rule, clamped, is_negative.select(negative, x.like(positive)))
                    }
                    Method::Stochastic => rounded(&rule, clamped, fraction(counters)),
                };
                size.below(f64::INFINITY).select(result | (x & f64::SIGN), x).write(values);
                counters = counters + advance;
            }
        },
    );
}

/// Rounds a `size` that is not negative to a whole number of ulps of the new type: up if the rest
/// is above `threshold` ulps, and else down.
#[inline(always)]
fn rounded<W: Warp>(rule: &Rule, size: Doubles<W>, threshold: Doubles<W>) -> Doubles<W> {
    let binade = size & f64::INFINITY;
    let ulp =
        binade.below(rule.smallest_normal).select(rule.smallest_normal, binade) * rule.epsilon;
    // Negating its exponent inverts a power of two.
    let ulps = size * size.like(2 * 1f64.to_bits()).wrapping_sub(ulp);
    let whole = ulps.floor();
    (ulps - whole).above(threshold).select(whole + 1.0, whole) * ulp
}

/// The top 52 bits of SplitMix64's hash, in `[0, 1)`.
#[inline(always)]
fn fraction<W: Warp>(counters: LanesArray<u64, W, 2>) -> Doubles<W> {
    let first = (counters ^ (counters >> SHIFTS[0])) * FACTORS[0];
    let second = (first ^ (first >> SHIFTS[1])) * FACTORS[1];
    (((second ^ (second >> SHIFTS[2])) >> 12).cast_bits::<f64>() | 1.0) - 1.0
}
