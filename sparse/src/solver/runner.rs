//! One solve: its operators, its chain of sweeps, and the host's looks at how far that has come.

use std::ops::ControlFlow;

use warpmath_device::{AnyDevice, Complex64, Result};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use super::Report;
use super::cycles::ROUTINE;
use super::joint::Joint;
use super::scaling::{Magnitude, Units};
use super::workspace::Scalars;
use crate::precision::Precision;
use crate::sweep::{Aim, FIRST_FREE, Kind, REACHED, RESIDUAL, SPARE, Slot, Sweep};

/// A `LinearOperator` without its type.
pub(super) trait Operator {
    fn shape(&self) -> [usize; 2];
    fn apply(&mut self, dev: &AnyDevice, x: &RawView, y: &mut RawViewMut) -> Result<()>;
}

pub(super) type Callback<'a> = dyn FnMut(&Report) -> ControlFlow<()> + 'a;

pub(super) enum Preconditioner<'a> {
    None,
    Weights(&'a RawView<'a>),
    Operator(&'a mut dyn Operator),
}

impl Preconditioner<'_> {
    pub fn description(&self) -> &'static str {
        match self {
            Self::None => "no preconditioner",
            Self::Weights(_) => "Jacobi",
            Self::Operator(_) => "a preconditioner",
        }
    }
}

pub(super) struct Problem<'a> {
    pub device: &'a AnyDevice,
    pub a: &'a mut dyn Operator,
    pub preconditioner: Preconditioner<'a>,
    pub callback: Option<&'a mut Callback<'a>>,
    /// Only if other processes hold some of the rows.
    pub joint: Option<&'a mut Joint>,
}

/// Why a cycle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// By the method's own residual.
    Converged,
    /// BiCGSTAB's residual has come to be orthogonal to its shadow, within rounding.
    Lost,
    Breakdown,
    Stopped,
    /// It has had all its iterations.
    Exhausted,
    /// The unit of the residual has moved, before the first iteration.
    Rescaled,
}

/// All vectors that it is given are contiguous, on its device, and alike in type and length.
pub(super) struct Runner<'a, 'scalars> {
    problem: Problem<'a>,
    scalars: &'scalars mut Scalars,
    /// The number of the last sweep, and the one that must have run for the next to run.
    queued: f64,
    after: f64,
    /// Those that the host has seen complete, and the last sweep of each that is queued beyond.
    pub iterations: usize,
    unseen: Vec<f64>,
    limit: usize,
    is_look_pending: bool,
    pub aim: Aim,
    /// The method's own squared residual after the last iteration that was counted.
    pub estimate: f64,
    square_of_b: f64,
    pub units: Units,
}

impl<'a, 'scalars> Runner<'a, 'scalars> {
    pub fn new(
        problem: Problem<'a>,
        scalars: &'scalars mut Scalars,
        limit: usize,
        precision: Precision,
    ) -> Self {
        Self {
            problem,
            scalars,
            queued: 0.0,
            after: 0.0,
            iterations: 0,
            unseen: Vec::new(),
            limit,
            is_look_pending: false,
            aim: Aim { target: 0.0, noise: 0.0 },
            estimate: 0.0,
            square_of_b: 1.0,
            units: Units::new(precision),
        }
    }

    pub fn aim_at(&mut self, aim: Aim, square_of_b: f64) {
        (self.aim, self.square_of_b) = (aim, square_of_b);
    }

    pub fn iterations_left(&self) -> usize {
        self.limit - self.iterations
    }

    pub fn slots(&self) -> usize {
        self.scalars.capacity()
    }

    /// `y = A x`
    pub fn apply(&mut self, x: &RawView, y: &mut RawViewMut) -> Result<()> {
        let outcome = self.problem.a.apply(self.problem.device, x, y);
        self.defer_if_joint(outcome)
    }

