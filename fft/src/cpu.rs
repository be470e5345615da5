//! The CPU's transforms: runs a program's steps on slabs that stay in the cache.

mod ahead;
mod axis;
mod butterfly;
mod complex;
mod correlation;
mod folded;
mod fourier;
mod head;
mod input;
mod lanes;
mod lines;
mod lockstep;
mod long;
mod pack;
mod panel;
mod panels;
mod passes;
mod real;
mod short;
mod spread;
mod sweep;
mod table;
mod tiny;
mod trig;
mod weigh;

use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::Layout;
use warpmath_simt::{Error, Executor, Float, Global, Level, Shared, Stores, ThreadPool};

use crate::plan::cpu::Machine;
use crate::plan::{Operand, Place, Program, Region, Slabs, Step, try_table};
use crate::transform::Call;
use axis::{AxisFft, Reach};
use complex::{CYCLES_PER_POINT, ComplexFft};
use lines::{Job, Lines, Scaling};

/// A slab of this size stays in L2 beside a panel.
const SLAB_BYTES: usize = 256 << 10;

pub(crate) struct Engine<T> {
    /// By the index of the axis.
    axes: Vec<Option<AxisFft<T>>>,
    /// Those of contiguous arrays, if the first step can take their lines as they lie.
    dense_strides: Option<Vec<isize>>,
}

impl<T: Float> Engine<T> {
    const SLAB_POINTS: usize = SLAB_BYTES / size_of::<[T; 2]>();

    /// It runs the program in the other direction too.
    pub fn new(program: &Program) -> Result<Self> {
        let plan = |index| {
            let step = program.steps.iter().find(|step| step.axis.index == index);
            step.map(|step| AxisFft::new(&step.axis)).transpose()
        };
        let axes = (0..program.shape.len()).map(plan).collect::<Result<_>>()?;
        let is_dense = program.steps[0].axis.stride == 1
            && program.element(Place::Input).size() == size_of::<[T; 2]>();
        let dense_strides =
            is_dense.then_some(Layout::contiguous("fft", &program.shape)?.strides().to_vec());
        Ok(Self { axes, dense_strides })
    }

    #[inline(always)]
    fn axis(&self, index: usize) -> &AxisFft<T> {
        self.axes[index].as_ref().expect("each step's axis has a plan")
    }

    pub fn recipe(&self, program: &Program) -> Vec<String> {
        let steps = program.steps.iter();
        steps.map(|step| format!("{step}: {}", self.axis(step.axis.index).recipe)).collect()
    }

    /// # Safety
    /// The call's operands must be host memory of the program's shapes, and the output its own.
    #[inline(always)]
    pub unsafe fn run(&self, pool: &ThreadPool, call: &Call) -> Result<(), Error> {
        let (Call { program, region, .. }, executor) = (call, &mut Executor::Parallel(pool));
        let (from, to) = (region.operand(Place::Input), region.operand(Place::Output));
        let far = Stores::for_traffic(program.traffic_bytes);
        // In place, the lines to be written are in the cache already.
        let stores = if from.origin.add(0) == to.origin.add(0) { Stores::Cached } else { far };
        let is_far = far == Stores::Streaming;

        // A short transform of dense lines must not wait for its layout to be worked out.
        if let Some(strides) = &self.dense_strides
            && strides
                .iter()
                .zip(from.strides)
                .zip(to.strides)
                .all(|((own, from), to)| own == from && own == to)
            && let [Step { axis, direction, scale, .. }] = &program.steps[..]
            && let Some(complex) = self.axis(axis.index).complex()
        {
            let lines =
                |operand: &Operand| Lines::dense(operand.origin.add(0).cast(), 2 * axis.len);
            let (count, scaling) = (axis.lines, Scaling::new(*direction, *scale));
            let job = Job { from: lines(from), to: lines(to), count, scaling, is_far, stores };
            // SAFETY: passed on to the caller.
            return unsafe { complex.run(executor, &job) };
        }
        Walk { engine: self, call, is_far, executor }.run_all(stores)
    }

    pub fn workspace(&self, pool: &ThreadPool, Call { program, region, .. }: &Call) -> usize {
        let points = if program.steps.len() == 1 { usize::MAX } else { Self::SLAB_POINTS };
        let slabs = Slabs::new(region, Step::axes(&program.steps), points);
        let at_once =
            Executor::items_at_once(pool, slabs.count(), slab_cycles(&slabs, program.steps.len()));
        let (team, mut most) = (Some(pool).filter(|_| at_once == 1), 0);
        let Ok(()) = slabs.each(0..1, None, |slab| {
            for step in &program.steps {
                let footprint = self.axis(step.axis.index).footprint(team, step, slab);
                most = most.max(at_once * footprint.buffers + pool.threads() * footprint.scratch);
            }
            Ok::<_, std::convert::Infallible>(())
        });
        most + at_once * program.work_bytes(slabs.points())
    }
}

