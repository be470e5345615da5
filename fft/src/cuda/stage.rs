//! The launches of one stage of a program.

use std::sync::Arc;

use bytemuck::Zeroable;
use warpmath_device::Result;
use warpmath_runtime::cuda::{Parameters, Stream};
use warpmath_runtime::{LoopNest, RawView, RawViewMut};

use super::kernel::{Access, Arguments, Design, Fft, LongDesign, StepArguments, StepDesign};
use super::tables::Tables;
use crate::plan::cuda::{self as recipe, Block, Kernels, Long};
use crate::plan::{Direction, Kind, Place, Program, Region, Step, trig};

pub(super) struct Stage {
    pub steps: Vec<Step>,
    long: Option<Long>,
    /// Of a line in the workspace, if lines are long.
    pub work_points: Option<usize>,
    launches: Vec<Launch>,
}

struct Launch {
    design: Arc<Design>,
    /// With all that the plan fixes.
    arguments: Arguments,
    /// The lines of a tile, or the planes, that each line or plane of the batch makes.
    parts: usize,
}

/// A launch on the arrays of a call.
pub(super) struct Bound<'a> {
    launch: &'a Launch,
    access: Access,
    pub arguments: Arguments,
}

impl Stage {
    /// It cannot run before [`load_tables`](Self::load_tables).
    pub fn new(program: &Program, stage: recipe::Stage) -> Self {
        let steps = program.steps[stage.steps].to_vec();
        let (first, last) = (&steps[0], &steps[steps.len() - 1]);
        let launch = |block: &Block, long, parts| {
            let design = Design {
                real: program.real(),
                stored: [last.to, first.from].map(|place| program.element(place)),
                steps: steps.iter().map(StepDesign::new).collect(),
                block: block.clone(),
                is_plane: first.axis != last.axis,
                long,
            };
            Launch { design: design.into(), arguments: Arguments::zeroed(), parts }
        };
        let (launches, long) = match stage.kernels {
            Kernels::Block(block) => (vec![launch(&block, None, 1)], None),
            Kernels::Long(long) => {
                let mixed_len = StepDesign::new(first).mixes().then(|| first.axis.complex_len());
                let pass = |(number, pass): (usize, &recipe::Pass)| {
                    let is_last = number + 1 == long.passes.len();
                    let parts = long.strands(pass.index, mixed_len.filter(|_| is_last));
                    launch(&pass.block, Some(LongDesign::new(&long, pass)), parts)
                };
                (long.passes.iter().enumerate().map(pass).collect(), Some(long))
            }
        };
        let work_points = long.as_ref().map(|long| long.kept().iter().product());
        Self { steps, long, work_points, launches }
    }

    /// Fills in the arguments that the plan fixes.
    pub fn load_tables(&mut self, stream: &Stream, tables: &mut Tables) -> Result<()> {
        for Launch { design, arguments, .. } in &mut self.launches {
            for (stage, (step, tile)) in self.steps.iter().zip(&design.block.tiles).enumerate() {
                let Step { axis, direction, scale, .. } = *step;
                let gain = match axis.kind {
                    Kind::Trig { trig, .. } => trig::gain(trig.going(direction), axis.len),
                    _ => 1.0,
                };
                arguments.steps[stage] = StepArguments {
                    twiddles: tables.of_step(stream, &axis, self.long.is_some())?,
                    scale: scale * gain,
                    inverse: u64::from(direction == Direction::Inverse),
                };
                arguments.tiles[stage] = tables.of_tile(stream, &tile.algorithm)?;
            }
            if let Some(long) = &self.long {
                [arguments.twist, arguments.chirp, arguments.chirp_weights] =
                    tables.of_long(stream, &self.steps[0].axis, long)?;
            }
        }
        Ok(())
    }

    /// A line for each kernel.
    pub fn recipe(&self) -> impl Iterator<Item = String> {
        self.launches.iter().map(|Launch { design, .. }| {
            let parts = self.steps.iter().zip(&design.block.tiles);
            let parts: Vec<_> =
                parts.map(|(step, tile)| format!("{step}: {}", tile.algorithm)).collect();
            let pass = design.long.as_ref().map(|long| {
                let whole = if long.chirped {
                    "Bluestein by "
                } else if long.folding.is_some() {
                    "folded "
                } else {
                    ""
                };
                format!(", factor {} of {whole}{:?}", long.pass, long.factors)
            });
            let Block { items, threads, .. } = design.block;
            format!(
                "{}{}; {items} to a block of {threads} threads",
                parts.join("; "),
                pass.unwrap_or_default()
            )
        })
    }

