//! The launches of one stage: fills in their arguments and enqueues them.

use bytemuck::Zeroable;
use warpmath_device::Result;
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{RawView, RawViewMut};

use super::fused::{FusedArguments, FusedKernel};
use super::kernel::FftKernel;
use super::phase::{BoundPhase, Phase};
use super::tables::Tables;
use crate::plan::cuda::{FourStep, Fusion, Medium, StageRecipe, Strip};
use crate::plan::{Program, Region, Step};

pub(super) struct Stage {
    pub steps: Vec<Step>,
    four_step: Option<FourStep>,
    fusion: Option<Fusion>,
    phases: Vec<Phase>,
}

/// A launch that is bound to the arrays of a call.
#[expect(clippy::large_enum_variant, reason = "a small call must not allocate")]
pub(super) enum BoundLaunch<'a> {
    Single(BoundPhase<'a>),
    Fused(Vec<BoundPhase<'a>>, &'a Fusion),
}

impl Stage {
    /// Makes the stage's phases, which cannot run before [`load_tables`](Self::load_tables).
    pub fn new(program: &Program, recipe: StageRecipe) -> Self {
        let phases = (0..recipe.phases.len()).map(|at| Phase::new(program, &recipe, at)).collect();
        let StageRecipe { steps, four_step, fusion, .. } = recipe;
        Self { steps: program.steps[steps].to_vec(), four_step, fusion, phases }
    }

    /// Fills in the arguments that the plan fixes.
    pub fn load_tables(&mut self, stream: &Stream, tables: &mut Tables) -> Result<()> {
        let four_step = self.four_step.as_ref();
        self.phases.iter_mut().try_for_each(|phase| phase.load_tables(stream, tables, four_step))
    }

    /// True if what lies between its steps never reaches global memory.
    pub fn keeps_steps_on_chip(&self) -> bool {
        let medium = self.fusion.as_ref().map(|fusion| fusion.medium);
        self.four_step.is_some() || !matches!(medium, Some(Medium::Ring(_)))
    }

    /// The points that a line takes in the workspace, if that must hold every line of a launch.
    pub fn work_points(&self) -> Option<usize> {
        let has_launches = self.fused_phases() < self.phases.len();
        self.four_step.as_ref().filter(|_| has_launches).map(FourStep::work_points)
    }

    /// How many of the first phases share a launch.
    fn fused_phases(&self) -> usize {
        self.fusion.as_ref().map_or(0, |fusion| fusion.lines.len())
    }

    /// The points that the lines of `region` take in the four-step FFT's workspace.
    pub fn points_for(&self, region: &Region) -> usize {
        let Some(four_step) = &self.four_step else { return 0 };
        let lines = region.shape.iter().product::<usize>() / region.shape[self.steps[0].axis.index];
        let lines = match &self.fusion {
            None | Some(Fusion { strip: Some(Strip::Columns { .. }), .. }) => lines,
            Some(Fusion { medium: Medium::Cluster(_), .. }) => 0,
            Some(Fusion { medium: Medium::Ring(ring), strip, .. }) => {
                let width = strip.map_or(1, Strip::width);
                lines.div_ceil(width).min(ring.slots * ring.group) * width
            }
        };
        lines * four_step.work_points()
    }

    /// Describes each kernel in a line of text.
    pub fn recipe(&self) -> Vec<String> {
        let mut phases = Vec::from_iter(self.phases.iter().map(Phase::recipe));
        let medium = match self.fusion.as_ref().map(|fusion| fusion.medium) {
            None => return phases,
            Some(Medium::Cluster(blocks)) => format!("a cluster of {blocks} blocks"),
            Some(Medium::Ring(ring)) => format!("a ring of {} signals", ring.slots * ring.group),
        };
        let fused = Vec::from_iter(phases.drain(..self.fused_phases()));
        phases.insert(0, format!("in {medium}: {}", fused.join(", and then ")));
        phases
    }

    /// Binds each launch to the arrays of `region`.
    pub fn bind<'a>(&'a self, region: &Region) -> impl Iterator<Item = BoundLaunch<'a>> {
        let (fused, single) = self.phases.split_at(self.fused_phases());
        let bound = || fused.iter().map(|phase| phase.bind(region, true)).collect();
        let fused = self.fusion.as_ref().map(|fusion| BoundLaunch::Fused(bound(), fusion));
        let single = single.iter().map(|phase| BoundLaunch::Single(phase.bind(region, false)));
        fused.into_iter().chain(single)
    }
}

