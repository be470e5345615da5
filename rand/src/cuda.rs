//! Launches fills on a GPU.

mod generators;
mod samplers;
mod sobol;
mod tuning;

use std::hash::Hash;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{CudaLayout, Kernel, Parameters, Source, Stream, cuda_struct};

use crate::plan::Fill;
use samplers::{Output, Sampler};
pub(crate) use sobol::fill_points;
use tuning::{
    LOOP_FREE_PHILOX_MIN_BLOCKS, LOOP_FREE_WORDS_TOGETHER, MIN_LOOP_FREE_GROUPS_PER_THREAD,
};

/// A generator as the GPU kernel sees it. Its header defines `Engine`, and the `Cursor` that
/// `fill.cu` reads.
pub(crate) trait WordSource: Copy + Eq + Hash + Send + Sync + 'static {
    /// The generator's part of the kernel's arguments.
    type Engine: Pod + CudaLayout;
    const NAME: &str;
    /// All files of the kernel.
    const FILES: &[Source];
    /// The number of consecutive words that a thread makes at a time: a group.
    const GROUP_WORDS: usize;
    /// The number of groups for each thread.
    const PER_THREAD: usize;
    /// True if a thread's groups are consecutive, and not interleaved with those of its block's other threads.
    const CONSECUTIVE: bool = false;

    fn engine(&self) -> Self::Engine;

    /// The place of the fill's first word in its counter's block.
    fn offset_in_block(&self) -> usize {
        0
    }

    /// True if the lowest word of the counter may wrap within so many `words`.
    fn carries(&self, _words: usize) -> bool {
        true
    }

    /// Adds the constants that the generator's header needs, for blocks of so many threads.
    fn declare(parameters: Parameters, _threads: usize) -> Parameters {
        parameters
    }
}

pub(crate) fn fill<S: WordSource>(stream: &Stream, source: &S, fill: &Fill) -> Result<()> {
    let out = fill.out();
    let per_group = S::GROUP_WORDS / fill.words_per_value();
    let kernel = FillKernel::<S> {
        sampler: Sampler::new(fill),
        offset_in_block: source.offset_in_block(),
        carries: source.carries(fill.nest().count() * fill.words_per_value()),
        vectors: fill.nest().advances_by(0, 1)
            && out.address().is_multiple_of((per_group * fill.element().size()) as u64),
        source: PhantomData,
    };
    let arguments = Arguments { output: Output::new(fill), engine: source.engine() };
    let blocks = fill.nest().count().div_ceil(kernel.threads() * kernel.per_thread() * per_group);
    // SAFETY: the kernel writes only the places of the nest, which was made from `out`.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[], &[out]) }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct FillKernel<S> {
    sampler: Sampler,
    offset_in_block: usize,
    carries: bool,
    /// True if the output is contiguous, and aligned for one store of a whole group.
    vectors: bool,
    source: PhantomData<S>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Arguments<E> {
    output: Output,
    engine: E,
}
cuda_struct!([E: CudaLayout] Arguments<E> { output, engine });

impl<S: WordSource> FillKernel<S> {
    fn per_thread(&self) -> usize {
        if self.sampler.has_loops() {
            S::PER_THREAD
        } else {
            S::PER_THREAD.max(MIN_LOOP_FREE_GROUPS_PER_THREAD)
        }
    }
}

impl<S: WordSource> Kernel for FillKernel<S> {
    type Arguments = Arguments<S::Engine>;
    const SOURCES: &[Source] = S::FILES;
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        self.sampler.name(S::NAME)
    }

    fn min_blocks(&self) -> usize {
        if S::GROUP_WORDS == 4 && !self.sampler.has_loops() {
            LOOP_FREE_PHILOX_MIN_BLOCKS
        } else {
            1
        }
    }

    /// Threads with consecutive groups start from the engine of their block.
    fn shared_bytes(&self) -> usize {
        if S::CONSECUTIVE { size_of::<S::Engine>() } else { 0 }
    }

    fn parameters(&self) -> Parameters {
        S::declare(self.sampler.parameters(), self.threads())
            .layout::<Self::Arguments>("Arguments")
            .int("OFFSET_IN_BLOCK", self.offset_in_block)
            .flag("CONSECUTIVE", S::CONSECUTIVE)
            .flag("CARRIES", self.carries)
            .flag("VECTORS", self.vectors)
            .int("GROUP_WORDS", S::GROUP_WORDS)
            .int("PER_THREAD", self.per_thread())
            .int(
                "TOGETHER",
                if self.sampler.has_loops() {
                    1
                } else {
                    LOOP_FREE_WORDS_TOGETHER / S::GROUP_WORDS
                },
            )
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;
    use crate::plan::mrg32k3a::MrgWords;
    use crate::plan::pcg64::Pcg64State;
    use crate::plan::philox::{Philox4x32State, Philox4x64State};
    use crate::plan::xorwow::XorwowState;

    fn compile<S: WordSource>(sampler: Sampler, offset_in_block: usize) -> Result<()> {
        compile_for_every_architecture(&FillKernel::<S> {
            sampler,
            offset_in_block,
            carries: offset_in_block > 0,
            vectors: offset_in_block == 0,
            source: PhantomData,
        })
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        let samplers = Sampler::examples();
        samplers.into_iter().try_for_each(|sampler| compile::<Philox4x32State>(sampler, 0))?;
        compile::<Philox4x64State>(samplers[1], 5)?;
        compile::<Pcg64State>(samplers[1], 1)?;
        compile::<XorwowState>(samplers[1], 0)?;
        compile::<MrgWords<false>>(samplers[1], 0)?;
        compile::<MrgWords<true>>(samplers[0], 0)?;
        compile_for_every_architecture(&sobol::SobolKernel {
            sampler: samplers[1],
            scrambles: true,
        })
    }
}
