//! The rejection samplers: Marsaglia and Tsang's for gamma values, Hörmann's PTRS and BTRS for
//! Poisson and binomial counts, and Lemire's for bounded integers. `cuda/samplers/rejection.cuh`
//! takes the same steps.
//!
//! A value always takes two of the generator's words. Its attempts come from a [`RetryStream`],
//! whose counter starts with those words.

use warpmath_simt::math::{exp, ln_of_normal};
use warpmath_simt::{LanesArray, Warp};

use super::Sampler;
use super::direct::{positive_unit, standard_normal, unit};
use crate::cpu::philox::retry_bits;
use crate::plan::{Hat, IntegerRange, MAX_ATTEMPTS, MarsagliaTsang, RetryStream, log_weight};

type Doubles<W, const N: usize> = LanesArray<f64, W, N>;

const REJECTED: f64 = -1.0;

trait Rejection: Copy {
    /// Proposes a value from `first` and decides on it with `second`. Returns the value, which is
    /// not negative, or [`REJECTED`].
    fn attempt<W: Warp, const N: usize>(
        self,
        first: Doubles<W, N>,
        second: Doubles<W, N>,
    ) -> Doubles<W, N>;

    /// The first accepted attempt in each lane, or `otherwise` if all attempts fail.
    #[inline(always)]
    fn first_accepted<W: Warp, const N: usize>(
        self,
        bits: Doubles<W, N>,
        retry_stream: RetryStream,
        otherwise: f64,
    ) -> Doubles<W, N> {
        let mut value = bits.like(REJECTED);
        for attempt in 0..MAX_ATTEMPTS {
            let [first, second] = retry_bits(bits.cast_bits(), retry_stream, attempt);
            value =
                value.below(0.0).select(self.attempt(first.cast_bits(), second.cast_bits()), value);
            if !value.below(0.0).any() {
                break;
            }
        }
        value.below(0.0).select(otherwise, value)
    }
}

impl Rejection for &MarsagliaTsang {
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

impl Sampler for &MarsagliaTsang {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: Doubles<W, N>,
        retry_stream: RetryStream,
    ) -> Doubles<W, N> {
        let value = self.first_accepted(bits, retry_stream, 1.0) * self.centre * self.scale;
        if self.power == 0.0 {
            value
        } else {
            value * exp(ln_of_normal(positive_unit(bits)) * self.power)
        }
    }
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
        // A negative count already reads as a rejection.
        count.above(self.last).select(rejected, height.below(bound).select(count, rejected))
    }
}

impl Sampler for &Hat {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: Doubles<W, N>,
        retry_stream: RetryStream,
    ) -> Doubles<W, N> {
        self.first_accepted(bits, retry_stream, self.centre.floor())
            .fma(self.affine[1], self.affine[0])
    }
}

impl Sampler for IntegerRange {
    type Lane = u64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<u64, W, N>,
        retry_stream: RetryStream,
    ) -> LanesArray<u64, W, N> {
        let mut word = bits;
        let mut attempt = 0;
        loop {
            let [low, high] = word.mul_wide(self.span);
            let is_rejected = (low + word).below(self.threshold);
            if !is_rejected.any() || attempt == MAX_ATTEMPTS {
                return (low + word).below(word).select(high + 1u64, high) + self.low;
            }
            word = is_rejected.select(retry_bits(bits, retry_stream, attempt)[0], word);
            attempt += 1;
        }
    }
}
