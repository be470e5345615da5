//! The distributions, a register at a time.

use warpmath_simt::{Float, Lane, Lanes, Warp};

use crate::plan::Interval;

/// Turns a register of words into as many bytes of values.
pub(super) trait Sampler: Copy + Sync {
    type Value: Lane;

    fn sample<W: Warp>(self, words: Lanes<u32, W>) -> Lanes<Self::Value, W>;
}

#[derive(Clone, Copy)]
pub(super) struct Bits<T>(pub std::marker::PhantomData<T>);

impl<T: Lane> Sampler for Bits<T> {
    type Value = T;

    #[inline(always)]
    fn sample<W: Warp>(self, words: Lanes<u32, W>) -> Lanes<T, W> {
        words.cast_bits()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Uniform<T> {
    low: T,
    width: T,
    largest: T,
}

impl<T: Float> Uniform<T> {
    pub fn new(Interval { low, width, largest }: Interval) -> Self {
        Self { low: T::nearest(low), width: T::nearest(width), largest: T::nearest(largest) }
    }

    #[inline(always)]
    fn stretch<W: Warp>(self, unit: Lanes<T, W>) -> Lanes<T, W> {
        let warp = unit.warp();
        (Lanes::splat(warp, self.low) + Lanes::splat(warp, self.width) * unit)
            .min(Lanes::splat(warp, self.largest))
    }
}

// Bits placed under the exponent of a power of two add to that power exactly, so taking it away
// again converts them. A value needs two such parts, having one bit more than the mantissa.

impl Sampler for Uniform<f32> {
    type Value = f32;

    #[inline(always)]
    fn sample<W: Warp>(self, words: Lanes<u32, W>) -> Lanes<f32, W> {
        const UPPER: f32 = (1 << 7) as f32;
        const LOWER: f32 = 0.5;
        let warp = words.warp();
        let upper = (words >> 16) | Lanes::splat(warp, UPPER.to_bits());
        let lower = ((words << 16) >> 24) | Lanes::splat(warp, LOWER.to_bits());
        self.stretch((upper.cast_bits() - Lanes::splat(warp, UPPER + LOWER)) + lower.cast_bits())
    }
}

impl Sampler for Uniform<f64> {
    type Value = f64;

    #[inline(always)]
    fn sample<W: Warp>(self, words: Lanes<u32, W>) -> Lanes<f64, W> {
        const UPPER: f64 = (1 << 20) as f64;
        const LOWER: f64 = 0.5;
        let (warp, bits) = (words.warp(), words.cast_bits::<u64>());
        let upper = (bits >> 32) | Lanes::splat(warp, UPPER.to_bits());
        let lower = ((bits << 32) >> 43) | Lanes::splat(warp, LOWER.to_bits());
        self.stretch((upper.cast_bits() - Lanes::splat(warp, UPPER + LOWER)) + lower.cast_bits())
    }
}
