//! Launches a gather or a scatter on a GPU.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, cuda_struct, source};

use crate::spmv::gather_scatter::{Direction, GatherScatter, NARROWING};

/// # Safety
/// The stream must have acquired the arrays, and each index must be within its array.
pub(crate) unsafe fn run(stream: &Stream, job: GatherScatter) -> Result<()> {
    let GatherScatter { direction, indices, width, from, to, scale } = job;
    let kernel = GatherScatterKernel {
        direction,
        index: indices.element(),
        from: from.element(),
        to: to.element(),
    };
    let count = indices.layout().count() * width;
    let arguments = Arguments {
        indices: indices.address(),
        from: from.address(),
        to: to.address(),
        count,
        width,
        scale,
    };
    let blocks = count.div_ceil(kernel.threads());
    // SAFETY: the kernel reads `count` values through indices that the caller vouches for.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[indices, from], &[to]) }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    indices: u64,
    from: u64,
    to: u64,
    count: usize,
    width: usize,
    scale: f64,
}

cuda_struct!(Arguments { indices, from, to, count, width, scale });

#[derive(Clone, PartialEq, Eq, Hash)]
struct GatherScatterKernel {
    direction: Direction,
    index: ElementType,
    from: ElementType,
    to: ElementType,
}

impl Kernel for GatherScatterKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[NARROWING, source!("gather_scatter.cu")];

    fn name(&self) -> String {
        format!("sparse_{:?}_{}", self.direction, self.from.short_name()).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .element("From", self.from)
            .element("To", self.to)
            .element("IndexType", self.index)
            .flag("GATHERS", self.direction == Direction::Gather)
    }
}

#[cfg(test)]
mod tests {
    use ElementType::{ComplexF16, ComplexF32, ComplexF64, F16, F32, F64, U64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        [
            (F64, F32),
            (F32, F16),
            (ComplexF32, ComplexF16),
            (ComplexF64, ComplexF16),
            (ComplexF64, ComplexF64),
        ]
        .into_iter()
        .try_for_each(|(from, to)| {
            compile_for_every_architecture(&GatherScatterKernel {
                direction: Direction::Scatter,
                index: U64,
                from,
                to,
            })
        })
    }
}
