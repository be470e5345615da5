//! What lies behind every public plan type: it checks the arguments of a call, and hands the call
//! to the backend.

pub(crate) mod cache;

use std::fmt;
use std::sync::Arc;

use warpmath_device::{AnyDevice, Device, Result};
use warpmath_runtime::cuda::compiling_in_parallel;
use warpmath_runtime::cuda::unrecorded;
use warpmath_runtime::{
    Backend, ElementType, Layout, MAX_RANK, Purpose, RawArray, RawView, RawViewMut, ensure,
};
use warpmath_simt::{Global, ThreadPool};

use crate::plan::{Direction, Family, Operand, Problem, Program, Region, Role};
use crate::{cpu, cuda};

/// A plan, and the stream that it runs on.
#[derive(Clone)]
pub(crate) struct Transform {
    device: AnyDevice,
    plan: Arc<SharedPlan>,
}

/// The part of a plan that all of its clones and streams share.
struct SharedPlan {
    problem: Problem,
    /// Indexed by [`Direction`]. A convolution has only one program.
    programs: Vec<Program>,
    engine: Engine,
    lone: Option<LoneLine>,
}

/// What a plan of the shape `[n]` or `[1, n]` needs for a short route on the CPU. The general one
/// would take longer than a short transform.
struct LoneLine {
    rank: usize,
    /// The lengths of the signal and of the spectrum.
    lens: [usize; 2],
}

impl LoneLine {
    fn new(problem: &Problem, programs: &[Program], engine: &Engine) -> Option<Self> {
        let ([forward, _inverse], &([len] | [1, len])) =
            (programs.first_chunk()?, &problem.shape[..])
        else {
            return None;
        };
        let is_lone = match engine {
            Engine::CpuF32(engine) => engine.is_lone(forward),
            Engine::CpuF64(engine) => engine.is_lone(forward),
            _ => false,
        };
        let rank = problem.shape.len();
        (is_lone && forward.steps[0].axis.index == rank - 1)
            .then(|| Self { rank, lens: [len, forward.shape[rank - 1]] })
    }

    /// The stride of `view`, if it is a line of `len` with the plan's rank.
    #[inline(always)]
    fn stride(&self, view: &RawView, len: usize) -> Option<isize> {
        match (view.layout().shape(), view.layout().strides()) {
            (&[own], &[stride]) if own == len && self.rank == 1 => Some(stride),
            (&[1, own], &[_, stride]) if own == len && self.rank == 2 => Some(stride),
            _ => None,
        }
    }
}

/// The backend's tables and kernels.
enum Engine {
    /// An empty batch needs no tables, however long its lines.
    Idle,
    CpuF32(cpu::Engine<f32>),
    CpuF64(cpu::Engine<f64>),
    Cuda(cuda::Engine),
}

/// One call of a plan, whose arguments have been checked.
pub(crate) struct Call<'a> {
    pub program: &'a Program,
    pub region: Region<'a>,
    /// True if a convolution multiplies by the conjugates of its weights.
    pub conjugate: bool,
}

impl Transform {
    pub fn new(device: AnyDevice, problem: Problem) -> Result<Self> {
        let _span = tracing::info_span!("plan", routine = "fft", shape = ?problem.shape).entered();
        let mut programs = vec![Program::new(&problem, Direction::Forward)];
        if problem.family != Family::Convolution {
            programs.push(Program::new(&problem, Direction::Inverse));
        }
        let engine = match (Backend::of(&device), programs[0].real()) {
            _ if programs[0].is_empty() => Engine::Idle,
            (Backend::Cpu(_), ElementType::F32) => Engine::CpuF32(cpu::Engine::new(&programs)?),
            (Backend::Cpu(_), _) => Engine::CpuF64(cpu::Engine::new(&programs)?),
            (Backend::Cuda(stream), _) => {
                Engine::Cuda(unrecorded(|| cuda::Engine::new(stream, &programs))?)
            }
        };
        let lone = LoneLine::new(&problem, &programs, &engine);
        Ok(Self { device, plan: Arc::new(SharedPlan { problem, programs, engine, lone }) })
    }

    pub fn on(&self, stream: AnyDevice) -> Result<Self> {
        ensure!(
            self.runs_on(&stream),
            WrongDevice,
            "fft: `stream` is of another device, {}; expected one of the plan's, {}",
            stream.info().name,
            self.device.info().name
        );
        Ok(Self { device: stream, plan: self.plan.clone() })
    }

    pub fn runs_on(&self, stream: &AnyDevice) -> bool {
        Backend::of(stream).same_processor(Backend::of(&self.device))
    }

    pub fn problem(&self) -> &Problem {
        &self.plan.problem
    }

    #[inline]
    pub fn spectrum_shape(&self) -> &[usize] {
        &self.plan.programs[0].shape
    }

    pub fn recipe(&self) -> String {
        let lines = match &self.plan.engine {
            Engine::Idle => vec!["nothing: the batch is empty".into()],
            Engine::CpuF32(engine) => engine.recipe(&self.plan.programs[0]),
            Engine::CpuF64(engine) => engine.recipe(&self.plan.programs[0]),
            Engine::Cuda(engine) => engine.recipe(),
        };
        lines.join("\n")
    }

