//! What every plan does: check its arguments, make them canonical, and pick the backend.

use std::fmt;
use std::sync::Arc;

use warpmath_device::backend::{Backend, ElementType, Layout, RawView, RawViewMut, ensure, error};
use warpmath_device::{AnyDevice, Device, Result};

use crate::builder::Options;
use crate::plan::{Direction, Job, MAX_LEN};
use crate::{cpu, cuda};

#[derive(Clone)]
pub(crate) struct Transform {
    device: AnyDevice,
    layout: Layout,
    axis: usize,
    /// By [`Direction`].
    scales: [f64; 2],
    engine: Arc<Engine>,
}

enum Engine {
    Cpu(cpu::Engine<f64>),
    Cuda(cuda::Engine),
}

impl Transform {
    pub fn new(device: AnyDevice, real: ElementType, options: &Options) -> Result<Self> {
        let _span = tracing::info_span!("plan", routine = "fft", shape = ?options.shape).entered();
        let layout = Layout::contiguous("fft", &options.shape)?;
        let axis = only_axis(options)?;
        let len = options.shape[axis];
        ensure!(
            real == ElementType::F64,
            InvalidArgument,
            "fft: the type is {real}; only f64 is supported"
        );
        ensure!(
            len.is_power_of_two() && len <= MAX_LEN,
            InvalidArgument,
            "fft: the length is {len}; only powers of two up to {MAX_LEN} are supported"
        );
        let engine = match Backend::of(&device) {
            Backend::Cpu(_) => Engine::Cpu(cpu::Engine::new(len)?),
            Backend::Cuda(stream) => Engine::Cuda(cuda::Engine::new(
                stream,
                &Job::new(&layout, &layout, axis, Direction::Forward, 1.0),
            )?),
        };
        let scales = [Direction::Forward, Direction::Inverse]
            .map(|direction| options.norm.scale(direction, len));
        Ok(Self { device, layout, axis, scales, engine: Arc::new(engine) })
    }

    pub fn on(&self, stream: AnyDevice) -> Result<Self> {
        ensure!(
            Backend::of(&stream).same_processor(Backend::of(&self.device)),
            WrongDevice,
            "fft: `stream` is of another device, {}; expected one of the plan's, {}",
            stream.info().name,
            self.device.info().name
        );
        Ok(Self { device: stream, ..self.clone() })
    }

    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// Works in place if there is no `from`.
    pub fn run(
        &self,
        direction: Direction,
        from: Option<&RawView>,
        to: &mut RawViewMut,
    ) -> Result<()> {
        let backend = Backend::of(&self.device);
        let (input, output) = match (from, direction) {
            (None, _) => ("data", "data"),
            (_, Direction::Forward) => ("signal", "spectrum"),
            (_, Direction::Inverse) => ("spectrum", "signal"),
        };
        if let Some(from) = from {
            self.check_shape(input, from)?;
            backend.admit_input("fft", input, from)?;
        }
        self.check_shape(output, to)?;
        backend.admit_output("fft", output, to)?;

        let source = from.unwrap_or(to).layout();
        let job =
            Job::new(source, to.layout(), self.axis, direction, self.scales[direction as usize]);
        match (backend, &*self.engine) {
            (Backend::Cpu(processor), Engine::Cpu(engine)) => engine.run(processor, &job, from, to),
            (Backend::Cuda(stream), Engine::Cuda(engine)) => engine.run(stream, &job, from, to),
            _ => unreachable!("a plan stays on its processor"),
        }
    }

    #[inline(always)]
    fn check_shape(&self, argument: &str, view: &RawView) -> Result<()> {
        ensure!(
            view.layout().has_shape(self.shape()),
            Shape,
            "fft: `{argument}` has shape {:?}; expected the plan's, {:?}",
            view.shape(),
            self.shape()
        );
        Ok(())
    }
}

/// Checks the axes, and finds the one that is longer than 1.
fn only_axis(Options { shape, axes, .. }: &Options) -> Result<usize> {
    let mut resolved = Vec::new();
    for &given in axes {
        let axis =
            if given < 0 { shape.len().checked_add_signed(given) } else { Some(given as usize) };
        let absent = || {
            error!(InvalidArgument, "fft: `axes` has {given}; expected an axis of shape {shape:?}")
        };
        let axis = axis.filter(|&axis| axis < shape.len()).ok_or_else(absent)?;
        ensure!(
            !resolved.contains(&axis),
            InvalidArgument,
            "fft: `axes` is {axes:?}; expected axis {axis} only once"
        );
        ensure!(
            shape[axis] > 0,
            InvalidArgument,
            "fft: axis {axis} of shape {shape:?} has length 0; expected at least 1"
        );
        resolved.push(axis);
    }
    ensure!(
        resolved.iter().filter(|&&axis| shape[axis] > 1).count() <= 1,
        InvalidArgument,
        "fft: `axes` is {axes:?}; only transforms along one axis are supported"
    );
    let longest = resolved.into_iter().max_by_key(|&axis| shape[axis]);
    longest.ok_or_else(|| {
        error!(InvalidArgument, "fft: there is no axis to transform; expected at least one")
    })
}

impl fmt::Debug for Transform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "axis {} of {:?} on {}", self.axis, self.shape(), self.device.info().name)
    }
}
