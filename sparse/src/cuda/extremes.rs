//! Finds the extremes of the values that are to be narrowed.

use warpmath_device::Result;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, WARP, source};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, host_vec};

use super::{SCALAR, scalar_parameters, short_name};
use crate::narrowing::Extremes;

const BLOCKS_PER_MULTIPROCESSOR: usize = 4;
/// The values whose loads a thread has in flight together.
const ROUND: usize = 8;

/// Waits for the result. See [`Extremes::with`] for `span`.
///
/// # Safety
/// The stream must have admitted `values`, which are contiguous.
pub(crate) unsafe fn find(
    routine: &str,
    stream: &Stream,
    values: &RawView,
    span: f64,
) -> Result<Extremes> {
    let (backend, kernel) = (Backend::Cuda(stream), Finder(values.element()));
    let (count, most) =
        (values.layout().count(), stream.properties().multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    let blocks = count.div_ceil(ROUND * kernel.threads()).clamp(1, most);
    let shape = [blocks * kernel.threads() / WARP, size_of::<Extremes>() / size_of::<f64>()];
    let mut found = RawArray::new(routine, backend, ElementType::F64, &shape, Purpose::Workspace)?;
    let found = &found.view_mut();
    let arguments =
        [values.address(), found.address(), count as u64, blocks as u64, span.to_bits()];
    // SAFETY: the caller vouches for `values`, and `found` has a record for each warp.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[values], &[found]) }?;
    let found = host_vec::<f64>(routine, &shape, |host| backend.copy(routine, found, host))?;
    Ok(bytemuck::cast_slice(&found).iter().copied().fold(Extremes::NONE, Extremes::join))
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Finder(ElementType);

impl Kernel for Finder {
    type Arguments = [u64; 5];
    const SOURCES: &[Source] = &[SCALAR, source!("extremes.cu")];

    fn name(&self) -> String {
        format!("sparse_extremes_{}", short_name(self.0))
    }

    fn parameters(&self) -> Parameters {
        scalar_parameters(self.0).int("ROUND", ROUND)
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        crate::cuda::SAMPLE_SCALARS.map(Finder).iter().try_for_each(compile_for_every_architecture)
    }
}
