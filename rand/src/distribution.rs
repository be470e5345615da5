//! The public distributions. Each checks its parameters and holds the constants of its sampler.

mod continuous;
mod discrete;

use crate::plan::Mapping;
pub use continuous::{Exponential, Gamma, LogNormal, Normal, Uniform};
pub use discrete::{Bernoulli, Binomial, Poisson, UniformInt};

/// The largest shape, mean or number of trials. Counts up to it are exact in an `f64`.
const MAX_PARAMETER: f64 = 1e15;

mod sealed {
    pub trait Distribution<T> {
        fn mapping(&self) -> crate::plan::Mapping<'_>;
    }
}

/// A way to make values of `T` from a generator's words. Sealed.
pub trait Distribution<T>: sealed::Distribution<T> {}

/// The words themselves. A `u64` takes two, the first as its low half.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bits;

macro_rules! bits {
    ($($word:ty),*) => {$(
        impl Distribution<$word> for Bits {}
        impl sealed::Distribution<$word> for Bits {
            fn mapping(&self) -> Mapping<'_> {
                Mapping::Bits
            }
        }
    )*};
}
bits!(u32, u64);