    fn defer_if_joint(&mut self, outcome: Result<()>) -> Result<()> {
        match (outcome, &mut self.problem.joint) {
            (Err(cause), Some(joint)) => joint.defer(cause),
            (outcome, _) => outcome?,
        }
        Ok(())
    }

    pub fn is_preconditioned(&self) -> bool {
        !matches!(self.problem.preconditioner, Preconditioner::None)
    }

    pub fn weights(&self) -> Option<&'a RawView<'a>> {
        if let Preconditioner::Weights(weights) = self.problem.preconditioner {
            Some(weights)
        } else {
            None
        }
    }

    /// `y = M x`
    pub fn precondition(&mut self, x: &RawView, y: &mut RawViewMut) -> Result<()> {
        match &mut self.problem.preconditioner {
            Preconditioner::None => self.copy(x, y),
            &mut Preconditioner::Weights(weights) => {
                self.sweep(Sweep::new(Kind::Weigh), &[y], &[x, weights])
            }
            Preconditioner::Operator(m) => {
                let outcome = m.apply(self.problem.device, x, y);
                self.defer_if_joint(outcome)
            }
        }
    }

    /// `M x`, which is in `room`, or else `x` itself.
    pub fn preconditioned<'v>(
        &mut self,
        x: &RawView<'v>,
        room: Option<&mut RawViewMut<'v>>,
    ) -> Result<RawView<'v>> {
        room.map_or(Ok(*x), |room| self.precondition(x, room).map(|()| **room))
    }

    pub fn copy(&self, from: &RawView, to: &mut RawViewMut) -> Result<()> {
        Backend::of(self.problem.device).copy(ROUTINE, from, to)
    }

    /// Lets the next sweep run even if the chain has halted.
    pub fn resume(&mut self) -> &mut Self {
        self.after = 0.0;
        self
    }

    pub fn sweep(
        &mut self,
        mut sweep: Sweep,
        outputs: &[&RawViewMut],
        inputs: &[&RawView],
    ) -> Result<()> {
        self.queued += 1.0;
        sweep.link.number = self.queued;
        sweep.link.after = std::mem::replace(&mut self.after, self.queued);
        let backend = Backend::of(self.problem.device);
        self.scalars.with_chain(|chain| {
            // SAFETY: the vectors are a runner's, and each method keeps within the slots.
            unsafe { sweep.run(backend, Some(chain), outputs, inputs) }
        })?;
        let (Some(joint), sums) =
            (&mut self.problem.joint, sweep.link.sums.map(|slot| slot as usize))
        else {
            return Ok(());
        };
        if sweep.link.sums == [SPARE; 2] {
            return Ok(());
        }
        self.scalars.revise(self.problem.device, sums[0].max(sums[1]) + 1, |slots| {
            let totals = joint.sum(sums.map(|slot| slots[slot]))?;
            // A sweep that has halted leaves earlier totals in its slots.
            if slots[REACHED as usize].re == sweep.link.number {
                [slots[sums[0]], slots[sums[1]]] = totals;
            }
            Ok(())
        })
    }

    /// Waits for the magnitude of each of `vectors`. It overwrites two free slots for each.
    pub fn measure<const N: usize>(&mut self, vectors: [&RawView; N]) -> Result<[Magnitude; N]> {
        for (slot, vector) in (FIRST_FREE..).step_by(2).zip(vectors) {
            self.resume().sweep(Magnitude::sweep([slot, slot + 1]), &[], &[vector])?;
        }
        let rows = vectors[0].layout().count();
        let all_rows = self.problem.joint.as_ref().map_or(rows, |joint| joint.all_rows());
        let sums = &self.look(FIRST_FREE + 2 * N as Slot)?[FIRST_FREE as usize..];
        Ok(std::array::from_fn(|i| Magnitude::of([sums[2 * i].re, sums[2 * i + 1].re], all_rows)))
    }

    /// Finds the units from a solve's first `r`, `z = M r` and `q = A z`, and later does nothing.
    /// It must come before any free slot is in use. False means that the cycle must start again.
    pub fn settle_units(&mut self, vectors: [&RawView; 3]) -> Result<bool> {
        if !self.units.is_settled() {
            let magnitudes = self.measure(vectors)?;
            self.units.settle(magnitudes);
        }
        Ok(self.units.is_settled())
    }

    /// True if iterations are queued ahead: on a GPU, unless each sum passes through the host.
    fn runs_ahead(&self) -> bool {
        self.scalars.is_remote() && self.problem.joint.is_none()
    }

    /// Waits for the first `count` slots.
    pub fn look(&mut self, count: Slot) -> Result<&[Complex64]> {
        self.scalars.request(self.problem.device, count as usize)?;
        self.scalars.receive()
    }

    /// The slots as the last [`look`](Self::look) found them, if no sweep has followed it.
    pub fn seen(&self) -> Result<&[Complex64]> {
        self.scalars.receive()
    }

    /// Waits for the real parts of some of the slots that all methods have.
    pub fn read<const N: usize>(&mut self, slots: [Slot; N]) -> Result<[f64; N]> {
        self.look(FIRST_FREE).map(|values| slots.map(|slot| values[slot as usize].re))
    }

    /// How many iterations to queue between two looks. Those beyond the end are wasted, so they are
    /// a small share of all.
    pub fn stride(&self) -> usize {
        if self.runs_ahead() { (self.iterations / 8).clamp(2, 16) } else { 1 }
    }

    /// Counts an iteration that left the squared residual `square`, and says if it was the last.
    pub fn count(&mut self, square: f64) -> Option<Ending> {
        self.iterations += 1;
        self.estimate = square;
        let relative_residual = (square / self.square_of_b).sqrt();
        let report = Report { iterations: self.iterations, relative_residual };
        let stops = self.problem.callback.as_mut().is_some_and(|f| f(&report).is_break());
        if self.problem.joint.as_ref().map_or(stops, |joint| joint.stops(stops)) {
            Some(Ending::Stopped)
        } else if square <= self.aim.target {
            Some(Ending::Converged)
        } else {
            (self.iterations_left() == 0).then_some(Ending::Exhausted)
        }
    }

    /// Notes that the last sweep ended an iteration, with its residual in [`RESIDUAL`].
    ///
    /// A GPU's answer is left for [`poll`](Self::poll), so that it has work while the host waits.
    pub fn end_iteration(&mut self) -> Result<Option<Ending>> {
        self.unseen.push(self.queued);
        let is_last = self.unseen.len() == self.iterations_left();
        if is_last || self.unseen.len() >= self.stride() || self.problem.callback.is_some() {
            self.scalars.request(self.problem.device, FIRST_FREE as usize)?;
            self.is_look_pending = true;
        }
        if is_last || !self.runs_ahead() { self.poll() } else { Ok(None) }
    }

    /// Must come before the next iteration changes `x`.
    pub fn poll(&mut self) -> Result<Option<Ending>> {
        if !std::mem::take(&mut self.is_look_pending) {
            return Ok(None);
        }
        let slots = self.scalars.receive()?;
        let [reached, square] = [REACHED, RESIDUAL].map(|slot| slots[slot as usize].re);
        let halt = match (self.aim.is_met(slots), self.aim.is_lost(slots)) {
            (true, _) => Ending::Converged,
            (_, true) if square.is_finite() => Ending::Lost,
            _ => Ending::Breakdown,
        };
        let complete = self.unseen.partition_point(|&last| last <= reached);
        let has_halted = complete < self.unseen.len() || !square.is_finite();
        self.unseen.clear();
        // With a callback there is at most one.
        self.iterations += complete.saturating_sub(1);
        let ending = if complete > 0 { self.count(square) } else { None };
        Ok(ending.or(has_halted.then_some(halt)))
    }
}
