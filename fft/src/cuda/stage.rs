//! The launches of one stage, which is one step of a program or two fused ones: fills in their
//! arguments and enqueues them.

use bytemuck::Zeroable;
use warpmath_device::Result;
use warpmath_runtime::cuda::{Parameters, Stream};
use warpmath_runtime::{LoopNest, RawView, RawViewMut};

use super::kernel::{
    Access, Arguments, FftKernel, FourStepSpec, HashedSpec, KernelSpec, StepArguments, StepSpec,
};
use super::tables::Tables;
use crate::plan::cuda::{self as recipe, Block, FourStep, Kernels};
use crate::plan::{AxisKind, Direction, Program, Region, Role, Step, trig};

pub(super) struct Stage {
    pub steps: Vec<Step>,
    four_step: Option<FourStep>,
    /// The points that a line takes in the workspace, if the stage is a four-step FFT.
    pub work_points: Option<usize>,
    launches: Vec<Launch>,
}

/// A kernel launch, as far as the plan fixes it.
struct Launch {
    spec: HashedSpec,
    /// The arguments that the plan fixes. The others are zero.
    arguments: Arguments,
    /// How many subsequences each line has in a four-step pass, and otherwise 1.
    parts: usize,
}

/// A launch that is bound to the arrays of a call.
pub(super) struct BoundLaunch<'a> {
    launch: &'a Launch,
    access: Access,
    pub arguments: Arguments,
}

impl Stage {
    /// Makes the stage's launches, which cannot run before [`load_tables`](Self::load_tables).
    pub fn new(program: &Program, stage: recipe::StageRecipe) -> Self {
        let steps = program.steps[stage.steps].to_vec();
        let (first, last) = (&steps[0], &steps[steps.len() - 1]);
        let launch = |block: &Block, four_step, parts| {
            let spec = KernelSpec {
                real: program.real(),
                stored: [last.to, first.from].map(|role| program.element(role)),
                steps: steps.iter().map(StepSpec::new).collect(),
                block: block.clone(),
                is_plane: first.axis != last.axis,
                four_step,
            };
            Launch { spec: spec.into(), arguments: Arguments::zeroed(), parts }
        };
        let (launches, four_step) = match stage.kernels {
            Kernels::Block(block) => (vec![launch(&block, None, 1)], None),
            Kernels::FourStep(four_step) => {
                let untangled_len =
                    StepSpec::new(first).untangles().then(|| first.axis.complex_len());
                let pass = |(number, pass): (usize, &recipe::FourStepPass)| {
                    let is_last = number + 1 == four_step.passes.len();
                    let parts =
                        four_step.subsequences(pass.index, untangled_len.filter(|_| is_last));
                    launch(&pass.block, Some(FourStepSpec::new(&four_step, pass)), parts)
                };
                (four_step.passes.iter().enumerate().map(pass).collect(), Some(four_step))
            }
        };
        let work_points = four_step.as_ref().map(|four_step| four_step.kept().iter().product());
        Self { steps, four_step, work_points, launches }
    }

    /// Fills in the arguments that the plan fixes.
    pub fn load_tables(&mut self, stream: &Stream, tables: &mut Tables) -> Result<()> {
        for Launch { spec, arguments, .. } in &mut self.launches {
            let line_bytes = self.steps[0].lens()[0] * spec.stored[1].size();
            arguments.lookahead =
                spec.block.lookahead(line_bytes, stream.properties().multiprocessors);
            for (index, (step, tile)) in self.steps.iter().zip(&spec.block.tiles).enumerate() {
                let Step { axis, direction, scale, .. } = *step;
                let gain = match axis.kind {
                    AxisKind::Trig { trig, .. } => {
                        trig::gain(trig.in_direction(direction), axis.len)
                    }
                    _ => 1.0,
                };
                let [real_twiddles, trig_twiddles] =
                    tables.of_step(stream, &axis, self.four_step.is_some())?;
                arguments.steps[index] = StepArguments {
                    real_twiddles,
                    trig_twiddles,
                    scale: scale * gain,
                    inverse: u64::from(direction == Direction::Inverse),
                };
                arguments.tiles[index] = tables.of_tile(stream, &tile.algorithm)?;
            }
            if let Some(four_step) = &self.four_step {
                [arguments.four_step_twiddles, arguments.chirp, arguments.bluestein_weights] =
                    tables.of_four_step(stream, &self.steps[0].axis, four_step)?;
            }
        }
        Ok(())
    }

    /// The points that the lines of `region` take in the four-step FFT's workspace.
    pub fn points_for(&self, region: &Region) -> usize {
        self.work_points.map_or(0, |each| {
            region.shape.iter().product::<usize>() / region.shape[self.steps[0].axis.index] * each
        })
    }

