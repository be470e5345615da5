//! Finds the extremes of the values that are to be narrowed, on a GPU.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, host_vec};

use crate::spmv::cuda::tuning::{EXTREMES_BLOCKS, EXTREMES_ROUND};
use crate::spmv::narrowing::Extremes;

/// Waits for the extremes of `values`. [`Extremes::with`] explains `span`.
///
/// # Safety
/// The stream must have acquired `values`, which are contiguous.
pub(crate) unsafe fn find(
    routine: &str,
    stream: &Stream,
    values: &RawView,
    span: f64,
) -> Result<Extremes> {
    let (backend, kernel) = (Backend::Cuda(stream), ExtremesKernel(values.element()));
    let (count, most) =
        (values.layout().count(), stream.properties().multiprocessors * EXTREMES_BLOCKS);
    let blocks = count.div_ceil(EXTREMES_ROUND * kernel.threads()).clamp(1, most);
    let shape = [blocks * kernel.threads() / WARP, size_of::<Extremes>() / size_of::<f64>()];
    let mut found = RawArray::new(routine, backend, ElementType::F64, &shape, Purpose::Workspace)?;
    let found = &found.view_mut();
    let arguments =
        Arguments { values: values.address(), found: found.address(), count, blocks, span };
    // SAFETY: the caller vouches for `values`, and `found` has a record for each warp.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[values], &[found]) }?;
    let found = host_vec::<f64>(routine, &shape, |host| backend.copy(routine, found.view(), host))?;
    Ok(bytemuck::cast_slice(&found).iter().copied().fold(Extremes::NONE, Extremes::join))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    values: u64,
    found: u64,
    count: usize,
    blocks: usize,
    span: f64,
}

cuda_struct!(Arguments { values, found, count, blocks, span });

#[derive(Clone, PartialEq, Eq, Hash)]
struct ExtremesKernel(ElementType);

impl Kernel for ExtremesKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, source!("extremes.cu")];

    fn name(&self) -> String {
        format!("sparse_extremes_{}", self.0.short_name())
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .layout::<Extremes>("Extremes")
            .scalar(self.0)
            .int("ROUND", EXTREMES_ROUND)
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        crate::common::cuda::SAMPLE_SCALARS
            .map(ExtremesKernel)
            .iter()
            .try_for_each(compile_for_every_architecture)
    }
}
