//! Launches fills on a GPU.

mod sampler;
mod sobol;
mod sources;

use std::hash::Hash;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::RawViewMut;
use warpmath_runtime::cuda::{self, Kernel, Parameters, Stream};

use crate::plan::Fill;
use sampler::{Output, Sampler};
pub(crate) use sobol::fill_points;

const THREADS: usize = 256;

/// The words of a fill. Its header defines `Engine`, and the `Cursor` that `fill.cu` reads.
pub(crate) trait Source: Copy + Eq + Hash + Send + Sync + 'static {
    /// The arguments that are its own.
    type Engine: Pod;
    const NAME: &str;
    /// All files of the kernel.
    const FILES: &[cuda::Source];
    /// The consecutive words that a thread makes at a time.
    const GROUP_WORDS: usize;
    /// Enough groups for each thread to spread the cost of its start.
    const PER_THREAD: usize;

    fn engine(&self) -> Self::Engine;

    /// The first word's place in its block.
    fn skew(&self) -> usize {
        0
    }

    /// Whether the lowest word of the counter may wrap within so many `words`.
    fn carries(&self, _words: usize) -> bool {
        true
    }

    fn declare(parameters: Parameters) -> Parameters {
        parameters
    }
}

pub(crate) fn fill<S: Source>(
    stream: &Stream,
    source: &S,
    fill: &Fill,
    out: &mut RawViewMut,
) -> Result<()> {
    let per_group = S::GROUP_WORDS / fill.words_per_value();
    let kernel = Groups::<S> {
        sampler: Sampler::new(fill),
        skew: source.skew(),
        carries: source.carries(fill.nest.count() * fill.words_per_value()),
        vectors: fill.nest.advances_by(0, 1)
            && out.address().is_multiple_of((per_group * fill.element.size()) as u64),
        source: PhantomData,
    };
    let arguments = Arguments { output: Output::new(fill, out), engine: source.engine() };
    let blocks = fill.nest.count().div_ceil(THREADS * kernel.per_thread() * per_group);
    // SAFETY: the nest was made from `out`.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[], &[out]) }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Groups<S> {
    sampler: Sampler,
    skew: usize,
    carries: bool,
    vectors: bool,
    source: PhantomData<S>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Arguments<E> {
    output: Output,
    engine: E,
}

impl<S: Source> Groups<S> {
    /// Without loops, a thread's start is dear beside a group.
    fn per_thread(&self) -> usize {
        if self.sampler.has_loops() { S::PER_THREAD } else { S::PER_THREAD.max(16) }
    }
}

impl<S: Source> Kernel for Groups<S> {
    type Arguments = Arguments<S::Engine>;
    const SOURCES: &[cuda::Source] = S::FILES;
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        self.sampler.name(S::NAME)
    }

    /// Left alone, the compiler takes more registers than it gains from.
    fn min_blocks(&self) -> usize {
        if S::GROUP_WORDS == 4 && !self.sampler.has_loops() { 3 } else { 1 }
    }

    fn parameters(&self) -> Parameters {
        S::declare(self.sampler.parameters())
            .int("SKEW", self.skew)
            .flag("CARRIES", self.carries)
            .flag("VECTORS", self.vectors)
            .int("GROUP_WORDS", S::GROUP_WORDS)
            .int("PER_THREAD", self.per_thread())
            .int("TOGETHER", if self.sampler.has_loops() { 1 } else { 16 / S::GROUP_WORDS })
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;
    use crate::plan::mrg32k3a::Outputs;
    use crate::plan::philox::{Narrow, Wide};

    fn compile<S: Source>(sampler: Sampler, skew: usize) -> Result<()> {
        compile_for_every_architecture(&Groups::<S> {
            sampler,
            skew,
            carries: skew > 0,
            vectors: skew == 0,
            source: PhantomData,
        })
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        let samplers = Sampler::examples();
        samplers.into_iter().try_for_each(|sampler| compile::<Narrow>(sampler, 0))?;
        compile::<Wide>(samplers[1], 5)?;
        compile::<Outputs<false>>(samplers[1], 0)?;
        compile::<Outputs<true>>(samplers[0], 0)?;
        compile_for_every_architecture(&sobol::Columns { sampler: samplers[1], scrambles: true })
    }
}
