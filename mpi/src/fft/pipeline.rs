//! What every plan does: own its memory, and check each call's arguments on all ranks.

use std::cell::RefCell;

use warpmath_device::{
    AnyDevice, Array, AsView, AsViewMut, Complex, Device, Element, Real, Result, View, ViewMut,
};
use warpmath_fft::Fft;
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut, ensure};

use super::block::Block;
use super::call::Call;
use super::plan::{Options, Plan, ROUTINE};
use super::shuffle::{Held, Shuffler};
use super::stages::{First, Stages};
use crate::consensus::Attempt;
use crate::mailbox::Mailbox;
use crate::team::Team;

pub(super) struct Pipeline<T, F> {
    team: Team,
    dev: AnyDevice,
    pub plan: Plan,
    stages: Stages<T, F>,
    memory: RefCell<Memory<Complex<T>>>,
}

struct Memory<T> {
    y: Array<T>,
    window: Array<T>,
    mailbox: Mailbox<T>,
}

impl<T: Real, F: First<T>> Pipeline<T, F> {
    pub fn new(team: Team, dev: AnyDevice, options: Options) -> Result<Self> {
        let Options { shape, grid, is_transposed, norm } = options;
        let points = [F::spectrum_len(shape[2]), size_of::<Complex<T>>()];
        let plan = Plan::new(&options, points, [team.rank(), team.size()]);
        let with_pencil = plan.and_then(|plan| Ok((dev.zeros(plan.y.shape())?, plan)));
        let arguments = format!(
            "{shape:?} of {} on a grid of {:?}{} with the norm {norm:?}",
            ElementType::of::<F::Signal>(),
            grid.parts(team.size(), [shape[1], points[0]]),
            if is_transposed { " transposed" } else { "" }
        );
        // The rest goes through every round, so a shape that some rank cannot hold must end here.
        let (y, plan) = team.agree(ROUTINE, &arguments, with_pencil)?;

        let prepare = || {
            let [window, mailbox] = plan.buffer_lens();
            let (window, mailbox) = (dev.zeros(window)?, Mailbox::new(&dev, mailbox, mailbox)?);
            Ok((Stages::new(&dev, &plan, norm)?, RefCell::new(Memory { y, window, mailbox })))
        };
        let (stages, memory) = team.agree(ROUTINE, "", prepare())?;
        Ok(Self { team, dev, plan, stages, memory })
    }

    pub fn workspace_bytes(&self) -> usize {
        let Memory { y, window, mailbox: Mailbox { outgoing, incoming } } = &*self.memory.borrow();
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
        run: impl FnOnce(&mut Call<T, F>) -> Result<()>,
    ) -> Result<()> {
        let Self { team, dev, plan, stages, memory } = self;
        team.agree(ROUTINE, direction, checks)?;
        let Memory { y, window, mailbox } = &mut *memory.borrow_mut();
        let shuffler =
            Shuffler { team, dev, mailbox, piece: plan.piece, attempt: Attempt::default() };
        let y = Held(y.as_view_mut(), plan.y.clone());
        let mut call = Call { plan, stages, y, window, shuffler };
        let outcome = run(&mut call).and(call.shuffler.attempt.outcome());
        team.agree(ROUTINE, direction, outcome)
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