fn slab_cycles(slabs: &Slabs, steps: usize) -> usize {
    slabs.points().saturating_mul(steps * CYCLES_PER_POINT)
}

/// Its maker vouches for the call, as for [`Engine::run`].
struct Walk<'a, 'executor, T> {
    engine: &'a Engine<T>,
    call: &'a Call<'a>,
    is_far: bool,
    executor: &'a mut Executor<'executor>,
}

impl<T: Float> Walk<'_, '_, T> {
    /// `stores` is how a program of one step should write.
    fn run_all(&mut self, stores: Stores) -> Result<(), Error> {
        let Call { program, region, .. } = self.call;
        if let [step] = &program.steps[..] {
            return self.run(step, region, stores);
        }
        let slabs = Slabs::new(region, Step::axes(&program.steps), Engine::<T>::SLAB_POINTS);
        self.share(0..program.steps.len(), &slabs, program.work_bytes(slabs.points()))
    }

    /// Gives each slab that is under way a workspace, unless `work_bytes` is 0.
    fn share(
        &mut self,
        steps: Range<usize>,
        slabs: &Slabs,
        work_bytes: usize,
    ) -> Result<(), Error> {
        let Self { engine, call, is_far, .. } = *self;
        self.executor.parallel_for(
            slabs.count(),
            slab_cycles(slabs, steps.len()),
            &|executor, numbers| {
                let (work, mut walk) =
                    (Shared::lease(work_bytes)?, Walk { engine, call, is_far, executor });
                let work = (work_bytes > 0).then(|| Global::new(work.start()));
                slabs.each(numbers, work, |slab| walk.descend(steps.clone(), slab))
            },
        )
    }

    /// Runs `steps` on a slab. If it is too large for the cache, the steps that leave its outermost
    /// transformed axis alone can still cut along that.
    fn descend(&mut self, mut steps: Range<usize>, slab: &Region) -> Result<(), Error> {
        let program = &self.call.program.steps;
        let is_along = |step: usize, axis: usize| program[step].axis.index == axis;
        let outermost =
            slab.axes_by_stride().find(|&axis| steps.clone().any(|step| is_along(step, axis)));
        while let Some(first) = steps.clone().next() {
            let blocker =
                steps.clone().find(|&step| outermost.is_some_and(|axis| is_along(step, axis)));
            steps.start = blocker.unwrap_or(steps.end).max(first + 1);
            match &program[first..steps.start] {
                [step] => self.run(step, slab, Stores::Cached)?,
                several => {
                    let slabs = Slabs::new(slab, Step::axes(several), Engine::<T>::SLAB_POINTS);
                    self.share(first..steps.start, &slabs, 0)?;
                }
            }
        }
        Ok(())
    }

    fn run(&mut self, step: &Step, region: &Region, stores: Stores) -> Result<(), Error> {
        let reach = Reach { is_far: self.is_far && step.from == Place::Input, stores };
        // SAFETY: see the type. Slabs do not overlap.
        unsafe {
            if step.weighted {
                weigh::weigh::<T>(self.executor, region, step.from, self.call.conjugate)?;
            }
            self.engine.axis(step.axis.index).run(self.executor, step, region, reach)
        }
    }
}

/// The forward transform of a table, for plans on any device.
pub(crate) fn host_transform(values: &[Complex64]) -> Result<Vec<Complex64>> {
    let machine = Machine { lanes: Level::active()?.lanes::<f64>(), real_bytes: size_of::<f64>() };
    let transform = ComplexFft::<f64>::new(&machine.recipe(values.len(), 1))?;
    let mut spectrum = try_table(values.len(), |_| Complex64::ZERO)?;
    let line = |start: *const Complex64| Lines::dense(start.cast_mut().cast(), 0);
    let job = Job::near(line(values.as_ptr()), line(spectrum.as_mut_ptr()), 1);
    // SAFETY: both are lines of this length, and only the spectrum is written.
    unsafe { transform.run(&mut Executor::Serial(&mut Shared::lease(0)?), &job)? };
    Ok(spectrum)
}
