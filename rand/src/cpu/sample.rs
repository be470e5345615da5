//! The distributions that are a function of a value's own words, as in `sample.cuh`.

use std::marker::PhantomData;

use warpmath_runtime::ElementType;
use warpmath_simt::math::{Format, exp, inverse_normal, ln_of_normal};
use warpmath_simt::{Float, Lane, LanesArray, MAX_LANES, Stores, Warp};

use crate::plan::{Affine, Counts, Fill, Interval, Mapping, Retries, Table};

/// Sampling is a long chain of short steps, so several registers go through it together.
const TOGETHER: usize = 4;
pub(super) const WORDS_TOGETHER: usize = TOGETHER * MAX_LANES;

/// Turns lanes of random bits into lanes of values.
pub(super) trait Sampler: Copy {
    type Lane: Lane;

    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<Self::Lane, W, N>,
        retries: Retries,
    ) -> LanesArray<Self::Lane, W, N>;
}

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    /// A multiple of [`WORDS_TOGETHER`].
    pub words: &'a [u32],
    pub retries: Retries,
    pub to: *mut u8,
    pub stores: Stores,
}

/// Writes a sample for each value, of the size of its words.
///
/// # Safety
/// `job.to` must be aligned to a register, and have room for as many bytes as the words have.
#[inline(always)]
pub(super) unsafe fn run<W: Warp>(warp: W, fill: &Fill, job: Job) {
    let is_integer = !matches!(fill.element, ElementType::F32 | ElementType::F64);
    macro_rules! in_either_precision {
        ($sampler:ident, $law:expr) => {
            match fill.element {
                ElementType::F32 => {
                    job.run::<W, TOGETHER>(warp, $sampler::<f32>($law, PhantomData))
                }
                _ => job.run::<W, TOGETHER>(warp, $sampler::<f64>($law, PhantomData)),
            }
        };
    }
    // SAFETY: passed on to the caller.
    unsafe {
        match fill.mapping {
            Mapping::Bits => job.run::<W, TOGETHER>(warp, Bits),
            Mapping::Uniform(interval) => in_either_precision!(Uniform, interval),
            // A standard normal double is never -0, so `1 x + 0` would change no bit.
            Mapping::Normal(Affine { offset: 0.0, scale: 1.0 }) if fill.words_per_value() == 2 => {
                job.run::<W, TOGETHER>(warp, StandardNormal::<f64>((), PhantomData))
            }
            Mapping::Normal(affine) => in_either_precision!(Normal, affine),
            Mapping::LogNormal(affine) => in_either_precision!(LogNormal, affine),
            Mapping::Exponential(affine) => in_either_precision!(Exponential, affine),
            // A bundle that retries waits for its unluckiest lane, so it is short.
            Mapping::Gamma(law) => job.run::<W, 2>(warp, &law),
            Mapping::Integers(range) => job.run::<W, 2>(warp, range),
            Mapping::Bernoulli(law) => job.run::<W, TOGETHER>(warp, Count { law, is_integer }),
            Mapping::Counts(Counts::Few(law)) => {
                job.run::<W, TOGETHER>(warp, Count { law: &**law, is_integer })
            }
            Mapping::Counts(Counts::Many(law)) => job.run::<W, 2>(warp, Count { law, is_integer }),
        }
    }
}

impl Job<'_> {
    /// # Safety
    /// As [`run`].
    #[inline(always)]
    unsafe fn run<W: Warp, const N: usize>(self, warp: W, sampler: impl Sampler) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (Self { words, mut retries, mut to, stores }, len) =
                    (self, LanesArray::<u32, W, N>::COUNT);
                for words in words.chunks_exact(len) {
                    let bits = LanesArray::<u32, W, N>::read(warp, words).cast_bits();
                    for register in sampler.sample(bits, retries).0 {
                        // SAFETY: passed on to the caller.
                        unsafe { register.store_as(to.cast(), stores) };
                        to = to.wrapping_add(W::BYTES);
                    }
                    retries.position = retries.position.wrapping_add(len as u64);
                }
            },
        );
    }
}

// Bits placed under the exponent of a power of two add to that power exactly, so taking it away
// again converts them. A value needs two such parts, having more bits than a fraction.

#[inline(always)]
fn joined<T: Float, W: Warp, const N: usize>(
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
    joined(bits, (bits << (T::BITS / 2)) >> (T::BITS + T::BITS / 2 - T::FRACTION_BITS - 1), 0.5)
}

/// All bits with the lowest one set, as a fraction that is rounded into `(0, 1]`.
#[inline(always)]
pub(super) fn positive_unit<T: Float, W: Warp, const N: usize>(
    bits: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    joined(
        bits,
        (bits & ((1u64 << (T::BITS / 2)) - 1)) | 1u64,
        T::WHOLE / (1u128 << T::BITS) as f64,
    )
}

/// A double takes the middle of the cell that its top 52 bits name. A single has too few digits for
/// that: its top bit is the side, and the others count from the nearer end.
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
struct Bits;

impl Sampler for Bits {
    type Lane = u32;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<u32, W, N>,
        _: Retries,
    ) -> LanesArray<u32, W, N> {
        bits
    }
}

macro_rules! samplers {
    ($($name:ident($law:ident: $parameters:ty) = |$bits:ident| $value:expr;)*) => {$(
        #[derive(Clone, Copy)]
        struct $name<T>($parameters, PhantomData<T>);

        impl<T: Float> Sampler for $name<T> {
            type Lane = T;

            #[inline(always)]
            fn sample<W: Warp, const N: usize>(
                self,
                $bits: LanesArray<T, W, N>,
                _: Retries,
            ) -> LanesArray<T, W, N> {
                let $law = self.0;
                $value
            }
        }
    )*};
}
samplers! {
    Uniform(law: Interval) = |bits| (unit(bits) * law.width + law.low).min(law.largest);
    StandardNormal(_law: ()) = |bits| standard_normal(bits);
    Normal(law: Affine) = |bits| standard_normal(bits).fma(law.scale, law.offset);
    LogNormal(law: Affine) = |bits| exp(standard_normal(bits).fma(law.scale, law.offset));
    Exponential(law: Affine) = |bits| ln_of_normal(positive_unit(!bits)).fma(law.scale, law.offset);
}

impl Sampler for &Table {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<f64, W, N>,
        _: Retries,
    ) -> LanesArray<f64, W, N> {
        let (tail, mut value) = (positive_unit(!bits), bits.like(self.line[0]));
        for &beyond in &self.beyond {
            let is_settled = tail.above(beyond);
            if is_settled.all() {
                break;
            }
            value = is_settled.select(value, value + self.line[1]);
        }
        value
    }
}

/// Whole numbers from a law that works in `f64`.
#[derive(Clone, Copy)]
struct Count<S> {
    law: S,
    is_integer: bool,
}

impl<S: Sampler<Lane = f64>> Sampler for Count<S> {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<f64, W, N>,
        retries: Retries,
    ) -> LanesArray<f64, W, N> {
        let value = self.law.sample(bits, retries);
        if self.is_integer { (value + f64::WHOLE) ^ f64::WHOLE } else { value }
    }
}

#[cfg(test)]
mod tests {
    use warpmath_simt::math::scalar;

    use super::*;

    fn extremes<S: Sampler>(sampler: S) -> [S::Lane; 2] {
        [0, u64::MAX].map(|bits| {
            sampler.sample(scalar(0.0).like(bits).cast_bits(), Retries::default()).get(0)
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
            assert_eq!(extremes(&Table::bernoulli(p)), [p; 2]);
        }
    }
}
