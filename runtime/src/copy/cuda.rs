//! Strided copies between memory that one GPU can address.

use bytemuck::{Pod, Zeroable};

use super::plan::CopyPlan;
use super::tuning::{GPU_ELEMENTS_PER_THREAD, GPU_TILE_SIDE};
use crate::cuda::{
    Kernel, Parameters, Source, Stream, VECTOR_BYTES, cuda_struct, is_recording, source,
};
use crate::{Loop, Loops, RawArray, RawView, RawViewMut, Result};

/// Copies between two views of one shape. In a recording that is always a kernel.
pub(super) fn copy(stream: &Stream, from: &RawView, to: &mut RawViewMut) -> Result<()> {
    let size = from.element().size();
    match CopyPlan::new(from.layout(), to.layout()) {
        CopyPlan::Runs(nest)
            if nest.advances_by(0, 1) && nest.advances_by(1, 1) && !is_recording() =>
        {
            stream.copy_contiguous(from, to)
        }
        CopyPlan::Runs(nest) => {
            let count = nest.count();
            let kernel =
                CopyRuns { size, depth: nest.depth(), index_bits: Parameters::index_bits(count) };
            let arguments =
                RunsArguments { to: to.address(), from: from.address(), count, nest: nest.loops() };
            let blocks = count.div_ceil(kernel.threads() * GPU_ELEMENTS_PER_THREAD);
            // SAFETY: the nest was made from the two views.
            unsafe { stream.launch(&kernel, blocks, &arguments, &[from], &[to]) }
        }
        CopyPlan::Tiles(planes) => {
            let kernel = CopyTiles { size, depth: planes.stack.depth() };
            let arguments = TilesArguments {
                to: to.address(),
                from: from.address(),
                along_to: planes.along_to,
                along_from: planes.along_from,
                stack: planes.stack.loops(),
            };
            // SAFETY: the planes were made from the two views.
            unsafe {
                stream.launch(&kernel, planes.tiles(GPU_TILE_SIDE)[2], &arguments, &[from], &[to])
            }
        }
    }
}

/// Zeroes an array that is not empty.
pub(crate) fn zero(stream: &Stream, array: &mut RawArray) -> Result<()> {
    let to = &mut array.view_mut();
    if !is_recording() {
        return stream.zero(to);
    }
    let bytes = to.layout().count() * to.element().size();
    let blocks = bytes.div_ceil(Zero.threads() * VECTOR_BYTES);
    // SAFETY: the kernel writes these bytes of the array, whose start is aligned for vectors.
    unsafe { stream.launch(&Zero, blocks, &ZeroArguments { to: to.address(), bytes }, &[], &[to]) }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Zero;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ZeroArguments {
    to: u64,
    bytes: usize,
}

cuda_struct!(ZeroArguments { to, bytes });

impl Kernel for Zero {
    type Arguments = ZeroArguments;
    const SOURCES: &[Source] = &[source!("zero.cu")];

    fn name(&self) -> String {
        "zero".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().layout::<ZeroArguments>("Arguments")
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CopyRuns {
    size: usize,
    depth: usize,
    index_bits: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RunsArguments {
    to: u64,
    from: u64,
    count: usize,
    nest: Loops<2>,
}

cuda_struct!(RunsArguments { to, from, count, nest });

impl Kernel for CopyRuns {
    type Arguments = RunsArguments;
    const SOURCES: &[Source] = &[source!("runs.cu")];

    fn name(&self) -> String {
        format!("copy_{}_bytes", self.size)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .int("SIZE", self.size)
            .int("DEPTH", self.depth)
            .int("PER_THREAD", GPU_ELEMENTS_PER_THREAD)
            .index(self.index_bits)
            .layout::<RunsArguments>("Arguments")
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CopyTiles {
    size: usize,
    depth: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TilesArguments {
    to: u64,
    from: u64,
    along_to: Loop<2>,
    along_from: Loop<2>,
    stack: Loops<2>,
}

cuda_struct!(TilesArguments { to, from, along_to, along_from, stack });

impl Kernel for CopyTiles {
    type Arguments = TilesArguments;
    const SOURCES: &[Source] = &[source!("tiles.cu")];

    fn name(&self) -> String {
        format!("transpose_{}_bytes", self.size)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .int("SIZE", self.size)
            .int("DEPTH", self.depth)
            .int("SIDE", GPU_TILE_SIDE)
            .layout::<TilesArguments>("Arguments")
    }

    fn shared_bytes(&self) -> usize {
        GPU_TILE_SIDE * (GPU_TILE_SIDE + 1) * self.size
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::compile_for_every_architecture;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for (size, depth, index_bits) in [(1, 1, 32), (8, 3, 64), (16, 8, 32)] {
            compile_for_every_architecture(&CopyRuns { size, depth, index_bits })?;
            compile_for_every_architecture(&CopyTiles { size, depth })?;
        }
        compile_for_every_architecture(&Zero)
    }
}
