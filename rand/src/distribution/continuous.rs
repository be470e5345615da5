//! Distributions of real numbers.

use std::marker::PhantomData;

use warpmath_device::{Real, Result};
use warpmath_runtime::{ElementType, ensure};

use super::{Distribution, MAX_PARAMETER, sealed};
use crate::plan::{Affine, Interval, MAX_DEVIATE, Mapping, MarsagliaTsang};

fn widened<T: Real, const N: usize>(values: [T; N]) -> [f64; N] {
    values.map(|x| x.to_f64().expect("every float is an f64"))
}

macro_rules! distribution {
    ($(#[$doc:meta])* $name:ident($distribution:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<T>($distribution, PhantomData<T>);

        impl<T: Real> Distribution<T> for $name<T> {}
        impl<T: Real> sealed::Distribution<T> for $name<T> {
            fn mapping(&self) -> Mapping<'_> {
                Mapping::$name(self.0)
            }
        }
    };
}

distribution! {
    /// Uniform on `[low, high)`, with 24 random bits in `f32` and 53 in `f64`.
    Uniform(Interval)
}

impl<T: Real> Uniform<T> {
    /// `low` must be below `high`, and their difference finite.
    pub fn new(low: T, high: T) -> Result<Self> {
        ensure!(
            low < high && (high - low).is_finite(),
            InvalidArgument,
            "Uniform::new: `low` is {low:?} and `high` is {high:?}; expected low < high, with a \
             finite difference"
        );
        let [low, width, high] = widened([low, high - low, high]);
        let largest = match ElementType::of::<T>() {
            ElementType::F32 => f64::from((high as f32).next_down()),
            _ => high.next_down(),
        };
        Ok(Self(Interval { low, width, largest }, PhantomData))
    }
}

distribution! {
    /// The normal distribution. Its tails reach 6.2 standard deviations in `f32` and 8.2 in `f64`.
    Normal(Affine)
}

impl<T: Real> Normal<T> {
    /// `std_dev` must not be negative, and the ends of the tails must be finite.
    pub fn new(mean: T, std_dev: T) -> Result<Self> {
        ensure!(
            std_dev >= T::zero() && (mean.abs() + T::of(MAX_DEVIATE) * std_dev).is_finite(),
            InvalidArgument,
            "Normal::new: `mean` is {mean:?} and `std_dev` is {std_dev:?}; expected std_dev >= 0, \
             with |mean| + {MAX_DEVIATE} std_dev finite"
        );
        let [offset, scale] = widened([mean, std_dev]);
        Ok(Self(Affine { offset, scale }, PhantomData))
    }
}

distribution! {
    /// The log-normal distribution: the exponential of a [`Normal`] value. It overflows to infinity
    /// and underflows to zero.
    LogNormal(Affine)
}

impl<T: Real> LogNormal<T> {
    /// `mu` and `sigma` are the mean and the standard deviation of the logarithm. Both must be
    /// finite, and `sigma` not negative.
    pub fn new(mu: T, sigma: T) -> Result<Self> {
        ensure!(
            mu.is_finite() && sigma.is_finite() && sigma >= T::zero(),
            InvalidArgument,
            "LogNormal::new: `mu` is {mu:?} and `sigma` is {sigma:?}; expected finite numbers, with \
             sigma >= 0"
        );
        let [offset, scale] = widened([mu, sigma]);
        Ok(Self(Affine { offset, scale }, PhantomData))
    }
}

distribution! {
    /// The exponential distribution. Its tail reaches 22 times the mean in `f32` and 44 in `f64`.
    Exponential(Affine)
}

impl<T: Real> Exponential<T> {
    /// The mean is `1 / rate`. The rate must be positive and finite, and the end of the tail
    /// finite.
    pub fn new(rate: T) -> Result<Self> {
        ensure!(
            rate > T::zero() && rate.is_finite() && (T::of(45.0) / rate).is_finite(),
            InvalidArgument,
            "Exponential::new: `rate` is {rate:?}; expected a positive, finite number, with 45 / \
             rate finite"
        );
        let [scale] = widened([-rate.recip()]);
        Ok(Self(Affine { offset: 0.0, scale }, PhantomData))
    }
}

distribution! {
    /// The gamma distribution. With a small shape, many values underflow to zero.
    Gamma(MarsagliaTsang)
}

impl<T: Real> Gamma<T> {
    /// The mean is `shape * scale`. Both must be positive, `shape` at most 1e15, and the end of the
    /// tail finite.
    pub fn new(shape: T, scale: T) -> Result<Self> {
        let [wide_shape, wide_scale] = widened([shape, scale]);
        let distribution = MarsagliaTsang::new(wide_shape, wide_scale);
        ensure!(
            shape > T::zero() && wide_shape <= MAX_PARAMETER,
            InvalidArgument,
            "Gamma::new: `shape` is {shape:?}; expected above 0 and at most {MAX_PARAMETER:e}"
        );
        ensure!(
            scale > T::zero() && T::of(distribution.largest()).is_finite(),
            InvalidArgument,
            "Gamma::new: `scale` is {scale:?}; expected a positive number that keeps the values finite"
        );
        Ok(Self(distribution, PhantomData))
    }
}
