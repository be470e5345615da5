//! The fused vector kernels on a GPU. Each operation is one launch.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{ElementType, RawView, RawViewMut};

use super::chain::{Chain, ChainLink, REACHED, RESIDUAL, RHO};
use super::{FusedVectorOp, MAX_COEFFICIENTS, MAX_VECTORS, VectorKernel};
use crate::common::cuda::WIDE;
use crate::solver::tuning::{BLOCKS_PER_MULTIPROCESSOR, GPU_MAX_BLOCKS, MAX_ROUND, ROUND_BYTES};

/// The values of `f64` in which a block leaves its sums.
const SUMS: usize = 4;

/// The number of `f64` that hold a counter and the sums of each block.
pub(crate) const fn scratch_len() -> usize {
    (1 + GPU_MAX_BLOCKS) * SUMS
}

/// # Safety
/// The vectors must be acquired, contiguous, and alike in type and length. The chain must have the
/// scalars of the link, and scratch for vectors of this length.
pub(crate) unsafe fn run(
    stream: &Stream,
    &FusedVectorOp { kernel, link }: &FusedVectorOp,
    chain: Option<&Chain>,
    vectors: [&RawView; MAX_VECTORS],
    outputs: &[&RawViewMut],
) -> Result<()> {
    let (inputs, len) = (&vectors[outputs.len()..kernel.vectors()], vectors[0].layout().count());
    let kernel = FusedKernel { kernel, scalar: vectors[0].element() };
    let blocks = len.div_ceil(kernel.round() * kernel.threads()).max(1);
    let most = stream.properties().multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    let blocks = blocks.min(most).min(GPU_MAX_BLOCKS);
    let (of_chain, vectors) =
        (chain.map(|chain| [chain.scalars, chain.scratch]), vectors.map(RawView::address));
    let [scalars, scratch] = of_chain.map_or([0; 2], |arrays| arrays.map(|array| array.address()));
    let arguments = Arguments { link, scalars, scratch, vectors, len, blocks };
    let written: &[&RawViewMut] = match (outputs, of_chain) {
        (_, None) => outputs,
        ([], Some([scalars, scratch])) => &[scalars, scratch],
        ([only], Some([scalars, scratch])) => &[only, scalars, scratch],
        ([first, second], Some([scalars, scratch])) => &[first, second, scalars, scratch],
        _ => unreachable!("no kernel has more than two outputs"),
    };
    // SAFETY: the kernel touches `len` elements of each vector, the scalars of the link, and the
    // scratch of at most `GPU_MAX_BLOCKS` blocks.
    unsafe { stream.launch(&kernel, blocks, &arguments, inputs, written) }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    link: ChainLink,
    scalars: u64,
    scratch: u64,
    vectors: [u64; MAX_VECTORS],
    len: usize,
    blocks: usize,
}

cuda_struct!(Arguments { link, scalars, scratch, vectors, len, blocks });

#[derive(Clone, PartialEq, Eq, Hash)]
struct FusedKernel {
    kernel: VectorKernel,
    scalar: ElementType,
}

impl FusedKernel {
    fn round(&self) -> usize {
        (ROUND_BYTES / (self.kernel.vectors() * self.scalar.size())).clamp(1, MAX_ROUND)
    }
}

impl Kernel for FusedKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, source!("chain.cuh"), source!("kernels.cu")];

    fn name(&self) -> String {
        format!("solver_{:?}_{}", self.kernel, self.scalar.short_name()).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .scalar(self.scalar)
            .layout::<Arguments>("Arguments")
            .enumeration::<VectorKernel>()
            .int("REACHED", REACHED as usize)
            .int("RESIDUAL", RESIDUAL as usize)
            .int("RHO", RHO as usize)
            .int("MAX_VECTORS", MAX_VECTORS)
            .int("MAX_COEFFICIENTS", MAX_COEFFICIENTS)
            .int("OP", self.kernel as usize)
            .int("OUTPUTS", self.kernel.outputs())
            .int("VECTORS", self.kernel.vectors())
            .int("FIRST_READ", self.kernel.first_read())
            .int("COEFFICIENTS", self.kernel.coefficients())
            .flag("HAS_SUMS", self.kernel.has_sums())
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
        // Every kernel compiles the text of all of them.
        crate::common::cuda::SAMPLE_SCALARS.into_iter().try_for_each(|scalar| {
            compile_for_every_architecture(&FusedKernel {
                kernel: VectorKernel::BicgstabUpdateXR,
                scalar,
            })
        })
    }
}
