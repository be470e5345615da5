//! The distributions that may reject an attempt, as in `rejection.cuh`.
//!
//! A value still takes two words. Its attempts come from a side stream that starts from them.

use warpmath_simt::math::{exp, ln_of_normal};
use warpmath_simt::{LanesArray, Warp};

use super::philox::side_stream;
use super::sample::{Sampler, positive_unit, standard_normal, unit};
use crate::plan::{GammaLaw, Hat, IntegerRange, MAX_ATTEMPTS, Retries};

type Doubles<W, const N: usize> = LanesArray<f64, W, N>;

const REJECTED: f64 = -1.0;

trait Rejection: Copy {
    /// A value that is not negative, or [`REJECTED`].
    fn attempt<W: Warp, const N: usize>(
        self,
        first: Doubles<W, N>,
        second: Doubles<W, N>,
    ) -> Doubles<W, N>;

    #[inline(always)]
    fn first_accepted<W: Warp, const N: usize>(
        self,
        bits: Doubles<W, N>,
        retries: Retries,
        otherwise: f64,
    ) -> Doubles<W, N> {
        let mut value = bits.like(REJECTED);
        for attempt in 0..MAX_ATTEMPTS {
            let [first, second] = side_stream(bits.cast_bits(), retries, attempt);
            value =
                value.below(0.0).select(self.attempt(first.cast_bits(), second.cast_bits()), value);
            if !value.below(0.0).any() {
                break;
            }
        }
        value.below(0.0).select(otherwise, value)
    }
}

impl Rejection for &GammaLaw {
    #[inline(always)]
    fn attempt<W: Warp, const N: usize>(
        self,
        first: Doubles<W, N>,
        second: Doubles<W, N>,
    ) -> Doubles<W, N> {
        let (normal, rejected) = (standard_normal(first), first.like(REJECTED));
        let root = normal.fma(self.spread, 1.0);
        let cube = root * root * root;
        let bound = (-cube + 1.0 + ln_of_normal(cube)).fma(self.centre, normal * normal * 0.5);
        let is_under = ln_of_normal(positive_unit(second)).below(bound);
        root.above(0.0).select(is_under.select(cube, rejected), rejected)
    }
}

impl Sampler for &GammaLaw {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: Doubles<W, N>,
        retries: Retries,
    ) -> Doubles<W, N> {
        let value = self.first_accepted(bits, retries, 1.0) * self.centre * self.scale;
        if self.power == 0.0 {
            value
        } else {
            value * exp(ln_of_normal(positive_unit(bits)) * self.power)
        }
    }
}

/// The logarithm of Poisson's probability of `count`, times `mean^9 √(2π)`.
///
/// Stirling's series is taken at `count + 9`, where it is accurate, and its large terms cancel
/// before they are rounded.
#[inline(always)]
pub(crate) fn log_weight<W: Warp, const N: usize>(
    count: Doubles<W, N>,
    mean: f64,
) -> Doubles<W, N> {
    let x = count + 9.0;
    let (ratio, inverse) = (x.like(mean) / x, x.like(1.0) / x);
    let deviance = x.fma(ln_of_normal(ratio), x - mean) + (-ratio).fma(x, mean) / ratio;
    let mut skipped = x.sqrt();
    for step in 1..9 {
        skipped = skipped * (count + f64::from(step));
    }
    let mut series = x.like(1.0 / 1188.0);
    for term in [-1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0] {
        series = series.fma(inverse * inverse, term);
    }
    (-series).fma(inverse, deviance + ln_of_normal(skipped))
}

impl Rejection for &Hat {
    #[inline(always)]
    fn attempt<W: Warp, const N: usize>(
        self,
        first: Doubles<W, N>,
        second: Doubles<W, N>,
    ) -> Doubles<W, N> {
        let offset = unit(first) - (0.5 - f64::EPSILON / 4.0);
        let (margin, rejected) = (-offset.abs() + 0.5, first.like(REJECTED));
        let steepness = margin.like(self.a) / margin;
        let count = steepness.fma(2.0, self.b).fma(offset, self.centre).floor();
        let mut bound = log_weight(count, self.means[0]);
        if self.trials > 0.0 {
            bound = bound + log_weight(-count + self.trials, self.means[1]);
        }
        let height =
            ln_of_normal(positive_unit(second) / (steepness / margin + self.b)) + self.shift;
        // A negative count is a rejection as it is.
        count.above(self.last).select(rejected, height.below(bound).select(count, rejected))
    }
}

impl Sampler for &Hat {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: Doubles<W, N>,
        retries: Retries,
    ) -> Doubles<W, N> {
        self.first_accepted(bits, retries, self.centre.floor()).fma(self.line[1], self.line[0])
    }
}

impl Sampler for IntegerRange {
    type Lane = u64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<u64, W, N>,
        retries: Retries,
    ) -> LanesArray<u64, W, N> {
        let mut word = bits;
        let mut attempt = 0;
        loop {
            let [low, high] = word.mul_wide(self.span);
            let is_rejected = (low + word).below(self.threshold);
            if !is_rejected.any() || attempt == MAX_ATTEMPTS {
                return (low + word).below(word).select(high + 1u64, high) + self.low;
            }
            word = is_rejected.select(side_stream(bits, retries, attempt)[0], word);
            attempt += 1;
        }
    }
}
