//! The samplers that compute a value from its own words alone, mostly by inverting the distribution
//! function. `cuda/samplers/direct.cuh` takes the same steps.

use std::marker::PhantomData;

use warpmath_simt::math::{Format, exp, inverse_normal, ln_of_normal};
use warpmath_simt::{Float, LanesArray, Warp};

use super::Sampler;
use crate::plan::{Affine, Interval, RetryStream, SurvivalTable};

/// Converts the upper half of `bits`, and the fraction bits `lower`, to one fraction.
///
/// Bits that are placed under the exponent of a power of two add to that power exactly, so
/// subtracting the power converts them. It takes two parts, since a word has more bits than a
/// float's fraction. `lower_base` is the power for `lower`.
#[inline(always)]
fn fraction_from_halves<T: Float, W: Warp, const N: usize>(
    bits: LanesArray<T, W, N>,
    lower: LanesArray<T, W, N>,
    lower_base: f64,
) -> LanesArray<T, W, N> {
    let upper_base = T::WHOLE / (1u64 << (T::BITS / 2)) as f64;
    ((bits >> (T::BITS / 2)) | upper_base) - (upper_base + lower_base) + (lower | lower_base)
}

/// The top 24 or 53 bits, as a fraction in `[0, 1)`.
#[inline(always)]
pub(super) fn unit<T: Float, W: Warp, const N: usize>(
    bits: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    fraction_from_halves(
        bits,
        (bits << (T::BITS / 2)) >> (T::BITS + T::BITS / 2 - T::FRACTION_BITS - 1),
        0.5,
    )
}

/// All bits with the lowest one set, as a fraction that is rounded into `(0, 1]`.
#[inline(always)]
pub(super) fn positive_unit<T: Float, W: Warp, const N: usize>(
    bits: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    fraction_from_halves(
        bits,
        (bits & ((1u64 << (T::BITS / 2)) - 1)) | 1u64,
        T::WHOLE / (1u128 << T::BITS) as f64,
    )
}

/// A standard normal value, by inversion.
///
/// An `f64` inverts the middle of the cell of `[0, 1)` that its top 52 bits name. An `f32` has too
/// few digits for that: its top bit is the sign, and the others count from the nearer end.
#[inline(always)]
pub(super) fn standard_normal<T: Float, W: Warp, const N: usize>(
    bits: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    if T::BITS == 64 {
        return inverse_normal(((bits >> 12) | 1.0) - 1f64.next_down());
    }
    let mirror = bits.like(0u64).wrapping_sub(bits >> (T::BITS - 1));
    inverse_normal(positive_unit(bits ^ mirror)) ^ (bits & T::SIGN)
}

#[derive(Clone, Copy)]
pub(super) struct Bits;

impl Sampler for Bits {
    type Lane = u32;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<u32, W, N>,
        _: RetryStream,
    ) -> LanesArray<u32, W, N> {
        bits
    }
}

macro_rules! samplers {
    ($($name:ident($constants:ident: $parameters:ty) = |$bits:ident| $value:expr;)*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $name<T>(pub $parameters, pub PhantomData<T>);

        impl<T: Float> Sampler for $name<T> {
            type Lane = T;

            #[inline(always)]
            fn sample<W: Warp, const N: usize>(
                self,
                $bits: LanesArray<T, W, N>,
                _: RetryStream,
            ) -> LanesArray<T, W, N> {
                let $constants = self.0;
                $value
            }
        }
    )*};
}
samplers! {
    Uniform(range: Interval) = |bits| (unit(bits) * range.width + range.low).min(range.largest);
    StandardNormal(_none: ()) = |bits| standard_normal(bits);
    Normal(map: Affine) = |bits| standard_normal(bits).fma(map.scale, map.offset);
    LogNormal(map: Affine) = |bits| exp(standard_normal(bits).fma(map.scale, map.offset));
    Exponential(map: Affine) = |bits| ln_of_normal(positive_unit(!bits)).fma(map.scale, map.offset);
}

/// Inversion by sequential search, until every lane has found its count.
impl Sampler for &SurvivalTable {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<f64, W, N>,
        _: RetryStream,
    ) -> LanesArray<f64, W, N> {
        let (tail, mut value) = (positive_unit(!bits), bits.like(self.affine[0]));
        for &survival in &self.survival {
            let is_settled = tail.above(survival);
            if is_settled.all() {
                break;
            }
            value = is_settled.select(value, value + self.affine[1]);
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use warpmath_simt::math::scalar;

    use super::*;

    fn extremes<S: Sampler>(sampler: S) -> [S::Lane; 2] {
        [0, u64::MAX].map(|bits| {
            sampler.sample(scalar(0.0).like(bits).cast_bits(), RetryStream::default()).get(0)
        })
    }

    #[test]
    fn the_extreme_words_give_the_ends_of_each_range() {
        let (interval, affine) = (
            |largest| Interval { low: 1.0, width: 1.0, largest },
            |scale| Affine { offset: 0.0, scale },
        );
        let (single, double) = (2f32.next_down(), 2f64.next_down());
        assert_eq!(extremes(Uniform::<f32>(interval(single.into()), PhantomData)), [1.0, single]);
        assert_eq!(extremes(Uniform::<f64>(interval(double), PhantomData)), [1.0, double]);

        let [low, high] = extremes(Normal::<f32>(affine(1.0), PhantomData));
        assert!(low == -high && (high - 6.230_26).abs() < 1e-5, "{high}");
        let [low, high] = extremes(Normal::<f64>(affine(1.0), PhantomData));
        assert!(low == -high && (high - 8.209_536_151_601).abs() < 1e-11, "{high}");
        let [low, high] = extremes(Exponential::<f64>(affine(-1.0), PhantomData));
        assert!(low.to_bits() == 0 && (high - 64.0 * 2f64.ln()).abs() < 1e-13, "{low} {high}");
        for p in [0.0, 1.0] {
            assert_eq!(extremes(&SurvivalTable::bernoulli(p)), [p; 2]);
        }
    }
}
