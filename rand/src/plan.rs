//! A fill as plain data. `sample.cuh` and `rejection.cuh` have the layouts of the laws.

mod counts;
pub(crate) mod mrg32k3a;
pub(crate) mod philox;
mod seed_sequence;
pub(crate) mod sobol;

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::{ElementType, LoopNest};

pub(crate) use counts::{Counts, Hat, Table};
pub(crate) use seed_sequence::numpy_key;

/// No standard normal value is this large.
pub(crate) const MAX_DEVIATE: f64 = 10.0;
/// Each succeeds with a probability of a half or more, so the last is as good as never reached.
pub(crate) const MAX_ATTEMPTS: u32 = 64;

pub(crate) struct Fill<'a> {
    pub mapping: Mapping<'a>,
    /// The type of the values.
    pub element: ElementType,
    /// The output in row-major order.
    pub nest: LoopNest<1>,
    pub retries: Retries,
}

impl Fill<'_> {
    pub fn words_per_value(&self) -> usize {
        self.mapping.words_per_value(self.element)
    }
}

/// What keeps apart the side streams of values that may need more bits than their own two words.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Retries {
    /// A hash of the seed and the stream.
    pub key: u64,
    /// Of the first value's first word. Only 32 bits count.
    pub position: u64,
}

/// What a distribution does to the bits of a value.
#[derive(Clone, Copy, Debug)]
pub enum Mapping<'a> {
    Bits,
    Uniform(Interval),
    Normal(Affine),
    LogNormal(Affine),
    Exponential(Affine),
    Gamma(GammaLaw),
    Integers(IntegerRange),
    Bernoulli(&'a Table),
    Counts(&'a Counts),
}

impl Mapping<'_> {
    pub(crate) fn words_per_value(self, element: ElementType) -> usize {
        match self {
            Self::Gamma(_) | Self::Integers(_) | Self::Bernoulli(_) | Self::Counts(_) => 2,
            _ => element.size() / 4,
        }
    }

    pub(crate) fn may_retry(self) -> bool {
        matches!(self, Self::Gamma(_) | Self::Integers(_) | Self::Counts(Counts::Many(_)))
    }
}

/// Each field is exact in the type of the values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Interval {
    pub low: f64,
    pub width: f64,
    pub largest: f64,
}

/// Each field is exact in the type of the values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Affine {
    pub offset: f64,
    pub scale: f64,
}

/// Lemire's method: the high half of 64 bits times the number of values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct IntegerRange {
    pub low: u64,
    /// One less than the number of values.
    pub span: u64,
    /// Rejecting the low halves below this leaves all values the same number of words.
    pub threshold: u64,
}

impl IntegerRange {
    pub(crate) fn new(first: i128, last: i128) -> Self {
        let threshold = (1 << 64) % (last - first + 1);
        Self { low: first as u64, span: (last - first) as u64, threshold: threshold as u64 }
    }
}

/// Marsaglia and Tsang's method: `centre (1 + spread z)³` for a normal `z`, thinned by rejection.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct GammaLaw {
    pub centre: f64,
    pub spread: f64,
    /// A shape below 1 is raised by 1, and the value multiplied by this power of a uniform one.
    pub power: f64,
    pub scale: f64,
}

impl GammaLaw {
    pub(crate) fn new(shape: f64, scale: f64) -> Self {
        let (raised, power) =
            if shape < 1.0 { (shape + 1.0, shape.recip().min(f64::MAX)) } else { (shape, 0.0) };
        let centre = raised - 1.0 / 3.0;
        Self { centre, spread: (9.0 * centre).sqrt().recip(), power, scale }
    }

    pub(crate) fn largest(self) -> f64 {
        self.centre * (1.0 + self.spread * MAX_DEVIATE).powi(3) * self.scale
    }
}
