//! The GPU backend: runs a program's stages on slabs of the batch, and lends them a workspace.
//!
//! The CUDA C++ is in `cuda/kernels`, and the choice of kernels in
//! [`plan::cuda`](crate::plan::cuda).

mod fused;
mod kernel;
mod phase;
mod stage;
mod tables;
mod tuning;

use std::ptr::null_mut;

use warpmath_device::Result;
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, RawViewMut};
use warpmath_simt::Global;

use crate::plan::cuda::GpuModel;
use crate::plan::{Program, Region, Slabs, Step};
use crate::transform::Call;
use stage::{BoundLaunch, Stage};
use tables::Tables;
use tuning::{FOUR_STEP_FRACTION, MIN_FOUR_STEP_BYTES, SLABS_IN_MEMORY};

/// The kernels and tables of one plan.
pub(crate) struct Engine {
    /// The stages of each program.
    stages: Vec<Vec<Stage>>,
    tables: Tables,
    /// The complex type of the arithmetic.
    value: ElementType,
    slab_bytes: usize,
}

impl Engine {
    /// Plans the stages, uploads their tables, and compiles the kernels for contiguous arrays.
    pub fn new(stream: &Stream, programs: &[Program]) -> Result<Self> {
        let (properties, real) = (stream.properties(), programs[0].real());
        let value = real.complex().expect("the arithmetic is in floats");
        let points: usize = programs[0].shape.iter().product();
        let model = GpuModel::new(properties, points, value.size());
        let stages = |program: &Program| {
            let recipes = model.stages(&program.steps).into_iter();
            recipes.map(|recipe| Stage::new(program, recipe)).collect()
        };
        let (mut stages, mut tables): (Vec<Vec<_>>, _) =
            (programs.iter().map(stages).collect(), Tables::new(real));
        stages.iter_mut().flatten().try_for_each(|stage| stage.load_tables(stream, &mut tables))?;
        let engine =
            Self { stages, tables, value, slab_bytes: properties.memory_bytes / SLABS_IN_MEMORY };

        let mut kernels: Vec<BoundLaunch> = Vec::new();
        for program in programs {
            Call::dry_run(program, |call| {
                engine.walk(call, None, &mut |stage, slab| {
                    for bound in stage.bind(slab) {
                        if !kernels.iter().any(|known| known.is_same_kernel(&bound)) {
                            kernels.push(bound);
                        }
                    }
                    Ok(())
                })
            })?;
        }
        kernels.iter().skip(1).for_each(|kernel| kernel.start_preparing(stream));
        kernels.iter().try_for_each(|kernel| kernel.prepare(stream))?;
        Ok(engine)
    }

    pub fn recipe(&self) -> Vec<String> {
        self.stages[0].iter().flat_map(Stage::recipe).collect()
    }

    pub fn workspace(&self, call: &Call) -> usize {
        self.between_bytes(call) + self.four_step_points(call) * self.value.size()
    }

    /// Enqueues a call on `stream`.
    ///
    /// # Safety
    /// The call's operands must lie in `inputs` and `output`, which the stream's backend has
    /// acquired, and have the program's shapes.
    pub unsafe fn run(
        &self,
        stream: &Stream,
        call: &Call,
        inputs: &[&RawView],
        output: &RawViewMut,
    ) -> Result<()> {
        let tables = Vec::from_iter(self.tables.views());
        let inputs = &Vec::from_iter(tables.iter().chain(inputs.iter().copied()));
        let launch = |stage: &Stage, slab: &Region, work: u64, outputs: &[&RawViewMut]| {
            stage.bind(slab).try_for_each(|mut bound| {
                for phase in bound.phases() {
                    phase.arguments.work = work;
                    phase.arguments.weight_sign = if call.conjugate { -1.0 } else { 1.0 };
                }
                // SAFETY: the slab lies in the caller's views, the tables are among the inputs, and
                // the workspace was sized for the largest slab.
                unsafe { bound.run(stream, inputs, outputs) }
            })
        };
        // A small call is bound by the host, which saves time by not cutting slabs.
        let stages = &self.stages[call.program.number];
        let between_bytes = self.between_bytes(call).next_multiple_of(256);
        let uncut = self.uncut_four_step_points(call).filter(|_| between_bytes == 0);
        if uncut == Some(0) {
            return stages.iter().try_for_each(|stage| launch(stage, &call.region, 0, &[output]));
        }
        let points = uncut.unwrap_or_else(|| self.four_step_points(call));
        let mut workspace = RawArray::new(
            "fft",
            Backend::Cuda(stream),
            ElementType::U8,
            &[between_bytes + points * self.value.size()],
            Purpose::Workspace,
        )?;
        let workspace = workspace.view_mut();
        let work = workspace.address() + between_bytes as u64;
        let visit =
            &mut |stage: &Stage, slab: &Region| launch(stage, slab, work, &[output, &workspace]);
        match uncut {
            Some(_) => stages.iter().try_for_each(|stage| visit(stage, &call.region)),
            None => self.walk(call, Some(&workspace), visit),
        }
    }