    pub fn bind<'a>(&'a self, region: &Region) -> impl Iterator<Item = Bound<'a>> + use<'a> {
        let (first, last) = (&self.steps[0], &self.steps[self.steps.len() - 1]);
        let weighted = self.steps.iter().find(|step| step.weighted);
        // Weights that are not used must not keep loops from merging.
        let places = [last.to, first.from, weighted.map_or(last.to, |_| Place::Weights)];
        let batch: LoopNest<3> = region.batch(Step::axes(&self.steps), places);
        let along = [last, first, weighted.unwrap_or(last)];
        let unit_strides =
            [0, 1, 2].map(|i| region.operand(places[i]).strides[along[i].axis.index] == 1);
        let paired = [0, 1, 2].map(|i| {
            let (operand, axis) = (region.operand(places[i]), along[i].axis);
            let is_even = |other: usize| {
                other == axis.index || region.shape[other] == 1 || operand.strides[other] % 2 == 0
            };
            axis.kind == Kind::Real
                && operand.element == operand.element.real()
                && unit_strides[i]
                && operand.origin.add(0).addr().is_multiple_of(2 * operand.element.size())
                && (0..region.shape.len()).all(is_even)
        });
        let origins =
            places.map(|place| region.operand(place).origin.add(0).expose_provenance() as u64);
        let axes = [first, last].map(|step| region.along(step.axis.index, places));
        let (items, loops, depth) = (batch.count(), batch.loops(), batch.depth());
        self.launches.iter().map(move |launch| {
            let most = (items * launch.parts).max(8 * self.work_points.unwrap_or(0));
            let access =
                Access { unit_strides, paired, depth, index_bits: Parameters::index_bits(most) };
            let arguments = Arguments {
                origins,
                items,
                axes,
                neighbours: loops[0].len,
                batch: loops,
                ..launch.arguments
            };
            Bound { launch, access, arguments }
        })
    }
}

/// Evaluates `$body` with `$kernel` bound to the kernel of a [`Bound`], whose type differs.
macro_rules! with_kernel {
    ($bound:expr, $kernel:ident => $body:expr) => {{
        let (design, access) = ($bound.launch.design.clone(), $bound.access);
        if design.long.is_some() {
            let $kernel = &Fft::<true> { design, access };
            $body
        } else {
            let $kernel = &Fft::<false> { design, access };
            $body
        }
    }};
}

impl Bound<'_> {
    pub fn is_same_kernel(&self, other: &Self) -> bool {
        self.launch.design == other.launch.design && self.access == other.access
    }

    pub fn prepare(&self, stream: &Stream) -> Result<()> {
        with_kernel!(self, kernel => stream.prepare(kernel))
    }

    /// # Safety
    /// The region that it was bound to, the tables and the workspace must lie in these views.
    pub unsafe fn run(
        &self,
        stream: &Stream,
        inputs: &[&RawView],
        outputs: &[&RawViewMut],
    ) -> Result<()> {
        let blocks =
            (self.arguments.items * self.launch.parts).div_ceil(self.launch.design.block.items);
        with_kernel!(self, kernel => {
            // SAFETY: passed on to the caller.
            unsafe { stream.launch(kernel, blocks, &self.arguments, inputs, outputs) }
        })
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::ElementType::{self, *};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;
    use crate::plan::{Family, Problem};
    use crate::transform::Call;
    use crate::{Norm, Trig};

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        let problems: [(Family, ElementType, &[usize]); 7] = [
            (Family::Trig(Trig::Dst1), F32, &[(1 << 25) - 1]),
            (Family::Fourier, ComplexF64, &[6, 37]),
            (Family::Convolution, F32, &[166]),
            (Family::Fourier, F16, &[1 << 28]),
            (Family::Trig(Trig::Dst2), F64, &[2 * 4099]),
            (Family::Trig(Trig::Dct4), F32, &[9, 10]),
            (Family::Trig(Trig::Dct1), F64, &[12]),
        ];
        for (family, element, shape) in problems {
            let problem =
                Problem::new(family, element, shape, &crate::axes::all(shape), Norm::Ortho)?;
            let program = Program::new(&problem, Direction::Forward);
            let machine =
                recipe::Machine { shared_bytes: 64 << 10, value_bytes: 2 * program.real().size() };
            for stage in machine.stages(&program.steps) {
                let stage = Stage::new(&program, stage);
                Call::rehearse(&program, |call| stage.bind(&call.region)).try_for_each(
                    |bound| with_kernel!(bound, kernel => compile_for_every_architecture(kernel)),
                )?;
            }
        }
        Ok(())
    }
}