    pub fn workspace_bytes(&self) -> usize {
        let bytes = |call: &Call| match (Backend::of(&self.device), &self.plan.engine) {
            (Backend::Cpu(threads), Engine::CpuF32(engine)) => engine.workspace(threads, call),
            (Backend::Cpu(threads), Engine::CpuF64(engine)) => engine.workspace(threads, call),
            (_, Engine::Cuda(engine)) => engine.workspace(call),
            (_, Engine::Idle) => 0,
            _ => unreachable!("a plan stays on its processor"),
        };
        let programs = self.plan.programs.iter();
        programs.map(|program| Call::dry_run(program, bytes)).fold(0, usize::max)
    }

    pub fn run(&self, direction: Direction, from: &RawView, to: &mut RawViewMut) -> Result<()> {
        self.run_lone(direction, from, to).unwrap_or_else(|| self.run_any(direction, from, to))
    }

    #[inline(never)]
    fn run_any(&self, direction: Direction, from: &RawView, to: &RawViewMut) -> Result<()> {
        let signal = ("signal", &*self.plan.problem.shape);
        let spectrum = ("spectrum", self.spectrum_shape());
        let (input, output) =
            if direction == Direction::Forward { (signal, spectrum) } else { (spectrum, signal) };
        self.acquire_read(input, from)?;
        self.acquire_write(output, to)?;
        self.execute(self.call(direction, Operand::of(from), Operand::of(to.view())), &[from], to)
    }

    pub fn run_in_place(&self, direction: Direction, data: &mut RawViewMut) -> Result<()> {
        self.run_lone(direction, data.view(), data).unwrap_or_else(|| {
            self.acquire_write(("data", self.spectrum_shape()), data)?;
            let operand = Operand::of(data.view());
            self.execute(self.call(direction, operand, operand), &[], data)
        })
    }

    /// Takes the short route of a [`LoneLine`]. Returns `None` for arguments that do not fit it.
    #[inline(always)]
    fn run_lone(
        &self,
        direction: Direction,
        from: &RawView,
        to: &RawViewMut,
    ) -> Option<Result<()>> {
        let (lone, backend @ Backend::Cpu(pool)) =
            (self.plan.lone.as_ref()?, Backend::of(&self.device))
        else {
            return None;
        };
        let way = direction as usize;
        let strides =
            [lone.stride(from, lone.lens[way])?, lone.stride(to.view(), lone.lens[1 - way])?];
        backend.acquire_read("", "", from).and_then(|()| backend.acquire_write("", "", to)).ok()?;
        if strides != [1; 2] {
            return self.run_lone_strided(pool, direction, [from, to.view()]);
        }
        let (axis, from, to) =
            (lone.rank - 1, from.origin::<u8>().add(0), to.origin::<u8>().add(0));
        // SAFETY: the views are acquired, and each is one dense line of the plan.
        let outcome = unsafe {
            match &self.plan.engine {
                Engine::CpuF32(engine) => {
                    engine.run_lone(pool, axis, direction, from.cast(), to.cast())
                }
                Engine::CpuF64(engine) => {
                    engine.run_lone(pool, axis, direction, from.cast(), to.cast())
                }
                _ => return None,
            }
        };
        Some(outcome.map_err(Into::into))
    }

    /// The rest of [`run_lone`](Self::run_lone), for acquired lines of which one has a stride.
    #[inline(never)]
    fn run_lone_strided(
        &self,
        pool: &ThreadPool,
        direction: Direction,
        lines: [&RawView; 2],
    ) -> Option<Result<()>> {
        // SAFETY: the views are acquired, and each is one line of the plan.
        let outcome = unsafe {
            match &self.plan.engine {
                Engine::CpuF32(engine) => engine.run_lone_strided(pool, direction, lines),
                Engine::CpuF64(engine) => engine.run_lone_strided(pool, direction, lines),
                _ => None,
            }
        };
        outcome.map(|outcome| Ok(outcome?))
    }

    /// Runs a real transform in place, on lines that are padded to hold their spectra.
    pub fn run_padded(&self, direction: Direction, data: &mut RawViewMut) -> Result<()> {
        let (problem, mut shape) = (self.problem(), [0; MAX_RANK]);
        let last = problem.shape.len() - 1;
        ensure!(
            problem.halved_axis() == Some(last),
            InvalidArgument,
            "fft: the plan's `axes` are {:?}; expected them to end with axis {last}, for a real \
             transform in place",
            problem.axes
        );
        shape[..=last].copy_from_slice(self.spectrum_shape());
        shape[last] *= 2;
        self.acquire_write(("data", &shape[..=last]), data)?;

        let (signal, element) = (Operand::of(data.view()), problem.spectrum_element());
        let is_whole_pairs = signal.strides[last] == 1
            && signal.strides[..last].iter().all(|stride| stride % 2 == 0)
            && data.address().is_multiple_of(element.size() as u64);
        if !is_whole_pairs && data.layout().count() > 0 {
            let backend = Backend::of(&self.device);
            let mut packed = RawArray::copy_of("fft", backend, data.view(), Purpose::Workspace)?;
            self.run_padded(direction, &mut packed.view_mut())?;
            return backend.copy("fft", &packed.view(), data);
        }
        let mut strides = [1; MAX_RANK];
        (0..last).for_each(|axis| strides[axis] = signal.strides[axis] / 2);
        let spectrum = Operand { element, strides: &strides[..=last], ..signal };
        let (from, to) =
            if direction == Direction::Forward { (signal, spectrum) } else { (spectrum, signal) };
        self.execute(self.call(direction, from, to), &[], data)
    }