/// Evaluates `$body` with `$kernel` bound to the kernel of a [`BoundLaunch`], whose type differs.
macro_rules! with_kernel {
    ($bound:expr, $kernel:ident => $body:expr) => {
        match $bound {
            BoundLaunch::Single(phase) if phase.spec.four_step.is_some() => {
                let $kernel = &FftKernel::<true> { spec: phase.spec.clone(), access: phase.access };
                $body
            }
            BoundLaunch::Single(phase) => {
                let $kernel =
                    &FftKernel::<false> { spec: phase.spec.clone(), access: phase.access };
                $body
            }
            BoundLaunch::Fused(phases, fusion @ Fusion { medium: Medium::Ring(_), .. }) => {
                let $kernel = &fused_kernel::<true>(phases, fusion);
                $body
            }
            BoundLaunch::Fused(phases, fusion) => {
                let $kernel = &fused_kernel::<false>(phases, fusion);
                $body
            }
        }
    };
}

fn fused_kernel<const RING: bool>(phases: &[BoundPhase], fusion: &Fusion) -> FusedKernel<RING> {
    let phases = phases.iter().map(|phase| (phase.spec.clone(), phase.access)).collect();
    FusedKernel { phases, fusion: fusion.clone() }
}

impl<'a> BoundLaunch<'a> {
    pub fn phases(&mut self) -> &mut [BoundPhase<'a>] {
        match self {
            Self::Single(phase) => std::slice::from_mut(phase),
            Self::Fused(phases, _) => phases,
        }
    }

    pub fn is_same_kernel(&self, other: &Self) -> bool {
        let is_same = |a: &BoundPhase, b: &BoundPhase| a.spec == b.spec && a.access == b.access;
        match (self, other) {
            (Self::Single(a), Self::Single(b)) => is_same(a, b),
            (Self::Fused(a, _), Self::Fused(b, _)) => a.iter().zip(b).all(|(a, b)| is_same(a, b)),
            _ => false,
        }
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
        // SAFETY: the kernel accesses only its region, tables and workspace, which the caller has put
        // in these views.
        unsafe {
            match self {
                &Self::Single(BoundPhase { spec, access, ref arguments, .. }) => {
                    let blocks = (arguments.items * spec.parts).div_ceil(spec.block.items);
                    let spec = spec.clone();
                    match spec.four_step.is_some() {
                        true => stream.launch(
                            &FftKernel::<true> { spec, access },
                            blocks,
                            arguments,
                            inputs,
                            outputs,
                        ),
                        false => stream.launch(
                            &FftKernel::<false> { spec, access },
                            blocks,
                            arguments,
                            inputs,
                            outputs,
                        ),
                    }
                }
                Self::Fused(phases, fusion @ Fusion { medium: Medium::Ring(_), .. }) => {
                    let (kernel, own) =
                        (&fused_kernel::<true>(phases, fusion), fused_arguments(phases, fusion));
                    let own = &FusedArguments { counters: stream.grid_scratch()?.counters, ..own };
                    stream.launch(kernel, kernel.blocks(own.signals), own, inputs, outputs)
                }
                Self::Fused(phases, fusion) => {
                    let (kernel, own) =
                        (&fused_kernel::<false>(phases, fusion), &fused_arguments(phases, fusion));
                    stream.launch(kernel, kernel.blocks(own.signals), own, inputs, outputs)
                }
            }
        }
    }
}

fn fused_arguments(phases: &[BoundPhase], fusion: &Fusion) -> FusedArguments {
    let first @ &BoundPhase { spec, input_bytes, .. } = &phases[0];
    let signals = match fusion.strip {
        Some(Strip::Columns { count, .. }) => first.arguments.items * count,
        _ => first.arguments.items.div_ceil(spec.signal_items),
    };
    FusedArguments {
        signals,
        input: first.arguments.from,
        signal_bytes: input_bytes / signals,
        lookahead: fusion.lookahead,
        first: first.arguments,
        middle: phases[1].arguments,
        last: phases[phases.len() - 1].arguments,
        ..Zeroable::zeroed()
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::ElementType::{self, *};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;
    use crate::plan::cuda::GpuModel;
    use crate::plan::{Direction, Family, Problem};
    use crate::transform::Call;
    use crate::{Norm, Trig};

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        let problems: [(Family, ElementType, &[usize]); 9] = [
            (Family::Fourier, F64, &[99, 20_000]),
            (Family::Convolution, F32, &[99, 5]),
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
            let model = GpuModel {
                multiprocessors: 40,
                l2_bytes: 4 << 20,
                max_cluster: if shape[0] == 99 { 8 } else { 1 },
                shared_bytes: 64 << 10,
                value_bytes: 2 * program.real().size(),
                fair_share: usize::MAX,
            };
            for stage in model.stages(&program.steps) {
                let stage = Stage::new(&program, stage);
                Call::dry_run(&program, |call| {
                    stage.bind(&call.region).try_for_each(|bound| with_kernel!(&bound, kernel => compile_for_every_architecture(kernel)))
                })?;
            }
        }
        Ok(())
    }
}
