//! Launches Sobol points.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, VECTOR_MATH};
use warpmath_runtime::{RawView, RawViewMut};

use super::sampler::{Output, Sampler, files};
use super::{Arguments, THREADS};
use crate::plan::Fill;
use crate::plan::sobol::{FIRST_KEY, FIRST_STEP, Start};

/// Enough rows for each thread to spread the cost of finding its first.
const PER_THREAD: usize = 64;

pub(crate) fn fill_points(
    stream: &Stream,
    table: &RawView,
    start: Start,
    scrambles: bool,
    fill: &Fill,
    out: &mut RawViewMut,
) -> Result<()> {
    let count = fill.nest.count();
    let stride = (count / start.width / PER_THREAD).next_power_of_two();
    let engine = Engine { table: table.address(), start, stride_bits: stride.ilog2().into() };
    let blocks = count.min(stride * start.width).div_ceil(THREADS);
    let (kernel, output) =
        (Columns { sampler: Sampler::new(fill), scrambles }, Output::new(fill, out));
    // SAFETY: the nest was made from `out`, and the table for this width.
    unsafe { stream.launch(&kernel, blocks, &Arguments { output, engine }, &[table], &[out]) }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Columns {
    pub sampler: Sampler,
    pub scrambles: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Engine {
    table: u64,
    start: Start,
    stride_bits: u64,
}

impl Kernel for Columns {
    type Arguments = Arguments<Engine>;
    const SOURCES: &[Source] = files!("sobol.cu");
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        self.sampler.name("sobol")
    }

    fn parameters(&self) -> Parameters {
        self.sampler
            .parameters()
            .flag("SCRAMBLES", self.scrambles)
            .int("FIRST_STEP", FIRST_STEP)
            .int("FIRST_KEY", FIRST_KEY)
    }
}
