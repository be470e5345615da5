//! A sweep is one launch.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, WARP, source};
use warpmath_runtime::{ElementType, RawView, RawViewMut};

use super::{SCALAR, scalar_parameters, short_name};
use crate::sweep::{Chain, Kind, Link, MAX_VECTORS, Sweep};

/// The values of `f64` in which a block leaves its sums.
const SUMS: usize = 4;
const MAX_BLOCKS: usize = 2047;
pub(crate) const SCRATCH: usize = (1 + MAX_BLOCKS) * SUMS;
const BLOCKS_PER_MULTIPROCESSOR: usize = 4;
/// What each thread must have in flight to keep the memory busy.
const ROUND_BYTES: usize = 128;

/// # Safety
/// As [`Sweep::run`].
pub(crate) unsafe fn run(
    stream: &Stream,
    &Sweep { kind, link }: &Sweep,
    chain: Option<&Chain>,
    vectors: [&RawView; MAX_VECTORS],
    outputs: &[&RawViewMut],
) -> Result<()> {
    let (kernel, len) =
        (Sweeper { kind, scalar: vectors[0].element() }, vectors[0].layout().count());
    let blocks = len.div_ceil(kernel.round() * kernel.threads()).max(1);
    let most = stream.properties().multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    let blocks = blocks.min(most).min(MAX_BLOCKS);
    let scalars = chain.map(|chain| [chain.slots, chain.scratch]);
    let [slots, scratch] = scalars.map_or([0; 2], |arrays| arrays.map(|array| array.address()));
    let arguments =
        Arguments { link, slots, scratch, vectors: vectors.map(RawView::address), len, blocks };
    let written = Vec::from_iter(outputs.iter().copied().chain(scalars.into_iter().flatten()));
    // SAFETY: passed on to the caller.
    unsafe {
        stream.launch(
            &kernel,
            blocks,
            &arguments,
            &vectors[outputs.len()..kind.vectors()],
            &written,
        )
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    link: Link,
    slots: u64,
    scratch: u64,
    vectors: [u64; MAX_VECTORS],
    len: usize,
    blocks: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Sweeper {
    kind: Kind,
    scalar: ElementType,
}

impl Sweeper {
    fn round(&self) -> usize {
        (ROUND_BYTES / (self.kind.vectors() * self.scalar.size())).clamp(1, 8)
    }
}

impl Kernel for Sweeper {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, source!("chain.cuh"), source!("sweeps.cu")];

    fn name(&self) -> String {
        format!("sweep_{:?}_{}", self.kind, short_name(self.scalar)).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        scalar_parameters(self.scalar)
            .int("KIND", self.kind as usize)
            .int("OUTPUTS", self.kind.outputs())
            .int("VECTORS", self.kind.vectors())
            .int("FIRST_READ", self.kind.first_read())
            .int("COEFFICIENTS", self.kind.coefficients())
            .flag("HAS_SUMS", self.kind.has_sums())
            .int("ROUND", self.round())
    }

    fn min_blocks(&self) -> usize {
        BLOCKS_PER_MULTIPROCESSOR
    }

    fn shared_bytes(&self) -> usize {
        (self.threads() / WARP + 1) * SUMS * size_of::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        // Every kind compiles the text of all of them.
        crate::cuda::SAMPLE_SCALARS.into_iter().try_for_each(|scalar| {
            compile_for_every_architecture(&Sweeper { kind: Kind::Stabilize, scalar })
        })
    }
}
