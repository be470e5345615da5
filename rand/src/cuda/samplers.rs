//! The Rust side of the headers in `samplers/`: what every kernel knows of the distribution and of
//! the output.

use bytemuck::{Pod, Zeroable, bytes_of};
use warpmath_runtime::cuda::{Parameters, cuda_struct};
use warpmath_runtime::{ElementType, Loops};

use crate::plan::{
    Affine, Counts, Fill, Hat, IntegerRange, Interval, MAX_ATTEMPTS, Mapping, MarsagliaTsang,
    RetryStream, SurvivalTable,
};

/// The files of a kernel: those that all share, and then its own.
macro_rules! files {
    ($($own:literal),*) => {
        $crate::cuda::samplers::files!(
            @all "generators/philox.cuh", "samplers/direct.cuh", "samplers/rejection.cuh",
            "samplers/output.cuh" $(, $own)*
        )
    };
    (@all $($file:literal),*) => {
        &[VECTOR_MATH $(, warpmath_runtime::cuda::source!($file))*]
    };
}
pub(super) use files;

/// The name of a distribution's `struct` in the sources, and its contents.
fn cuda_form<'a>(mapping: &'a Mapping) -> (&'static str, &'a [u8]) {
    match mapping {
        Mapping::Bits => ("Bits", &[]),
        Mapping::Uniform(constants) => ("Uniform", bytes_of(constants)),
        Mapping::Normal(constants) => ("Normal", bytes_of(constants)),
        Mapping::LogNormal(constants) => ("LogNormal", bytes_of(constants)),
        Mapping::Exponential(constants) => ("Exponential", bytes_of(constants)),
        Mapping::Gamma(constants) => ("Gamma", bytes_of(constants)),
        Mapping::Integers(constants) => ("IntegerRange", bytes_of(constants)),
        Mapping::Bernoulli(constants) => ("SurvivalTable", bytes_of(*constants)),
        Mapping::Counts(Counts::Inversion(constants)) => ("SurvivalTable", bytes_of(&**constants)),
        Mapping::Counts(Counts::Rejection(constants)) => ("Hat", bytes_of(constants)),
    }
}

/// What a kernel is specialised to, apart from its generator.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sampler {
    distribution: &'static str,
    value: ElementType,
    words: usize,
    depth: usize,
    index_bits: u32,
}

impl Sampler {
    pub fn new(fill: &Fill) -> Self {
        let value = match (fill.mapping(), fill.element()) {
            (Mapping::Bits, ElementType::F64) => ElementType::U64,
            (_, element) => element,
        };
        let (depth, index_bits) =
            (fill.nest().depth(), Parameters::index_bits(fill.nest().count()));
        Self {
            distribution: cuda_form(&fill.mapping()).0,
            value,
            words: fill.words_per_value(),
            depth,
            index_bits,
        }
    }

    /// True if a value takes a loop. Such values gain nothing from being made together.
    pub fn has_loops(self) -> bool {
        matches!(self.distribution, "Gamma" | "SurvivalTable" | "Hat")
    }

    pub fn name(self, generator: &str) -> String {
        format!("{generator}_{}_{}", self.distribution.to_lowercase(), self.value)
    }

    pub fn parameters(self) -> Parameters {
        let is_wide = self.words == 2;
        Parameters::new()
            .vector_math()
            .structure("Distribution", self.distribution)
            .layout::<Interval>("Uniform")
            .layout::<Affine>("Affine")
            .layout::<MarsagliaTsang>("Gamma")
            .layout::<IntegerRange>("IntegerRange")
            .layout::<SurvivalTable>("SurvivalTable")
            .layout::<Hat>("Hat")
            .element("Value", self.value)
            .element("Word", if is_wide { ElementType::U64 } else { ElementType::U32 })
            .element("Real", if is_wide { ElementType::F64 } else { ElementType::F32 })
            .int("MAX_ATTEMPTS", MAX_ATTEMPTS as usize)
            .int("DEPTH", self.depth)
            .index(self.index_bits)
    }

    #[cfg(test)]
    pub fn examples() -> [Self; 9] {
        use ElementType::{F32, F64, I16, U8, U32, U64};
        [
            ("Bits", U64, 2),
            ("Normal", F32, 1),
            ("Uniform", F64, 2),
            ("LogNormal", F64, 2),
            ("Exponential", F32, 1),
            ("Gamma", F32, 2),
            ("IntegerRange", I16, 2),
            ("SurvivalTable", U8, 2),
            ("Hat", U32, 2),
        ]
        .map(|(distribution, value, words)| Self {
            distribution,
            value,
            words,
            depth: words,
            index_bits: 32 * words as u32,
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Output {
    values: u64,
    count: usize,
    retry_stream: RetryStream,
    nest: Loops<1>,
    /// The distribution's constants, in room for the largest kind.
    distribution: [u8; size_of::<SurvivalTable>()],
}
cuda_struct!(Output { values, count, retry_stream, nest, distribution });

impl Output {
    pub fn new(fill: &Fill) -> Self {
        let mapping = fill.mapping();
        let (contents, mut room) = (cuda_form(&mapping).1, [0; _]);
        room[..contents.len()].copy_from_slice(contents);
        Self {
            values: fill.out().address(),
            count: fill.nest().count(),
            retry_stream: fill.retry_stream(),
            nest: fill.nest().loops(),
            distribution: room,
        }
    }
}
