//! Distributions of whole numbers.

use std::marker::PhantomData;

use warpmath_device::{Element, Result};
use warpmath_runtime::ensure;

use super::{Distribution, MAX_PARAMETER, sealed};
use crate::plan::{Counts, IntegerRange, Mapping, SurvivalTable};

/// Uniform on a range of any integer type, without bias. Equal ranges give equal values in every
/// type.
#[derive(Clone, Debug)]
pub struct UniformInt<T>(IntegerRange, PhantomData<T>);

impl<T: Element + Into<i128>> UniformInt<T> {
    /// The distribution on `low..high`, which must not be empty.
    pub fn new(low: T, high: T) -> Result<Self> {
        ensure!(
            low.into() < high.into(),
            InvalidArgument,
            "UniformInt::new: `low` is {low:?} and `high` is {high:?}; expected low < high"
        );
        Ok(Self(IntegerRange::new(low.into(), high.into() - 1), PhantomData))
    }

    /// The distribution on `low..=high`, which must not be empty.
    pub fn inclusive(low: T, high: T) -> Result<Self> {
        ensure!(
            low.into() <= high.into(),
            InvalidArgument,
            "UniformInt::inclusive: `low` is {low:?} and `high` is {high:?}; expected low <= high"
        );
        Ok(Self(IntegerRange::new(low.into(), high.into()), PhantomData))
    }
}

impl<T: Element + Into<i128>> Distribution<T> for UniformInt<T> {}
impl<T: Element + Into<i128>> sealed::Distribution<T> for UniformInt<T> {
    fn mapping(&self) -> Mapping<'_> {
        Mapping::Integers(self.0)
    }
}

fn check_probability(routine: &str, p: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), InvalidArgument, "{routine}: `p` is {p:?}; expected 0 to 1");
    Ok(())
}

/// The Bernoulli distribution: 1 with a given probability, and else 0. It fills integers, `f32` and
/// `f64`.
#[derive(Clone, Debug)]
pub struct Bernoulli(SurvivalTable);

impl Bernoulli {
    /// `p` must be from 0 to 1.
    pub fn new(p: f64) -> Result<Self> {
        check_probability("Bernoulli::new", p)?;
        Ok(Self(SurvivalTable::bernoulli(p)))
    }
}

/// The Poisson distribution. It fills integers, `f32` and `f64`, if the type holds every count to
/// the end of its tail. `f32` holds those up to 2^24.
#[derive(Clone, Debug)]
pub struct Poisson(Counts);

impl Poisson {
    /// `mean` must be from 0 to 1e15.
    pub fn new(mean: f64) -> Result<Self> {
        ensure!(
            (0.0..=MAX_PARAMETER).contains(&mean),
            InvalidArgument,
            "Poisson::new: `mean` is {mean:?}; expected 0 to {MAX_PARAMETER:e}"
        );
        Ok(Self(Counts::poisson(mean)))
    }
}

/// The binomial distribution. It fills integers, `f32` and `f64`, if the type holds
/// every count to the end of its tail. `f32` holds those up to 2^24.
#[derive(Clone, Debug)]
pub struct Binomial(Counts);

impl Binomial {
    /// `trials` must be at most 1e15, and the probability `p` of a success from 0 to 1.
    pub fn new(trials: u64, p: f64) -> Result<Self> {
        check_probability("Binomial::new", p)?;
        ensure!(
            trials as f64 <= MAX_PARAMETER,
            InvalidArgument,
            "Binomial::new: `trials` is {trials}; expected at most {MAX_PARAMETER:e}"
        );
        Ok(Self(Counts::binomial(trials as f64, p)))
    }
}

macro_rules! counts {
    ($($value:ty),*) => {$(
        counts!($value: Bernoulli as Bernoulli, Poisson as Counts, Binomial as Counts);
    )*};
    ($value:ty: $($name:ident as $mapping:ident),*) => {$(
        impl Distribution<$value> for $name {}
        impl sealed::Distribution<$value> for $name {
            fn mapping(&self) -> Mapping<'_> {
                Mapping::$mapping(&self.0)
            }
        }
    )*};
}
counts!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);
