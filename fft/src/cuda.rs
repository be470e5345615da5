//! The GPU's transforms: runs a program's stages, and lends them a workspace.

mod kernel;
mod stage;
mod tables;

use std::ptr::null_mut;

use warpmath_device::Result;
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, RawViewMut};
use warpmath_simt::Global;

use crate::plan::cuda::Machine;
use crate::plan::{Program, Region, Slabs, Step};
use crate::transform::Call;
use stage::{Bound, Stage};
use tables::Tables;

/// A batch that needs a workspace goes in slabs of this share of the memory. Slabs that would stay
/// in L2 lose more between their launches than they gain.
const SLABS_IN_MEMORY: usize = 64;

/// Long lines in fewer bytes than this would not fill a GPU.
const MIN_LONG_BYTES: usize = 32 << 20;

pub(crate) struct Engine {
    /// For each program.
    stages: Vec<Vec<Stage>>,
    tables: Tables,
    /// The complex type of the arithmetic.
    value: ElementType,
    slab_bytes: usize,
}

impl Engine {
    /// Also compiles the kernels for contiguous arrays.
    pub fn new(stream: &Stream, programs: &[Program]) -> Result<Self> {
        let (properties, real) = (stream.properties(), programs[0].real());
        let value = real.complex().expect("the arithmetic is in floats");
        let machine = Machine { shared_bytes: properties.shared_bytes, value_bytes: value.size() };
        let stages = |program: &Program| {
            let recipes = machine.stages(&program.steps).into_iter();
            recipes.map(|recipe| Stage::new(program, recipe)).collect()
        };
        let (mut stages, mut tables): (Vec<Vec<_>>, _) =
            (programs.iter().map(stages).collect(), Tables::new(real));
        stages.iter_mut().flatten().try_for_each(|stage| stage.load_tables(stream, &mut tables))?;
        let engine =
            Self { stages, tables, value, slab_bytes: properties.memory_bytes / SLABS_IN_MEMORY };

        let mut kernels: Vec<Bound> = Vec::new();
        for program in programs {
            Call::rehearse(program, |call| {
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
        compile(stream, &kernels)?;
        Ok(engine)
    }

    pub fn recipe(&self) -> Vec<String> {
        self.stages[0].iter().flat_map(Stage::recipe).collect()
    }

    pub fn workspace(&self, call: &Call) -> usize {
        self.between_bytes(call) + self.long_points(call) * self.value.size()
    }

    /// # Safety
    /// The call's operands must lie in these views, which the stream's backend has admitted, and
    /// have the program's shapes.
    pub unsafe fn run(
        &self,
        stream: &Stream,
        call: &Call,
        inputs: &[&RawView],
        output: &RawViewMut,
    ) -> Result<()> {
        let between_bytes = self.between_bytes(call).next_multiple_of(256);
        let bytes = between_bytes + self.long_points(call) * self.value.size();
        let mut workspace = RawArray::new(
            "fft",
            Backend::Cuda(stream),
            ElementType::U8,
            &[bytes],
            Purpose::Workspace,
        )?;
        let (workspace, tables) = (workspace.view_mut(), Vec::from_iter(self.tables.views()));
        let inputs: Vec<_> = tables.iter().chain(inputs.iter().copied()).collect();
        let outputs = &[output, &workspace][..if bytes > 0 { 2 } else { 1 }];
        self.walk(call, Some(&workspace), &mut |stage, slab| {
            stage.bind(slab).try_for_each(|mut bound| {
                bound.arguments.work = workspace.address() + between_bytes as u64;
                bound.arguments.weight_sign = if call.conjugate { -1.0 } else { 1.0 };
                // SAFETY: passed on to the caller, and the workspace has room for any slab.
                unsafe { bound.run(stream, &inputs, outputs) }
            })
        })
    }

    /// Those that all stages work on in turn, to bound what lies between them.
    fn slabs<'a>(&self, call: &Call<'a>) -> Slabs<'a> {
        let is_fused = self.stages[call.program.number].len() == 1;
        let points = self.slab_bytes.checked_div(call.program.work_bytes(1)).filter(|_| !is_fused);
        Slabs::new(&call.region, Step::axes(&call.program.steps), points.unwrap_or(usize::MAX))
    }

    /// The workspace for what lies between the stages.
    fn between_bytes(&self, call: &Call) -> usize {
        match self.stages[call.program.number].len() {
            1 => 0,
            _ => call.program.work_bytes(self.slabs(call).points()),
        }
    }

    /// The points of the workspace for long lines.
    fn long_points(&self, call: &Call) -> usize {
        let mut most = 0;
        if self.stages[call.program.number].iter().any(|stage| stage.work_points.is_some()) {
            let measured = self.walk(call, None, &mut |stage, slab| {
                let lines =
                    slab.shape.iter().product::<usize>() / slab.shape[stage.steps[0].axis.index];
                most = most.max(lines * stage.work_points.unwrap_or(0));
                Ok(())
            });
            measured.expect("measuring cannot fail");
        }
        most
    }

    /// Visits each stage with each slab that it works on. Without a `workspace` it is a rehearsal,
    /// which visits every shape of slab however large the batch, but not every slab.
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
        // What lies between the stages is the one copy of the data, so long lines get little more.
        let room = match self.between_bytes(call) {
            0 => self.slab_bytes,
            between => (between / 16).max(MIN_LONG_BYTES),
        };
        slabs.each(numbers(&slabs), work, |slab| {
            self.stages[call.program.number].iter().try_for_each(|stage| {
                let Some(work_points) = stage.work_points else { return visit(stage, slab) };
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

/// Compiles `kernels` at once, each but the first on a thread of its own. The caller also takes
/// those whose threads cannot start.
fn compile(stream: &Stream, kernels: &[Bound]) -> Result<()> {
    std::thread::scope(|scope| {
        let (mut own, mut threads) = (Vec::from_iter(kernels.first()), Vec::new());
        for kernel in kernels.iter().skip(1) {
            match std::thread::Builder::new().spawn_scoped(scope, || kernel.prepare(stream)) {
                Ok(thread) => threads.push(thread),
                Err(_) => own.push(kernel),
            }
        }
        own.into_iter().try_for_each(|kernel| kernel.prepare(stream))?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("compiling does not panic"))
    })
}
