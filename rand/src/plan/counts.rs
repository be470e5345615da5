//! Poisson and binomial distributions: inversion by sequential search where the mean is small, and
//! else Hörmann's transformed rejection.
//!
//! Only arithmetic that every platform rounds alike may go into their constants.

use std::f64::consts::TAU;

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::cuda_struct;
use warpmath_simt::math::{ln, ln_of_normal, scalar};
use warpmath_simt::{LanesArray, Warp};

/// The least mean for which Hörmann's hat functions are valid. The random streams depend on it.
const MIN_HAT_MEAN: f64 = 10.0;
/// Enough entries to reach a tail of 1e-30 at every mean below [`MIN_HAT_MEAN`].
const TABLE_LEN: usize = 64;

/// The method that samples a Poisson or binomial distribution.
#[derive(Clone, Debug)]
pub enum Counts {
    Inversion(Box<SurvivalTable>),
    Rejection(Hat),
}

impl Counts {
    pub(crate) fn poisson(mean: f64) -> Self {
        if mean < MIN_HAT_MEAN {
            return Self::Inversion(SurvivalTable::from_ratios([0.0, 1.0], |_| mean));
        }
        let (ln, b) = (|x| ln(scalar(x)).get(0), 0.931 + 2.53 * mean.sqrt());
        Self::Rejection(Hat {
            affine: [0.0, 1.0],
            a: -0.059 + 0.02483 * b,
            b,
            centre: mean + 0.43,
            // As published, the hat is up to 0.6% too low in places.
            shift: ln(1.01 * (1.1239 + 1.1328 / (b - 3.4))) + 9.0 * ln(mean) + 0.5 * ln(TAU),
            last: tail_end(mean),
            trials: 0.0,
            means: [mean, 0.0],
        })
    }

    pub(crate) fn binomial(trials: f64, p: f64) -> Self {
        // The rarer outcome is the one that is counted.
        let (p, affine) = if p > 0.5 { (1.0 - p, [trials, -1.0]) } else { (p, [0.0, 1.0]) };
        let means = [trials * p, trials * (1.0 - p)];
        if means[0] < MIN_HAT_MEAN {
            return Self::Inversion(SurvivalTable::from_ratios(affine, |k| {
                (trials - k).max(0.0) * (p / (1.0 - p))
            }));
        }
        let deviation = (means[0] * (1.0 - p)).sqrt();
        let (b, mode) = (1.15 + 2.53 * deviation, ((trials + 1.0) * p).floor());
        let peak = log_weight(scalar(mode), means[0]).get(0)
            + log_weight(scalar(trials - mode), means[1]).get(0);
        Self::Rejection(Hat {
            affine,
            a: -0.0873 + 0.0248 * b + 0.01 * p,
            b,
            centre: means[0] + 0.5,
            shift: ln(scalar((2.83 + 5.1 / b) * deviation)).get(0) + peak,
            last: tail_end(means[0]).min(trials),
            trials,
            means,
        })
    }

    /// An upper bound on the values.
    pub(crate) fn largest(&self) -> f64 {
        let ([origin, step], last) = match self {
            Self::Inversion(table) => {
                (table.affine, table.survival.partition_point(|&tail| tail > 0.0) as f64)
            }
            Self::Rejection(hat) => (hat.affine, hat.last),
        };
        origin.max(origin + step * last)
    }
}

/// A count beyond which lies less than 1e-30 of a Poisson or binomial distribution of this mean.
fn tail_end(mean: f64) -> f64 {
    (mean + 12.0 * mean.sqrt() + 48.0).floor()
}

/// The survival function of a count, for sampling by inversion.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SurvivalTable {
    /// The value for a count of 0, and what each further count adds to it.
    pub affine: [f64; 2],
    /// The probability that the count is above each index. The last is 0.
    pub survival: [f64; TABLE_LEN],
}
cuda_struct!(SurvivalTable { affine, survival });

impl SurvivalTable {
    pub(crate) fn bernoulli(p: f64) -> Self {
        let mut table = Self { affine: [0.0, 1.0], survival: [0.0; TABLE_LEN] };
        table.survival[0] = p;
        table
    }

    /// A count of `k + 1` is `ratio(k) / (k + 1)` times as likely as one of `k`.
    fn from_ratios(affine: [f64; 2], ratio: impl Fn(f64) -> f64) -> Box<Self> {
        let mut weights = [1.0; TABLE_LEN];
        for k in 1..TABLE_LEN {
            weights[k] = weights[k - 1] * ratio((k - 1) as f64) / k as f64;
        }
        let (mut survival, mut total) = ([0.0; TABLE_LEN], 0.0);
        for k in (0..TABLE_LEN).rev() {
            survival[k] = total;
            total += weights[k];
        }
        Box::new(Self { affine, survival: survival.map(|tail| tail / total) })
    }
}

/// The hat function of Hörmann's transformed rejection: PTRS for a Poisson distribution, and BTRS
/// for a binomial one. The names `a` and `b` are his.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Hat {
    /// The value for a count of 0, and what each further count adds to it.
    pub affine: [f64; 2],
    pub a: f64,
    pub b: f64,
    pub centre: f64,
    /// Brings the logarithm of the hat to the scale of [`log_weight`].
    pub shift: f64,
    /// The largest count.
    pub last: f64,
    /// The number of trials, or 0 for a Poisson distribution.
    pub trials: f64,
    /// The means of the successes and of the failures. A binomial probability is proportional to
    /// the product of the two Poisson probabilities with these means.
    pub means: [f64; 2],
}
cuda_struct!(Hat { affine, a, b, centre, shift, last, trials, means });

/// The logarithm of Poisson's probability of `count`, times `mean^9 √(2π)`.
///
/// Stirling's series is taken at `count + 9`, where it is accurate, and its large terms cancel
/// before they are rounded.
#[inline(always)]
pub(crate) fn log_weight<W: Warp, const N: usize>(
    count: LanesArray<f64, W, N>,
    mean: f64,
) -> LanesArray<f64, W, N> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hat_is_nowhere_below_its_distribution() {
        let poissons = [10.0, 14.04, 27.3, 100.0, 1000.0].map(Counts::poisson);
        let binomials = [(20.0, 0.5), (23.0, 0.45), (1e6, 1e-5), (300.0, 0.9)]
            .map(|(n, p)| Counts::binomial(n, p));
        for counts in poissons.into_iter().chain(binomials) {
            let Counts::Rejection(hat) = counts else { panic!("{counts:?}") };
            let weight = |count, mean| log_weight(scalar(count), mean).get(0);
            for offset in (1..4000).map(|step| f64::from(step) / 4000.0 - 0.5) {
                let margin = 0.5 - offset.abs();
                let count = ((2.0 * hat.a / margin + hat.b) * offset + hat.centre).floor();
                if (0.0..=hat.last).contains(&count) {
                    let failures = if hat.trials > 0.0 {
                        weight(hat.trials - count, hat.means[1])
                    } else {
                        0.0
                    };
                    let height = hat.shift - (hat.a / (margin * margin) + hat.b).ln();
                    assert!(
                        weight(count, hat.means[0]) + failures <= height,
                        "{count} under {hat:?}"
                    );
                }
            }
        }
    }
}
