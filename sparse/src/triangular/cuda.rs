//! A triangular solve on a GPU: one launch for each stage of the schedule, or several for a long one.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{ElementType, RawView, RawViewMut};

use super::factors::Factor;
use super::tuning::{ENTRIES_PER_THREAD, GPU_THREADS, MAX_GPU_LEVELS, TERMS_PER_RUN};
use crate::common::cuda::WIDE;

/// # Safety
/// The stream must have acquired `b` and `x`, which are contiguous and fit the factor. They may be
/// the same.
pub(crate) unsafe fn run(
    stream: &Stream,
    factor: &Factor,
    b: &RawView,
    x: &RawViewMut,
) -> Result<()> {
    let (tables, kernel) = (&factor.tables, SubstitutionKernel(x.element()));
    for stage in &factor.stages {
        let busy = (factor.columns.len / factor.order.len).div_ceil(ENTRIES_PER_THREAD);
        let lanes = if stage.is_wide { busy.next_power_of_two().min(WARP) } else { WARP };
        let blocks =
            if stage.is_wide { (stage.rows.len() * lanes).div_ceil(GPU_THREADS) } else { 1 };
        let arguments = Arguments {
            order: tables.address(factor.order),
            starts: tables.address(factor.starts),
            reciprocals: tables.address(factor.reciprocals),
            scales: if factor.scales.len == 0 { 0 } else { tables.address(factor.scales) },
            columns: tables.address(factor.columns),
            values: tables.address(factor.values),
            b: b.address(),
            x: x.address(),
            lanes: lanes as u32,
            threads: blocks * GPU_THREADS,
            ..Arguments::zeroed()
        };
        for first in stage.levels.clone().step_by(MAX_GPU_LEVELS) {
            let arguments = Arguments {
                level_starts: tables.address(factor.level_starts)
                    + (first * size_of::<u32>()) as u64,
                levels: (stage.levels.end - first).min(MAX_GPU_LEVELS) as u32,
                ..arguments
            };
            // SAFETY: the factor refers only to its own arrays and to its rows.
            unsafe { stream.launch(&kernel, blocks, &arguments, &[&tables.view(), b], &[x]) }?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    level_starts: u64,
    order: u64,
    starts: u64,
    reciprocals: u64,
    scales: u64,
    columns: u64,
    values: u64,
    b: u64,
    x: u64,
    levels: u32,
    lanes: u32,
    threads: usize,
}

cuda_struct!(Arguments {
    level_starts,
    order,
    starts,
    reciprocals,
    scales,
    columns,
    values,
    b,
    x,
    levels,
    lanes,
    threads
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
            .scalar(self.0)
            .int("TERMS_PER_RUN", TERMS_PER_RUN)
    }

    fn threads(&self) -> usize {
        GPU_THREADS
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
