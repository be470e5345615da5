//! The CPU backend: runs a program's steps on slabs that stay in the cache.
//!
//! A call goes from here through [`axis`], which walks the lines of one step, and [`fourier`],
//! which picks the kind of transform, to one of the [`algorithms`]. Those are built from
//! [`kernels`].

mod algorithms;
mod axis;
mod fourier;
mod job;
mod kernels;
mod layout;
mod pointwise;
mod spectrum_product;
mod tuning;

use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{Layout, RawView};
use warpmath_simt::{Error, Executor, Float, Global, Grid, Level, Shared, Stores, ThreadPool};

use crate::plan::cpu::CpuModel;
use crate::plan::{Direction, Operand, Program, Region, Role, Slabs, Step, try_table};
use crate::transform::Call;
use algorithms::complex::ComplexTransform;
use axis::AxisFft;
use fourier::Unfolded;
use job::{CachePolicy, Job, Scaling};
use layout::lines::{Lines, StackLine};
use layout::pack::StridedLines;
use tuning::{CYCLES_PER_POINT, MAX_LONE_REALS, SLAB_BYTES};

/// The transforms and tables of one plan, with arithmetic in `T`.
pub(crate) struct Engine<T> {
    /// The transform along each axis that has one, indexed by the axis.
    axes: Vec<Option<AxisFft<T>>>,
    /// The strides of contiguous arrays, if the first step can take their lines without packing.
    dense_strides: Option<Vec<isize>>,
    /// The scale of each program's first step, and the scaling of the complex transform in it.
    scalings: Vec<(f64, Scaling<T>)>,
}

impl<T: Float> Engine<T> {
    const SLAB_POINTS: usize = SLAB_BYTES / size_of::<[T; 2]>();

    /// Makes the transforms for the first of the `programs`. They serve the other direction too.
    pub fn new(programs: &[Program]) -> Result<Self> {
        let program = &programs[0];
        let plan = |index| {
            let step = program.steps.iter().find(|step| step.axis.index == index);
            step.map(|step| AxisFft::new(&step.axis)).transpose()
        };
        let axes: Vec<Option<AxisFft<T>>> =
            (0..program.shape.len()).map(plan).collect::<Result<_>>()?;
        let scaling = |&Step { axis, direction, scale, .. }: &Step| match axes[axis.index]
            .as_ref()
            .and_then(AxisFft::unfolded)
        {
            Some(Unfolded::Real(real)) => (scale, real.inner_scaling(direction, scale)),
            _ => (scale, Scaling::new(direction, scale)),
        };
        let scalings = programs.iter().map(|program| scaling(&program.steps[0])).collect();
        let is_dense = program.steps[0].axis.stride == 1
            && program.element(Role::Input).size() == size_of::<[T; 2]>();
        let dense_strides =
            is_dense.then_some(Layout::contiguous("fft", &program.shape)?.strides().to_vec());
        Ok(Self { axes, dense_strides, scalings })
    }

    #[inline(always)]
    fn axis(&self, index: usize) -> &AxisFft<T> {
        self.axes[index].as_ref().expect("each step's axis has a plan")
    }

    pub fn recipe(&self, program: &Program) -> Vec<String> {
        let steps = program.steps.iter();
        steps.map(|step| format!("{step}: {}", self.axis(step.axis.index).recipe)).collect()
    }

