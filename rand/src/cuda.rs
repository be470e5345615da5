//! Launches fills on a GPU.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_device::backend::cuda::{Kernel, Parameters, Source, Stream};
use warpmath_device::backend::{ElementType, Loops, RawViewMut};

use crate::plan::{Fill, Interval, Mapping};

/// The size of the four words that one counter gives.
const GROUP_BYTES: usize = 16;
/// Enough groups to spread the cost of the round keys.
const PER_THREAD: usize = 4;

pub(crate) fn fill(stream: &Stream, fill: &Fill, out: &mut RawViewMut) -> Result<()> {
    let count = fill.nest.count();
    let kernel = PhiloxFill {
        value: out.element(),
        skew: (fill.position % 4) as usize,
        vectors: fill.nest.advances_by(0, 1) && out.address().is_multiple_of(GROUP_BYTES as u64),
        depth: fill.nest.depth(),
        index_bits: Parameters::index_bits(count),
    };
    let group = fill.position / 4;
    let arguments = Arguments {
        out: out.address(),
        count,
        seed: fill.seed,
        stream: fill.stream,
        first_group: [group as u64, (group >> 64) as u64],
        interval: match fill.mapping {
            Mapping::Bits => Interval::default(),
            Mapping::Uniform(interval) => interval,
        },
        nest: fill.nest.loops(),
    };
    let blocks =
        (count * out.element().size()).div_ceil(kernel.threads() * PER_THREAD * GROUP_BYTES);
    // SAFETY: the nest was made from `out`.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[], &[out]) }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct PhiloxFill {
    /// Integers are bits, and floats are uniform.
    value: ElementType,
    skew: usize,
    vectors: bool,
    depth: usize,
    index_bits: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    out: u64,
    count: usize,
    seed: u64,
    stream: u64,
    first_group: [u64; 2],
    interval: Interval,
    nest: Loops<1>,
}

impl Kernel for PhiloxFill {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        Source::new("philox.cuh", include_str!("cuda/philox.cuh")),
        Source::new("sample.cuh", include_str!("cuda/sample.cuh")),
        Source::new("fill.cu", include_str!("cuda/fill.cu")),
    ];

    fn name(&self) -> String {
        format!("philox_fill_{}", self.value)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .element("Value", self.value)
            .int("SKEW", self.skew)
            .flag("VECTORS", self.vectors)
            .int("PER_THREAD", PER_THREAD)
            .int("DEPTH", self.depth)
            .index(self.index_bits)
    }
}

#[cfg(test)]
mod tests {
    use warpmath_device::backend::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for value in [ElementType::U32, ElementType::U64, ElementType::F32, ElementType::F64] {
            for (skew, vectors, depth, index_bits) in [(0, true, 1, 32), (3, false, 2, 64)] {
                compile_for_every_architecture(&PhiloxFill {
                    value,
                    skew,
                    vectors,
                    depth,
                    index_bits,
                })?;
            }
        }
        Ok(())
    }
}
