//! A triangular solve is a launch for each stage.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, WARP, source};
use warpmath_runtime::{ElementType, RawView, RawViewMut};

use super::{SCALAR, scalar_parameters, short_name};
use crate::triangular::factors::{Factor, RUN};

/// So also the most rows of a narrow level.
pub(crate) const THREADS: usize = 512;
/// A thread's loads for so many entries are in flight together.
const ENTRIES_PER_THREAD: usize = 4;

/// # Safety
/// The stream must have admitted `b` and `x`, which are contiguous and fit the factor. They may be
/// the same.
pub(crate) unsafe fn run(
    stream: &Stream,
    factor: &Factor,
    b: &RawView,
    x: &RawViewMut,
) -> Result<()> {
    let (tables, kernel) = (&factor.tables, Substitute(x.element()));
    for stage in &factor.stages {
        let busy = (factor.columns.len / factor.order.len).div_ceil(ENTRIES_PER_THREAD);
        let lanes = if stage.is_wide { busy.next_power_of_two().min(WARP) } else { WARP };
        let blocks = if stage.is_wide { (stage.rows.len() * lanes).div_ceil(THREADS) } else { 1 };
        let arguments = Arguments {
            level_starts: tables.address(factor.level_starts)
                + (stage.levels.start * size_of::<u32>()) as u64,
            order: tables.address(factor.order),
            starts: tables.address(factor.starts),
            reciprocals: tables.address(factor.reciprocals),
            scales: if factor.scales.len == 0 { 0 } else { tables.address(factor.scales) },
            columns: tables.address(factor.columns),
            values: tables.address(factor.values),
            b: b.address(),
            x: x.address(),
            levels: stage.levels.len() as u32,
            lanes: lanes as u32,
            threads: blocks * THREADS,
        };
        // SAFETY: the factor refers only to its own arrays and to its rows.
        unsafe { stream.launch(&kernel, blocks, &arguments, &[&tables.view(), b], &[x]) }?;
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

#[derive(Clone, PartialEq, Eq, Hash)]
struct Substitute(ElementType);

impl Kernel for Substitute {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, source!("triangular.cu")];

    fn name(&self) -> String {
        format!("sparse_triangular_{}", short_name(self.0))
    }

    fn parameters(&self) -> Parameters {
        scalar_parameters(self.0).int("RUN", RUN)
    }

    fn threads(&self) -> usize {
        THREADS
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        crate::cuda::SAMPLE_SCALARS
            .map(Substitute)
            .iter()
            .try_for_each(compile_for_every_architecture)
    }
}