    /// True if nothing lies in global memory between the steps.
    fn stays_on_chip(&self, call: &Call) -> bool {
        matches!(&self.stages[call.program.number][..], [only] if only.keeps_steps_on_chip())
    }

    /// The slabs that all stages work on in turn. They bound the workspace between the stages.
    fn slabs<'a>(&self, call: &Call<'a>) -> Slabs<'a> {
        let is_fused = self.stays_on_chip(call);
        let points = self.slab_bytes.checked_div(call.program.work_bytes(1)).filter(|_| !is_fused);
        Slabs::new(&call.region, Step::axes(&call.program.steps), points.unwrap_or(usize::MAX))
    }

    /// The workspace for what lies between the stages.
    fn between_bytes(&self, call: &Call) -> usize {
        if self.stays_on_chip(call) || call.program.work_bytes(1) == 0 {
            return 0;
        }
        call.program.work_bytes(self.slabs(call).points())
    }

    /// The points of the four-step FFT's workspace, if the call is too small to be cut for it.
    fn uncut_four_step_points(&self, call: &Call) -> Option<usize> {
        let stages = self.stages[call.program.number].iter();
        let points = stages.map(|stage| stage.points_for(&call.region)).fold(0, usize::max);
        (points * self.value.size() <= self.slab_bytes.min(MIN_FOUR_STEP_BYTES)).then_some(points)
    }

    /// The size of the four-step FFT's workspace, in points.
    fn four_step_points(&self, call: &Call) -> usize {
        if let Some(points) = self.uncut_four_step_points(call) {
            return points;
        }
        let mut most = 0;
        let measured = self.walk(call, None, &mut |stage, slab| {
            most = most.max(stage.points_for(slab));
            Ok(())
        });
        measured.expect("measuring cannot fail");
        most
    }

    /// Visits each stage with each slab that it works on. Without a `workspace` this is a dry run,
    /// which visits every shape of slab but not every slab, however large the batch.
    fn walk<'a>(
        &'a self,
        call: &Call,
        workspace: Option<&RawViewMut>,
        visit: &mut dyn FnMut(&'a Stage, &Region) -> Result<()>,
    ) -> Result<()> {
        let numbers = |slabs: &Slabs| {
            let (all, corners) = if workspace.is_some() {
                (0..slabs.count(), Vec::new())
            } else {
                (0..0, slabs.corners())
            };
            all.chain(corners)
        };
        let origin = workspace.map_or(Global::new(null_mut()), |view| view.origin());
        let (slabs, work) =
            (self.slabs(call), Some(origin).filter(|_| call.program.work_bytes(1) > 0));

        let room = match self.between_bytes(call) {
            0 => self.slab_bytes,
            between => (between / FOUR_STEP_FRACTION).max(MIN_FOUR_STEP_BYTES),
        };
        slabs.each(numbers(&slabs), work, |slab| {
            self.stages[call.program.number].iter().try_for_each(|stage| {
                let Some(work_points) = stage.work_points() else { return visit(stage, slab) };
                let lines = room / self.value.size() / work_points;
                let parts = Slabs::new(
                    slab,
                    Step::axes(&stage.steps),
                    lines * slab.shape[stage.steps[0].axis.index],
                );
                parts.each(numbers(&parts), None, |part| visit(stage, part))
            })
        })
    }
}
