//! A triangular solve on a GPU: one launch, or several for a very long chain of rows.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut};

use super::factors::Factor;
use super::plan::Task;
use super::tuning::{ENTRIES_PER_THREAD, LEVELS_IN_FLIGHT, MAX_WARPS, TERMS_PER_RUN};
use crate::common::cuda::WIDE;
use crate::device_csr::raw::zeroed;

/// # Safety
/// The stream must have acquired `b` and `x`, which are contiguous and fit the factor. They may be
/// the same.
pub(crate) unsafe fn run(
    routine: &str,
    stream: &Stream,
    factor: &Factor,
    b: &RawView,
    x: &RawViewMut,
) -> Result<()> {
    let (tables, kernel) = (&factor.tables, SubstitutionKernel(x.element()));
    // The published unknowns, and then the tickets of each launch.
    let bytes = factor.order.len * x.element().size();
    let words = bytes / size_of::<u32>() + factor.launches.len();
    let mut scratch = zeroed(routine, Backend::Cuda(stream), ElementType::U32, words)?;
    let scratch = &scratch.view_mut();
    let warps =
        (LEVELS_IN_FLIGHT * factor.width).min(MAX_WARPS * stream.properties().multiprocessors);
    for (number, tasks) in factor.launches.iter().enumerate() {
        let arguments = Arguments {
            tasks: tables.address(factor.tasks) + (tasks.start * size_of::<Task>()) as u64,
            order: tables.address(factor.order),
            lens: tables.address(factor.lens),
            reciprocals: tables.address(factor.reciprocals),
            scales: if factor.scales.len == 0 { 0 } else { tables.address(factor.scales) },
            columns: tables.address(factor.columns),
            values: tables.address(factor.values),
            b: b.address(),
            x: x.address(),
            published: scratch.address(),
            tickets: scratch.address() + (bytes + number * size_of::<u32>()) as u64,
            count: tasks.len(),
        };
        let blocks = (warps.min(tasks.len()) * WARP).div_ceil(kernel.threads());
        // SAFETY: the factor refers only to its own arrays and to its rows.
        unsafe { stream.launch(&kernel, blocks, &arguments, &[&tables.view(), b], &[x, scratch]) }?;
    }
    Ok(())
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    tasks: u64,
    order: u64,
    lens: u64,
    reciprocals: u64,
    scales: u64,
    columns: u64,
    values: u64,
    b: u64,
    x: u64,
    published: u64,
    tickets: u64,
    count: usize,
}

cuda_struct!(Arguments {
    tasks,
    order,
    lens,
    reciprocals,
    scales,
    columns,
    values,
    b,
    x,
    published,
    tickets,
    count
});

#[derive(Clone, PartialEq, Eq, Hash)]
struct SubstitutionKernel(ElementType);

impl Kernel for SubstitutionKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, source!("substitution.cu")];

    fn name(&self) -> String {
        format!("sparse_triangular_{}", self.0.short_name())
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .layout::<Task>("Task")
            .scalar(self.0)
            .element(
                "Word",
                if self.0.real().size() == 4 { ElementType::U32 } else { ElementType::U64 },
            )
            .int("ROUND", ENTRIES_PER_THREAD)
            .int("TERMS_PER_RUN", TERMS_PER_RUN)
    }

    fn threads(&self) -> usize {
        4 * WARP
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
            .map(SubstitutionKernel)
            .iter()
            .try_for_each(compile_for_every_architecture)
    }
}
