//! Launches the GPU's transforms.

use bytemuck::{Pod, Zeroable};
use warpmath_device::backend::cuda::{Kernel, Parameters, Source, Stream};
use warpmath_device::backend::{
    Backend, ElementType, Loop, Loops, Purpose, RawArray, RawView, RawViewMut,
};
use warpmath_device::{AsView, Complex64, Result};

use crate::plan::cuda::Recipe;
use crate::plan::{Direction, Job};

pub(crate) struct Engine {
    recipe: Recipe,
    twiddles: RawArray,
}

impl Engine {
    /// Compiles the kernel for jobs like `typical`.
    pub fn new(stream: &Stream, typical: &Job) -> Result<Self> {
        let recipe = Recipe::new(typical.line.len);
        stream.prepare(&Stockham::new(recipe, typical))?;
        let table = recipe.twiddles();
        let twiddles = RawArray::copy_of(
            "fft",
            Backend::Cuda(stream),
            RawView::of(&table.as_view()),
            Purpose::Output,
        )?;
        Ok(Self { recipe, twiddles })
    }

    /// Works in place if there is no `from`.
    pub fn run(
        &self,
        stream: &Stream,
        job: &Job,
        from: Option<&RawView>,
        to: &mut RawViewMut,
    ) -> Result<()> {
        let twiddles = self.twiddles.view();
        let arguments = Arguments {
            to: to.address(),
            from: from.unwrap_or(to).address(),
            twiddles: twiddles.address(),
            scale: job.scale,
            inverse: u64::from(job.direction == Direction::Inverse),
            lines: job.batch.count(),
            line: job.line,
            batch: job.batch.loops(),
        };
        let blocks = arguments.lines.div_ceil(self.recipe.lines_per_block());
        let inputs = [&twiddles, from.unwrap_or(&twiddles)];
        // SAFETY: the job was made from these views, and the table from the kernel's recipe.
        unsafe {
            stream.launch(&Stockham::new(self.recipe, job), blocks, &arguments, &inputs, &[to])
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Stockham {
    recipe: Recipe,
    unit_strides: bool,
    depth: usize,
    index_bits: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    to: u64,
    from: u64,
    twiddles: u64,
    scale: f64,
    inverse: u64,
    lines: usize,
    line: Loop<2>,
    batch: Loops<2>,
}

impl Stockham {
    fn new(recipe: Recipe, job: &Job) -> Self {
        Self {
            recipe,
            unit_strides: job.line.strides == [1, 1],
            depth: job.batch.depth(),
            index_bits: Parameters::index_bits(job.batch.count()),
        }
    }
}

impl Kernel for Stockham {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        Source::new("butterfly.cuh", include_str!("cuda/butterfly.cuh")),
        Source::new("stockham.cu", include_str!("cuda/stockham.cu")),
    ];

    fn name(&self) -> String {
        format!("fft_c2c_f64_{}", self.recipe.len)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .element("Real", ElementType::F64)
            .int("LEN", self.recipe.len)
            .int("PER_THREAD", self.recipe.per_thread)
            .ints("RADICES", &self.recipe.radices())
            .flag("UNIT_STRIDES", self.unit_strides)
            .int("DEPTH", self.depth)
            .index(self.index_bits)
    }

    fn threads(&self) -> usize {
        self.recipe.threads()
    }

    /// Half a multiprocessor's registers go to values, and half to the work on them.
    fn min_blocks(&self) -> usize {
        (65536 / (8 * self.recipe.per_thread.max(8)) / self.threads()).max(1)
    }

    fn shared_bytes(&self) -> usize {
        self.threads() * self.recipe.per_thread * size_of::<Complex64>()
    }
}

#[cfg(test)]
mod tests {
    use warpmath_device::backend::cuda::compile_for_every_architecture;

    use super::*;
    use crate::plan::MAX_LEN;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for bits in 0..=MAX_LEN.ilog2() as usize {
            let (unit_strides, depth, index_bits) = [(true, 1, 32), (false, 3, 64)][bits % 2];
            compile_for_every_architecture(&Stockham {
                recipe: Recipe::new(1 << bits),
                unit_strides,
                depth,
                index_bits,
            })?;
        }
        Ok(())
    }
}