    /// Runs a call on the threads of `pool`.
    ///
    /// # Safety
    /// The call must be of this engine's plan. Its operands must be host memory with the program's
    /// shapes and element types, and nothing else may use the output or write the inputs.
    #[inline(always)]
    pub unsafe fn run(&self, pool: &ThreadPool, call: &Call) -> Result<(), Error> {
        let (Call { program, region, .. }, executor) = (call, &mut Executor::Parallel(pool));
        let (from, to) = (region.operand(Role::Input), region.operand(Role::Output));
        let by_traffic = Stores::for_traffic(program.traffic_bytes);
        // In place, the lines to be written are in the cache already.
        let stores =
            if from.origin.add(0) == to.origin.add(0) { Stores::Cached } else { by_traffic };
        let exceeds_cache = by_traffic == Stores::Streaming;

        // The dense shortcut: one complex step on contiguous arrays skips the analysis of its
        // layout, which would take as long as a short transform.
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
            // SAFETY: both operands have the strides of contiguous arrays, so each is `count`
            // dense lines of the axis's length.
            return unsafe {
                let job = Job::new(lines(from), lines(to), count).with_scaling(scaling);
                complex.run(executor, &job.with_cache(CachePolicy { exceeds_cache, stores }))
            };
        }
        // SAFETY: the runner asks of the call what this function does.
        unsafe { SlabRunner::new(self, call, exceeds_cache, executor) }.run_all(stores)
    }

    /// True if the program is one line that [`run_lone`](Self::run_lone) can take.
    pub fn is_lone(&self, program: &Program) -> bool {
        let [Step { axis, weighted: false, .. }] = &program.steps[..] else { return false };
        program.element(Role::Input).real().size() == size_of::<T>()
            && Stores::for_traffic(program.traffic_bytes) == Stores::Cached
            && self.axis(axis.index).unfolded().is_some()
            && axis.lines == 1
    }

    /// Transforms a line along `axis`, for a program that [`is_lone`](Self::is_lone).
    ///
    /// # Safety
    /// `from` and `to` must be dense lines of the program, as [`run`](Self::run) asks of a call's.
    #[inline(always)]
    pub unsafe fn run_lone(
        &self,
        pool: &ThreadPool,
        axis: usize,
        direction: Direction,
        from: *mut T,
        to: *mut T,
    ) -> Result<(), Error> {
        let scaling = &self.scalings[direction as usize];
        // SAFETY: the caller vouches for both lines.
        unsafe {
            match self.axis(axis).unfolded().expect("a lone line is not folded") {
                Unfolded::Complex(complex) => complex.run_line(pool, from, to, &scaling.1),
                Unfolded::Real(real) => real.run_line(pool, [from, to], direction, scaling),
            }
        }
    }

    /// [`run_lone`](Self::run_lone) for an input and an output with any stride, through the stack.
    /// Returns `None`, having done nothing, if they are too long for that.
    ///
    /// # Safety
    /// The views must be lines of the program, as [`run`](Self::run) asks of a call's.
    pub unsafe fn run_lone_strided(
        &self,
        pool: &ThreadPool,
        direction: Direction,
        views: [&RawView; 2],
    ) -> Option<Result<(), Error>> {
        let axis = self.axes.len() - 1;
        let [from, to] = views.map(|view| StridedLines {
            start: view.origin(),
            element: view.element(),
            distance: 0,
            stride: view.layout().strides()[axis],
            len: view.shape()[axis],
        });
        if [from, to].iter().any(|line| line.len * line.parts() > MAX_LONE_REALS) {
            return None;
        }
        let mut buffers = [const { MaybeUninit::<StackLine<T>>::uninit() }; 2];
        let [input, output] = buffers.each_mut().map(|buffer| buffer.as_mut_ptr().cast::<T>());
        let dense = |line: StridedLines, buffer| {
            if line.stride == 1 { line.lines().line(0) } else { buffer }
        };
        // SAFETY: the caller vouches for the lines, and each buffer holds one.
        Some(unsafe {
            if from.stride != 1 {
                from.copy_run::<T, true>(0..from.len, input);
            }
            self.run_lone(pool, axis, direction, dense(from, input), dense(to, output)).map(|()| {
                if to.stride != 1 {
                    to.copy_run::<T, false>(0..to.len, output);
                }
            })
        })
    }

    /// The most bytes that a call borrows from the pool of scratch.
    pub fn workspace(&self, pool: &ThreadPool, Call { program, region, .. }: &Call) -> usize {
        let points = if program.steps.len() == 1 { usize::MAX } else { Self::SLAB_POINTS };
        let slabs = Slabs::new(region, Step::axes(&program.steps), points);
        let at_once =
            Executor::items_at_once(pool, slabs.count(), slab_cycles(&slabs, program.steps.len()));
        // The threads share a slab's steps only if they do not each have a slab.
        let (step_pool, mut most) = (Some(pool).filter(|_| at_once == 1), 0);
        let Ok(()) = slabs.each(0..1, None, |slab| {
            for step in &program.steps {
                let footprint = self.axis(step.axis.index).footprint(step_pool, step, slab);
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

/// Runs the steps of a call, slab by slab.
struct SlabRunner<'a, 'executor, T> {
    engine: &'a Engine<T>,
    call: &'a Call<'a>,
    exceeds_cache: bool,
    executor: &'a mut Executor<'executor>,
}

impl<'a, 'executor, T: Float> SlabRunner<'a, 'executor, T> {
    /// # Safety
    /// The call must meet the conditions of [`Engine::run`]. Runners that exist at the same time
    /// must be given slabs that do not overlap.
    #[inline(always)]
    unsafe fn new(
        engine: &'a Engine<T>,
        call: &'a Call<'a>,
        exceeds_cache: bool,
        executor: &'a mut Executor<'executor>,
    ) -> Self {
        Self { engine, call, exceeds_cache, executor }
    }
    /// Runs the whole call. `stores` is how a program of one step should write.
    fn run_all(&mut self, stores: Stores) -> Result<(), Error> {
        let Call { program, region, .. } = self.call;
        if let [step] = &program.steps[..] {
            return self.run(step, region, stores);
        }
        let slabs = Slabs::new(region, Step::axes(&program.steps), Engine::<T>::SLAB_POINTS);
        let (steps, work_bytes) = (0..program.steps.len(), program.work_bytes(slabs.points()));
        let Self { engine, call, exceeds_cache, .. } = *self;
        if slabs.count() == 1
            && Grid::threads_for(slab_cycles(&slabs, 1)) > 1
            && !self.executor.gains_by_exchanging(program.traffic_bytes / 2)
        {
            let alone = &mut Executor::Serial(&mut Shared::lease(0)?);
            // SAFETY: it is this runner's call, which that one runs in its place.
            let mut runner = unsafe { SlabRunner::new(engine, call, exceeds_cache, alone) };
            return runner.run_slabs(steps, &slabs, work_bytes);
        }
        self.run_slabs(steps, &slabs, work_bytes)
    }

    /// Shares `slabs` among the threads, and runs `steps` on each. Each thread has a workspace of
    /// `work_bytes` for the slab that it is working on.
    fn run_slabs(
        &mut self,
        steps: Range<usize>,
        slabs: &Slabs,
        work_bytes: usize,
    ) -> Result<(), Error> {
        let Self { engine, call, exceeds_cache, .. } = *self;
        self.executor.parallel_for(
            slabs.count(),
            slab_cycles(slabs, steps.len()),
            &|executor, numbers| {
                let work = Shared::lease(work_bytes)?;
                // SAFETY: it is this runner's call, and each slab goes to one thread.
                let mut runner = unsafe { SlabRunner::new(engine, call, exceeds_cache, executor) };
                let work = (work_bytes > 0).then(|| Global::new(work.start()));
                slabs.each(numbers, work, |slab| runner.descend(steps.clone(), slab))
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
                    self.run_slabs(first..steps.start, &slabs, 0)?;
                }
            }
        }
        Ok(())
    }

    fn run(&mut self, step: &Step, region: &Region, stores: Stores) -> Result<(), Error> {
        let cache =
            CachePolicy { exceeds_cache: self.exceeds_cache && step.from == Role::Input, stores };
        // SAFETY: the region is this runner's slab of a call that `new` vouched for. A weighted
        // step reads a complex spectrum in the type of the arithmetic.
        unsafe {
            if step.weighted {
                spectrum_product::multiply_by_spectrum::<T>(
                    self.executor,
                    region,
                    step.from,
                    self.call.conjugate,
                )?;
            }
            self.engine.axis(step.axis.index).run(self.executor, step, region, cache)
        }
    }
}

/// The cost model for the active SIMD level, with arithmetic in `T`.
fn model<T: Float>() -> Result<CpuModel> {
    let level = Level::active()?;
    let has_fixed_size_kernels = level.has_fixed_size_kernels();
    Ok(CpuModel { lanes: level.lanes::<T>(), real_bytes: size_of::<T>(), has_fixed_size_kernels })
}

/// The forward transform of `values`. Both backends make Rader's and Bluestein's weights with it.
pub(crate) fn host_transform(values: &[Complex64]) -> Result<Vec<Complex64>> {
    let model = model::<f64>()?;
    let transform = ComplexTransform::<f64>::new(&model.recipe(values.len(), 1))?;
    let mut spectrum = try_table(values.len(), |_| Complex64::ZERO)?;
    let line = |start: *const Complex64| Lines::dense(start.cast_mut().cast(), 0);
    // SAFETY: both are dense lines of the transform's length, and only the spectrum is written.
    unsafe {
        let job = Job::new(line(values.as_ptr()), line(spectrum.as_mut_ptr()), 1);
        transform.run(&mut Executor::Serial(&mut Shared::lease(0)?), &job)?;
    }
    Ok(spectrum)
}
