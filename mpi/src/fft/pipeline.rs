//! What the complex and the real plan share: their memory, and the collective check of each call's
//! arguments.

use std::cell::RefCell;

use warpmath_device::{
    AnyDevice, Array, AsView, AsViewMut, Complex, Device, Element, Real, Result, View, ViewMut,
};
use warpmath_fft::Fft;
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut, ensure};

use super::block::Block;
use super::call::Execution;
use super::plan::{Decomposition, Options, ROUTINE};
use super::redistribute::{LocalBlock, Redistributor};
use super::stages::{SignalFft, Stages};
use crate::comm::Comm;
use crate::consensus::DeferredError;
use crate::staging::StagingBuffers;

pub(super) struct Pipeline<T, F> {
    comm: Comm,
    dev: AnyDevice,
    pub plan: Decomposition,
    stages: Stages<T, F>,
    memory: RefCell<Memory<Complex<T>>>,
}

struct Memory<T> {
    y: Array<T>,
    window: Array<T>,
    staging: StagingBuffers<T>,
}

impl<T: Real, F: SignalFft<T>> Pipeline<T, F> {
    pub fn new(comm: Comm, dev: AnyDevice, options: Options) -> Result<Self> {
        let Options { shape, grid, is_transposed, norm } = options;
        let points = [F::spectrum_len(shape[2]), size_of::<Complex<T>>()];
        let plan = Decomposition::new(&options, points, [comm.rank(), comm.size()]);
        let with_pencil = plan.and_then(|plan| Ok((dev.zeros(plan.y.shape())?, plan)));
        let arguments = format!(
            "{shape:?} of {} on a grid of {:?}{} with the norm {norm:?}",
            ElementType::of::<F::Signal>(),
            grid.parts(comm.size(), [shape[1], points[0]]),
            if is_transposed { " transposed" } else { "" }
        );
        // The rest of the planning visits every round, so a shape that some rank cannot hold must
        // end here.
        let (y, plan) = comm.agree(ROUTINE, &arguments, with_pencil)?;

        let prepare = || {
            let [window, staging] = plan.buffer_lens();
            let (window, staging) =
                (dev.zeros(window)?, StagingBuffers::new(&dev, staging, staging)?);
            Ok((Stages::new(&dev, &plan, norm)?, RefCell::new(Memory { y, window, staging })))
        };
        let (stages, memory) = comm.agree(ROUTINE, "", prepare())?;
        Ok(Self { comm, dev, plan, stages, memory })
    }

    pub fn workspace_bytes(&self) -> usize {
        let Memory { y, window, staging: StagingBuffers { outgoing, incoming } } =
            &*self.memory.borrow();
        let counts = [y, window, outgoing, incoming].map(|array| array.shape().iter().product());
        size_of::<Complex<T>>() * counts.iter().sum::<usize>() + self.stages.workspace_bytes()
    }

    pub fn forward(&self, signal: View<F::Signal>, mut to: ViewMut<Complex<T>>) -> Result<()> {
        let checks = (self.check_input("signal", &self.plan.signal, &signal))
            .and(self.check_output("spectrum", &self.plan.spectrum, &mut to));
        self.call("a call of `forward`", checks, |call| {
            call.read_signal(signal)?;
            call.write_spectrum(to)
        })
    }

    pub fn inverse(&self, spectrum: View<Complex<T>>, mut to: ViewMut<F::Signal>) -> Result<()> {
        let checks = (self.check_input("spectrum", &self.plan.spectrum, &spectrum))
            .and(self.check_output("signal", &self.plan.signal, &mut to));
        self.call("a call of `inverse`", checks, |call| {
            call.read_spectrum(spectrum)?;
            call.write_signal(to)
        })
    }

    fn call(
        &self,
        direction: &str,
        checks: Result<()>,
        run: impl FnOnce(&mut Execution<T, F>) -> Result<()>,
    ) -> Result<()> {
        let Self { comm, dev, plan, stages, memory } = self;
        comm.agree(ROUTINE, direction, checks)?;
        let Memory { y, window, staging } = &mut *memory.borrow_mut();
        let redistributor = Redistributor {
            comm,
            dev,
            staging,
            piece: plan.piece,
            deferred: DeferredError::default(),
        };
        let y = LocalBlock(y.as_view_mut(), plan.y.clone());
        let mut call = Execution { plan, stages, y, window, redistributor };
        let outcome = run(&mut call).and(call.redistributor.deferred.outcome());
        comm.agree(ROUTINE, direction, outcome)
    }

    fn check_input<E: Element>(&self, name: &str, block: &Block, view: &View<E>) -> Result<()> {
        Backend::of(&self.dev).acquire_read(ROUTINE, name, RawView::of(view))?;
        check_shape(name, block, view.shape())
    }

    fn check_output<E: Element>(
        &self,
        name: &str,
        block: &Block,
        view: &mut ViewMut<E>,
    ) -> Result<()> {
        Backend::of(&self.dev).acquire_write(ROUTINE, name, &RawViewMut::of(view))?;
        check_shape(name, block, view.shape())
    }
}

impl<T: Real> Pipeline<T, Fft<T>> {
    pub fn forward_in_place(&self, mut data: ViewMut<Complex<T>>) -> Result<()> {
        self.call("a call of `forward`", self.check_in_place(&mut data), |call| {
            call.read_signal(data.as_view())?;
            call.write_spectrum(data)
        })
    }

    pub fn inverse_in_place(&self, mut data: ViewMut<Complex<T>>) -> Result<()> {
        self.call("a call of `inverse`", self.check_in_place(&mut data), |call| {
            call.read_spectrum(data.as_view())?;
            call.write_signal(data)
        })
    }

    fn check_in_place(&self, data: &mut ViewMut<Complex<T>>) -> Result<()> {
        ensure!(
            !self.plan.is_transposed(),
            InvalidArgument,
            "{ROUTINE}: the plan is transposed; expected one that is not, for a transform in place"
        );
        self.check_output("data", &self.plan.signal, data)
    }
}

fn check_shape(name: &str, block: &Block, shape: &[usize]) -> Result<()> {
    ensure!(
        shape == block.shape(),
        Shape,
        "{ROUTINE}: `{name}` has shape {shape:?}; expected {:?}, that of this rank's block",
        block.shape()
    );
    Ok(())
}