    /// Describes each kernel in a line of text.
    pub fn recipe(&self) -> impl Iterator<Item = String> {
        self.launches.iter().map(|Launch { spec, .. }| {
            let parts = self.steps.iter().zip(&spec.block.tiles);
            let parts: Vec<_> =
                parts.map(|(step, tile)| format!("{step}: {}", tile.algorithm)).collect();
            let pass = spec.four_step.as_ref().map(|four_step| {
                let whole = if four_step.bluestein {
                    "Bluestein by "
                } else if four_step.folding.is_some() {
                    "folded "
                } else {
                    ""
                };
                format!(", four-step factor {} of {whole}{:?}", four_step.pass, four_step.factors)
            });
            let Block { items, threads, .. } = spec.block;
            format!(
                "{}{}; {items} to a block of {threads} threads",
                parts.join("; "),
                pass.unwrap_or_default()
            )
        })
    }

    /// Binds each launch to the arrays of `region`.
    pub fn bind<'a>(&'a self, region: &Region) -> impl Iterator<Item = BoundLaunch<'a>> + use<'a> {
        let (first, last) = (&self.steps[0], &self.steps[self.steps.len() - 1]);
        let weighted = self.steps.iter().find(|step| step.weighted);
        // Weights that are not used must not keep loops from merging.
        let roles = [last.to, first.from, weighted.map_or(last.to, |_| Role::Weights)];
        let batch: LoopNest<3> = region.batch(Step::axes(&self.steps), roles);
        let along = [last, first, weighted.unwrap_or(last)];
        let unit_strides =
            [0, 1, 2].map(|i| region.operand(roles[i]).strides[along[i].axis.index] == 1);
        let paired = [0, 1, 2].map(|i| {
            let (operand, axis) = (region.operand(roles[i]), along[i].axis);
            let is_even = |other: usize| {
                other == axis.index || region.shape[other] == 1 || operand.strides[other] % 2 == 0
            };
            axis.kind == AxisKind::Real
                && operand.element == operand.element.real()
                && unit_strides[i]
                && operand.origin.add(0).addr().is_multiple_of(2 * operand.element.size())
                && (0..region.shape.len()).all(is_even)
        });
        let [to, from, weights] =
            roles.map(|role| region.operand(role).origin.add(0).expose_provenance() as u64);
        let axes = [first, last].map(|step| region.along(step.axis.index, roles));
        let (items, loops, depth) = (batch.count(), batch.loops(), batch.depth());
        self.launches.iter().map(move |launch| {
            let most = (items * launch.parts).max(8 * self.work_points.unwrap_or(0));
            let access =
                Access { unit_strides, paired, depth, index_bits: Parameters::index_bits(most) };
            let arguments = Arguments {
                to,
                from,
                weights,
                items,
                axes,
                neighbours: loops[0].len,
                batch: loops,
                ..launch.arguments
            };
            BoundLaunch { launch, access, arguments }
        })
    }
}

/// Evaluates `$body` with `$kernel` bound to the kernel of a [`BoundLaunch`], whose type differs.
macro_rules! with_kernel {
    ($bound:expr, $kernel:ident => $body:expr) => {{
        let (spec, access) = ($bound.launch.spec.clone(), $bound.access);
        if spec.four_step.is_some() {
            let $kernel = &FftKernel::<true> { spec, access };
            $body
        } else {
            let $kernel = &FftKernel::<false> { spec, access };
            $body
        }
    }};
}

impl BoundLaunch<'_> {
    pub fn is_same_kernel(&self, other: &Self) -> bool {
        self.launch.spec == other.launch.spec && self.access == other.access
    }

    pub fn prepare(&self, stream: &Stream) -> Result<()> {
        with_kernel!(self, kernel => stream.prepare(kernel))
    }

    pub fn start_preparing(&self, stream: &Stream) {
        with_kernel!(self, kernel => stream.start_preparing(kernel))
    }

    /// Enqueues the kernel on `stream`.
    ///
    /// # Safety
    /// The region that the launch was bound to, its tables and its workspace must lie in these
    /// views.
    pub unsafe fn run(
        &self,
        stream: &Stream,
        inputs: &[&RawView],
        outputs: &[&RawViewMut],
    ) -> Result<()> {
        let blocks =
            (self.arguments.items * self.launch.parts).div_ceil(self.launch.spec.block.items);
        with_kernel!(self, kernel => {
            // SAFETY: the kernel accesses only its region, tables and workspace, which the caller
            // has put in these views.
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
                Problem::new(family, element, shape, &crate::plan::axes::all(shape), Norm::Ortho)?;
            let program = Program::new(&problem, Direction::Forward);
            let model = recipe::GpuModel {
                shared_bytes: 64 << 10,
                value_bytes: 2 * program.real().size(),
                fair_share: usize::MAX,
            };
            for stage in model.stages(&program.steps) {
                let stage = Stage::new(&program, stage);
                Call::dry_run(&program, |call| stage.bind(&call.region)).try_for_each(
                    |bound| with_kernel!(bound, kernel => compile_for_every_architecture(kernel)),
                )?;
            }
        }
        Ok(())
    }
}
