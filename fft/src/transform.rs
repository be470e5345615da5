//! What every plan does: check its arguments, make them canonical, and pick the backend.

use std::fmt;
use std::sync::Arc;

use warpmath_device::{AnyDevice, Device, Result};
use warpmath_runtime::{
    Backend, ElementType, Layout, MAX_RANK, Purpose, RawArray, RawView, RawViewMut, ensure,
};
use warpmath_simt::Global;

use crate::plan::{Direction, Family, Operand, Place, Problem, Program, Region};
use crate::{cpu, cuda};

/// A plan, and the stream that it runs on.
#[derive(Clone)]
pub(crate) struct Transform {
    device: AnyDevice,
    plan: Arc<Plan>,
}

pub(crate) struct Plan {
    pub problem: Problem,
    /// By [`Direction`]; a convolution has only one.
    programs: Vec<Program>,
    engine: Engine,
}

enum Engine {
    /// An empty batch needs no tables, however long its lines.
    Idle,
    Single(cpu::Engine<f32>),
    Double(cpu::Engine<f64>),
    Cuda(cuda::Engine),
}

/// One call of a plan, whose arguments have been checked.
pub(crate) struct Call<'a> {
    pub program: &'a Program,
    pub region: Region<'a>,
    /// Whether the weights count as their conjugates.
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
            (Backend::Cpu(_), ElementType::F32) => Engine::Single(cpu::Engine::new(&programs[0])?),
            (Backend::Cpu(_), _) => Engine::Double(cpu::Engine::new(&programs[0])?),
            (Backend::Cuda(stream), _) => Engine::Cuda(cuda::Engine::new(stream, &programs)?),
        };
        Ok(Self { device, plan: Arc::new(Plan { problem, programs, engine }) })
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
            Engine::Single(engine) => engine.recipe(&self.plan.programs[0]),
            Engine::Double(engine) => engine.recipe(&self.plan.programs[0]),
            Engine::Cuda(engine) => engine.recipe(),
        };
        lines.join("\n")
    }

    pub fn workspace_bytes(&self) -> usize {
        let bytes = |call: &Call| match (Backend::of(&self.device), &self.plan.engine) {
            (Backend::Cpu(threads), Engine::Single(engine)) => engine.workspace(threads, call),
            (Backend::Cpu(threads), Engine::Double(engine)) => engine.workspace(threads, call),
            (_, Engine::Cuda(engine)) => engine.workspace(call),
            (_, Engine::Idle) => 0,
            _ => unreachable!("a plan stays on its processor"),
        };
        let programs = self.plan.programs.iter();
        programs.map(|program| Call::rehearse(program, bytes)).fold(0, usize::max)
    }

    pub fn run(&self, direction: Direction, from: &RawView, to: &mut RawViewMut) -> Result<()> {
        let signal = ("signal", &*self.plan.problem.shape);
        let spectrum = ("spectrum", self.spectrum_shape());
        let (input, output) =
            if direction == Direction::Forward { (signal, spectrum) } else { (spectrum, signal) };
        self.acquire_read(input, from)?;
        self.acquire_write(output, to)?;
        self.execute(self.call(direction, Operand::of(from), Operand::of(to)), &[from], to)
    }

    pub fn run_in_place(&self, direction: Direction, data: &mut RawViewMut) -> Result<()> {
        self.acquire_write(("data", self.spectrum_shape()), data)?;
        self.execute(self.call(direction, Operand::of(data), Operand::of(data)), &[], data)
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

        let (signal, element) = (Operand::of(data), problem.spectrum_element());
        let is_whole_pairs = signal.strides[last] == 1
            && signal.strides[..last].iter().all(|stride| stride % 2 == 0)
            && data.address().is_multiple_of(element.size() as u64);
        if !is_whole_pairs && data.layout().count() > 0 {
            let backend = Backend::of(&self.device);
            let mut packed = RawArray::copy_of("fft", backend, data, Purpose::Workspace)?;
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

    /// Works in place if there is no `signal`.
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
        let signal = signal.unwrap_or(result);
        self.acquire_read(("spectrum", self.spectrum_shape()), &weights)?;
        self.acquire_write(("result", &self.problem().shape), result)?;
        let mut call = self.call(Direction::Forward, Operand::of(signal), Operand::of(result));
        call.region.operands[Place::Weights as usize] = Operand::of(&weights);
        self.execute(Call { conjugate, ..call }, &[signal, &weights], result)
    }

    #[inline(always)]
    fn call<'a>(&'a self, direction: Direction, from: Operand<'a>, to: Operand<'a>) -> Call<'a> {
        let program = &self.plan.programs[direction as usize];
        let work = Operand { element: program.element(Place::Work), ..to };
        let region = Region { shape: &program.shape, operands: [from, to, work, work] };
        Call { program, region, conjugate: false }
    }

    /// The operands of `call` are made from `inputs` and `output`.
    #[inline(always)]
    fn execute(&self, call: Call, inputs: &[&RawView], output: &RawViewMut) -> Result<()> {
        // SAFETY: the views were admitted, and have the shapes that the program was made for.
        unsafe {
            match (Backend::of(&self.device), &self.plan.engine) {
                (Backend::Cpu(threads), Engine::Single(engine)) => Ok(engine.run(threads, &call)?),
                (Backend::Cpu(threads), Engine::Double(engine)) => Ok(engine.run(threads, &call)?),
                (Backend::Cuda(stream), Engine::Cuda(engine)) => {
                    engine.run(stream, &call, inputs, output)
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
        check_shape(argument, shape, view)?;
        Backend::of(&self.device).acquire_write("fft", argument, view)
    }
}

impl Call<'_> {
    /// Shows `look` a call on contiguous arrays that do not exist.
    pub fn rehearse<R>(program: &Program, look: impl FnOnce(&Call) -> R) -> R {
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
