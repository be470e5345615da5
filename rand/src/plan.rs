//! A fill as plain data: the distribution's constants and the places of the values. The submodules
//! also hold the scalar form of each generator, which defines its words.

mod counts;
pub(crate) mod mrg32k3a;
pub(crate) mod pcg64;
pub(crate) mod philox;
mod seed_sequence;
pub(crate) mod sobol;
mod tuning;
pub(crate) mod xorwow;

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::cuda_struct;
use warpmath_runtime::{ElementType, LoopNest, RawViewMut};

pub(crate) use counts::{Counts, Hat, SurvivalTable, log_weight};
pub(crate) use seed_sequence::seed_sequence;

/// No standard normal value is this large.
pub(crate) const MAX_DEVIATE: f64 = 10.0;
/// The bound on the attempts of a rejection sampler. Each attempt succeeds with a probability of a
/// half or more, so the last is as good as never reached.
pub(crate) const MAX_ATTEMPTS: u32 = 64;

/// One call of `fill`, without its generator. A backend may write every place of its loop nest.
pub(crate) struct Fill<'a> {
    mapping: Mapping<'a>,
    out: &'a RawViewMut<'a>,
    nest: LoopNest<1>,
    retry_stream: RetryStream,
}

impl<'a> Fill<'a> {
    /// # Safety
    /// `out` must have been acquired for writing on the backend that runs the fill, and nothing
    /// else may use it while the fill exists. `mapping` must make values of its element type.
    pub unsafe fn new(
        mapping: Mapping<'a>,
        out: &'a RawViewMut<'a>,
        retry_stream: RetryStream,
    ) -> Self {
        Self { mapping, out, nest: LoopNest::row_major([out.layout()]), retry_stream }
    }

    #[inline]
    pub fn mapping(&self) -> Mapping<'a> {
        self.mapping
    }

    #[inline]
    pub fn out(&self) -> &'a RawViewMut<'a> {
        self.out
    }

    #[inline]
    pub fn element(&self) -> ElementType {
        self.out.element()
    }

    /// The places of the output in row-major order.
    #[inline]
    pub fn nest(&self) -> &LoopNest<1> {
        &self.nest
    }

    #[inline]
    pub fn retry_stream(&self) -> RetryStream {
        self.retry_stream
    }

    #[inline]
    pub fn words_per_value(&self) -> usize {
        self.mapping.words_per_value(self.element())
    }
}

/// Names the auxiliary Philox stream from which a rejection sampler draws its attempts, so that a
/// value takes only two words of the generator however often it is rejected.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RetryStream {
    /// A hash of the generator's seed and stream.
    pub key: u64,
    /// The generator's position at the first value. Only the low 32 bits count.
    pub position: u64,
}
cuda_struct!(RetryStream { key, position });

/// How a distribution turns the random bits of a value into the value.
#[derive(Clone, Copy, Debug)]
pub enum Mapping<'a> {
    Bits,
    Uniform(Interval),
    Normal(Affine),
    LogNormal(Affine),
    Exponential(Affine),
    Gamma(MarsagliaTsang),
    Integers(IntegerRange),
    Bernoulli(&'a SurvivalTable),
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
        matches!(self, Self::Gamma(_) | Self::Integers(_) | Self::Counts(Counts::Rejection(_)))
    }
}

/// The range of a uniform distribution. Each field is exact in the type of the values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Interval {
    pub low: f64,
    pub width: f64,
    /// The value just below the upper end, to which results are clamped.
    pub largest: f64,
}
cuda_struct!(Interval { low, width, largest });

/// The map `scale x + offset`. Each field is exact in the type of the values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Affine {
    pub offset: f64,
    pub scale: f64,
}
cuda_struct!(Affine { offset, scale });

/// Lemire's method for bounded integers: the high half of the product of 64 random bits and the
/// number of values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct IntegerRange {
    pub low: u64,
    /// One less than the number of values.
    pub span: u64,
    /// A product whose low half is below this is rejected, which makes all values equally likely.
    pub threshold: u64,
}
cuda_struct!(IntegerRange { low, span, threshold });

impl IntegerRange {
    pub(crate) fn new(first: i128, last: i128) -> Self {
        let threshold = (1 << 64) % (last - first + 1);
        Self { low: first as u64, span: (last - first) as u64, threshold: threshold as u64 }
    }
}

/// Marsaglia and Tsang's method for the gamma distribution: `centre (1 + spread z)³` for a normal
/// `z`, thinned by rejection. Their paper calls `centre` d and `spread` c.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct MarsagliaTsang {
    pub centre: f64,
    pub spread: f64,
    /// A shape below 1 is raised by 1, and the value multiplied by this power of a uniform one.
    pub power: f64,
    pub scale: f64,
}
cuda_struct!(MarsagliaTsang { centre, spread, power, scale });

impl MarsagliaTsang {
    pub(crate) fn new(shape: f64, scale: f64) -> Self {
        let (raised, power) =
            if shape < 1.0 { (shape + 1.0, shape.recip().min(f64::MAX)) } else { (shape, 0.0) };
        let centre = raised - 1.0 / 3.0;
        Self { centre, spread: (9.0 * centre).sqrt().recip(), power, scale }
    }

    /// An upper bound on the values.
    pub(crate) fn largest(self) -> f64 {
        self.centre * (1.0 + self.spread * MAX_DEVIATE).powi(3) * self.scale
    }
}