    /// Runs a circular convolution, in place in `result` if there is no `signal`.
    pub fn convolve(
        &self,
        signal: Option<&RawView>,
        spectrum: &RawView,
        conjugate: bool,
        result: &mut RawViewMut,
    ) -> Result<()> {
        let weights = spectrum.broadcast("fft", "spectrum", self.spectrum_shape())?;
        if let Some(signal) = signal {
            self.acquire_read(("signal", &self.problem().shape), signal)?;
        }
        let signal = signal.unwrap_or(result.view());
        self.acquire_read(("spectrum", self.spectrum_shape()), &weights)?;
        self.acquire_write(("result", &self.problem().shape), result)?;
        let mut call =
            self.call(Direction::Forward, Operand::of(signal), Operand::of(result.view()));
        call.region.operands[Role::Weights as usize] = Operand::of(&weights);
        self.execute(Call { conjugate, ..call }, &[signal, &weights], result)
    }

    #[inline(always)]
    fn call<'a>(&'a self, direction: Direction, from: Operand<'a>, to: Operand<'a>) -> Call<'a> {
        let program = &self.plan.programs[direction as usize];
        let work = Operand { element: program.element(Role::Work), ..to };
        let region = Region { shape: &program.shape, operands: [from, to, work, work] };
        Call { program, region, conjugate: false }
    }

    /// Runs a call whose operands were made from `inputs` and `output`.
    #[inline(always)]
    fn execute(&self, call: Call, inputs: &[&RawView], output: &RawViewMut) -> Result<()> {
        // SAFETY: every caller has acquired the views on this backend, checked them against the
        // program's shapes, and borrowed the output mutably.
        unsafe {
            match (Backend::of(&self.device), &self.plan.engine) {
                (Backend::Cpu(threads), Engine::CpuF32(engine)) => Ok(engine.run(threads, &call)?),
                (Backend::Cpu(threads), Engine::CpuF64(engine)) => Ok(engine.run(threads, &call)?),
                (Backend::Cuda(stream), Engine::Cuda(engine)) => {
                    compiling_in_parallel(|| engine.run(stream, &call, inputs, output))
                }
                (_, Engine::Idle) => Ok(()),
                _ => unreachable!("a plan stays on its processor"),
            }
        }
    }

    #[inline(always)]
    fn acquire_read(&self, (argument, shape): (&str, &[usize]), view: &RawView) -> Result<()> {
        check_shape(argument, shape, view)?;
        Backend::of(&self.device).acquire_read("fft", argument, view)
    }

    #[inline(always)]
    fn acquire_write(&self, (argument, shape): (&str, &[usize]), view: &RawViewMut) -> Result<()> {
        check_shape(argument, shape, view.view())?;
        Backend::of(&self.device).acquire_write("fft", argument, view)
    }
}

impl Call<'_> {
    /// Passes `look` a call on contiguous arrays at null addresses, which is for measuring
    /// workspaces and finding kernels, and must not be run.
    pub fn dry_run<R>(program: &Program, look: impl FnOnce(&Call) -> R) -> R {
        let mut signal_shape = program.shape.clone();
        program.steps.iter().for_each(|step| signal_shape[step.axis.index] = step.axis.len);
        let [signal, spectrum] = [&signal_shape, &program.shape]
            .map(|shape| Layout::contiguous("fft", shape).expect("it was checked"));
        let operands = program.elements.map(|element| {
            let layout = if element == element.real() { &signal } else { &spectrum };
            Operand {
                origin: Global::new(std::ptr::null_mut()),
                element,
                strides: layout.strides(),
            }
        });
        look(&Call {
            program,
            region: Region { shape: &program.shape, operands },
            conjugate: false,
        })
    }
}

#[inline(always)]
pub(crate) fn check_shape(argument: &str, shape: &[usize], view: &RawView) -> Result<()> {
    ensure!(
        view.layout().has_shape(shape),
        Shape,
        "fft: `{argument}` has shape {:?}; expected the plan's, {shape:?}",
        view.shape()
    );
    Ok(())
}

impl fmt::Debug for Transform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Problem { axes, shape, .. } = self.problem();
        write!(f, "axes {axes:?} of {shape:?} on {}", self.device.info().name)
    }
}
