//! Launches the kernel of Sobol points, `sobol.cu`.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::RawView;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, VECTOR_MATH, cuda_struct};

use super::Arguments;
use super::samplers::{Output, Sampler, files};
use super::tuning::SOBOL_ROWS_PER_THREAD;
use crate::plan::Fill;
use crate::plan::sobol::{FIRST_KEY, FIRST_STEP, RowLayout};

/// # Safety
/// `table` must be the table for the dimensions of `rows`, on the GPU of `stream`, and the fill
/// must end within the 2^32 points.
pub(crate) unsafe fn fill_points(
    stream: &Stream,
    table: &RawView,
    rows: RowLayout,
    scrambles: bool,
    fill: &Fill,
) -> Result<()> {
    let (count, kernel) =
        (fill.nest().count(), SobolKernel { sampler: Sampler::new(fill), scrambles });
    let stride = (count / rows.width / SOBOL_ROWS_PER_THREAD).next_power_of_two();
    let engine = Engine { table: table.address(), rows, stride_bits: stride.ilog2().into() };
    let blocks = count.min(stride * rows.width).div_ceil(kernel.threads());
    let arguments = Arguments { output: Output::new(fill), engine };
    // SAFETY: the nest was made from the output, and the caller's table has every step of these
    // rows.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[table], &[fill.out()]) }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SobolKernel {
    pub sampler: Sampler,
    pub scrambles: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Engine {
    table: u64,
    rows: RowLayout,
    /// A thread takes every 2^`stride_bits`-th row.
    stride_bits: u64,
}
cuda_struct!(Engine { table, rows, stride_bits });

impl Kernel for SobolKernel {
    type Arguments = Arguments<Engine>;
    const SOURCES: &[Source] = files!("sobol.cu");
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        self.sampler.name("sobol")
    }

    fn parameters(&self) -> Parameters {
        self.sampler
            .parameters()
            .layout::<Self::Arguments>("Arguments")
            .flag("SCRAMBLES", self.scrambles)
            .int("FIRST_STEP", FIRST_STEP)
            .int("FIRST_KEY", FIRST_KEY)
    }
}
