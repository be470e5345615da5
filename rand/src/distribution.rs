//! How a generator's words become values.

use std::marker::PhantomData;

use warpmath_device::backend::{ElementType, ensure};
use warpmath_device::{Real, Result};

use crate::plan::{Interval, Mapping};

mod sealed {
    pub trait Distribution<T> {
        fn mapping(&self) -> crate::plan::Mapping;
    }
}

/// A way to make values of `T` from a generator's words. Sealed.
pub trait Distribution<T>: sealed::Distribution<T> {}

/// The words themselves. A `u64` takes two, the first as its low half.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bits;

impl Distribution<u32> for Bits {}
impl sealed::Distribution<u32> for Bits {
    fn mapping(&self) -> Mapping {
        Mapping::Bits
    }
}

impl Distribution<u64> for Bits {}
impl sealed::Distribution<u64> for Bits {
    fn mapping(&self) -> Mapping {
        Mapping::Bits
    }
}

/// Uniform on `[low, high)`.
///
/// The top 24 bits of a `u32`, or the top 53 of a `u64`, give `u` in `[0, 1)`. The value is
/// `low + (high - low) * u` with each operation rounded, or the number just below `high` if that
/// rounds up to it.
#[derive(Clone, Copy, Debug)]
pub struct Uniform<T> {
    interval: Interval,
    real: PhantomData<T>,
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
        let [low, width, high] =
            [low, high - low, high].map(|x| x.to_f64().expect("every float is an f64"));
        let largest = match ElementType::of::<T>() {
            ElementType::F32 => f64::from((high as f32).next_down()),
            _ => high.next_down(),
        };
        Ok(Self { interval: Interval { low, width, largest }, real: PhantomData })
    }
}

impl<T: Real> Distribution<T> for Uniform<T> {}
impl<T: Real> sealed::Distribution<T> for Uniform<T> {
    fn mapping(&self) -> Mapping {
        Mapping::Uniform(self.interval)
    }
}
