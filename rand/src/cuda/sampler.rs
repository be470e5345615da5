//! What every kernel knows of the distribution and the output: the Rust side of `output.cuh`.

use bytemuck::{Pod, Zeroable, bytes_of};
use warpmath_runtime::cuda::Parameters;
use warpmath_runtime::{ElementType, Loops, RawViewMut};

use crate::plan::{Counts, Fill, MAX_ATTEMPTS, Mapping, Retries, Table};

/// The files of a kernel: those that all share, and then its own.
macro_rules! files {
    ($($own:literal),*) => {
        $crate::cuda::sampler::files!(
            @all "philox.cuh", "sample.cuh", "rejection.cuh", "output.cuh" $(, $own)*
        )
    };
    (@all $($file:literal),*) => {
        &[VECTOR_MATH $(, warpmath_runtime::cuda::source!($file))*]
    };
}
pub(super) use files;

/// The name of a law's `struct` in the sources, and its contents.
fn law<'a>(mapping: &'a Mapping) -> (&'static str, &'a [u8]) {
    match mapping {
        Mapping::Bits => ("Bits", &[]),
        Mapping::Uniform(law) => ("Uniform", bytes_of(law)),
        Mapping::Normal(law) => ("Normal", bytes_of(law)),
        Mapping::LogNormal(law) => ("LogNormal", bytes_of(law)),
        Mapping::Exponential(law) => ("Exponential", bytes_of(law)),
        Mapping::Gamma(law) => ("Gamma", bytes_of(law)),
        Mapping::Integers(law) => ("IntegerRange", bytes_of(law)),
        Mapping::Bernoulli(law) => ("Table", bytes_of(*law)),
        Mapping::Counts(Counts::Few(law)) => ("Table", bytes_of(&**law)),
        Mapping::Counts(Counts::Many(law)) => ("Hat", bytes_of(law)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sampler {
    law: &'static str,
    value: ElementType,
    words: usize,
    depth: usize,
    index_bits: u32,
}

impl Sampler {
    pub fn new(fill: &Fill) -> Self {
        let value = match (fill.mapping, fill.element) {
            (Mapping::Bits, ElementType::F64) => ElementType::U64,
            (_, element) => element,
        };
        let (depth, index_bits) = (fill.nest.depth(), Parameters::index_bits(fill.nest.count()));
        Self { law: law(&fill.mapping).0, value, words: fill.words_per_value(), depth, index_bits }
    }

    /// Values that loop gain nothing from being made together.
    pub fn has_loops(self) -> bool {
        matches!(self.law, "Gamma" | "Table" | "Hat")
    }

    pub fn name(self, generator: &str) -> String {
        format!("{generator}_{}_{}", self.law.to_lowercase(), self.value)
    }

    pub fn parameters(self) -> Parameters {
        let is_wide = self.words == 2;
        Parameters::new()
            .vector_math()
            .structure("Law", self.law)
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
            ("Table", U8, 2),
            ("Hat", U32, 2),
        ]
        .map(|(law, value, words)| Self {
            law,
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
    retries: Retries,
    nest: Loops<1>,
    /// A table is the largest.
    law: [u8; size_of::<Table>()],
}

impl Output {
    pub fn new(fill: &Fill, out: &RawViewMut) -> Self {
        let (contents, mut room) = (law(&fill.mapping).1, [0; _]);
        room[..contents.len()].copy_from_slice(contents);
        Self {
            values: out.address(),
            count: fill.nest.count(),
            retries: fill.retries,
            nest: fill.nest.loops(),
            law: room,
        }
    }
}
