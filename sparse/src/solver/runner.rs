//! Runs the steps of one solve: it applies the operators, queues the chain of vector operations,
//! and fetches the scalars that say how far the chain has come.

use std::ops::ControlFlow;

use warpmath_device::{AnyDevice, Complex64, Result};
use warpmath_runtime::cuda::Graph;
use warpmath_runtime::{Backend, RawView, RawViewMut};

use super::Report;
use super::collective::CollectiveState;
use super::cycles::ROUTINE;
use super::kernels::chain::{FIRST_FREE, REACHED, RESIDUAL, ScalarId, StoppingCriterion, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::scaling::{Magnitude, Units};
use super::tuning::{
    ITERATIONS_PER_WASTED, MAX_FETCH_INTERVAL, MAX_GRAPHS, MIN_FETCH_INTERVAL, MIN_GRAPH_ITERATIONS,
};
use super::workspace::Scalars;
use crate::common::precision::Precision;

/// A `LinearOperator` without its type.
pub(super) trait Operator {
    fn shape(&self) -> [usize; 2];
    fn apply(&mut self, dev: &AnyDevice, x: &RawView, y: &mut RawViewMut) -> Result<()>;
    fn apply_adjoint(&mut self, dev: &AnyDevice, x: &RawView, y: &mut RawViewMut) -> Result<()>;
}

pub(super) type Callback<'a> = dyn FnMut(&Report) -> ControlFlow<()> + 'a;

pub(super) enum Preconditioner<'a> {
    None,
    Jacobi(&'a RawView<'a>),
    Operator(&'a mut dyn Operator),
}

impl Preconditioner<'_> {
    pub fn description(&self) -> &'static str {
        match self {
            Self::None => "no preconditioner",
            Self::Jacobi(_) => "Jacobi",
            Self::Operator(_) => "a preconditioner",
        }
    }
}

pub(super) struct Problem<'a> {
    pub device: &'a AnyDevice,
    pub a: &'a mut dyn Operator,
    pub preconditioner: Preconditioner<'a>,
    pub callback: Option<&'a mut Callback<'a>>,
    /// Present if other processes hold some of the rows.
    pub collective: Option<&'a mut CollectiveState>,
}

/// Why a cycle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// The method's own residual has met the criterion.
    Converged,
    /// BiCGSTAB's residual has come to be orthogonal to its shadow, within rounding.
    RhoBreakdown,
    /// A coefficient is zero where it must not be, or is not finite.
    Breakdown,
    /// The callback asked to stop.
    Stopped,
    /// The cycle or the solve has had all its iterations.
    Exhausted,
    /// The unit of the residual has moved, before the first iteration.
    Rescaled,
}

/// The state of a solve that is under way.
pub(super) struct Runner<'a, 'scalars> {
    problem: Problem<'a>,
    scalars: &'scalars mut Scalars,
    /// The number of the last operation that was queued.
    queued: f64,
    /// True if the next operation runs even if the chain has halted.
    resumes: bool,
    /// A graph for each kind of step, and the one that is being captured.
    graphs: Vec<Graph>,
    open_graph: Option<usize>,
    /// The iterations that the host has seen complete.
    pub iterations: usize,
    /// The last operation of each iteration that has been queued since, and the number of those.
    unseen: [f64; MAX_FETCH_INTERVAL],
    unseen_len: usize,
    limit: usize,
    is_fetch_pending: bool,
    pub criterion: StoppingCriterion,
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
            resumes: true,
            graphs: Vec::new(),
            open_graph: None,
            iterations: 0,
            unseen: [0.0; MAX_FETCH_INTERVAL],
            unseen_len: 0,
            limit,
            is_fetch_pending: false,
            criterion: StoppingCriterion { target: 0.0, rho_noise: 0.0 },
            estimate: 0.0,
            square_of_b: 1.0,
            units: Units::new(precision),
        }
    }

    pub fn set_criterion(&mut self, criterion: StoppingCriterion, square_of_b: f64) {
        (self.criterion, self.square_of_b) = (criterion, square_of_b);
    }

    pub fn backend(&self) -> Backend<'a> {
        Backend::of(self.problem.device)
    }

    pub fn iterations_left(&self) -> usize {
        self.limit - self.iterations
    }

    pub fn scalar_capacity(&self) -> usize {
        self.scalars.capacity()
    }

    /// `y = A x`
    pub fn apply(&mut self, x: &RawView, y: &mut RawViewMut) -> Result<()> {
        let outcome = self.problem.a.apply(self.problem.device, x, y);
        self.defer_if_collective(outcome)
    }

    /// `y = Aᴴ x`
    pub fn apply_adjoint(&mut self, x: &RawView, y: &mut RawViewMut) -> Result<()> {
        self.problem.a.apply_adjoint(self.problem.device, x, y)
    }

    fn defer_if_collective(&mut self, outcome: Result<()>) -> Result<()> {
        match (outcome, &mut self.problem.collective) {
            (Err(cause), Some(collective)) => collective.defer(cause),
            (outcome, _) => outcome?,
        }
        Ok(())
    }

    pub fn is_preconditioned(&self) -> bool {
        !matches!(self.problem.preconditioner, Preconditioner::None)
    }

    pub fn inverse_diagonal(&self) -> Option<&'a RawView<'a>> {
        if let Preconditioner::Jacobi(inverse_diagonal) = self.problem.preconditioner {
            Some(inverse_diagonal)
        } else {
            None
        }
    }

    /// `y = M x`
    pub fn precondition(&mut self, x: &RawView, y: &mut RawViewMut) -> Result<()> {
        match &mut self.problem.preconditioner {
            Preconditioner::None => self.copy(x, y),
            &mut Preconditioner::Jacobi(inverse_diagonal) => self.run(
                FusedVectorOp::new(VectorKernel::ApplyJacobi),
                &[y],
                &[x, inverse_diagonal],
            ),
            Preconditioner::Operator(m) => {
                let outcome = m.apply(self.problem.device, x, y);
                self.defer_if_collective(outcome)
            }
        }
    }

    /// Returns `M x`, which it writes to `scratch`. Without a preconditioner there is no scratch,
    /// and it returns `x`.
    pub fn preconditioned<'v>(
        &mut self,
        x: &RawView<'v>,
        scratch: Option<&'v mut RawViewMut>,
    ) -> Result<RawView<'v>> {
        scratch.map_or(Ok(*x), |scratch| self.precondition(x, scratch).map(|()| *scratch.view()))
    }

    pub fn copy(&self, from: &RawView, to: &mut RawViewMut) -> Result<()> {
        self.backend().copy(ROUTINE, from, to)
    }

    /// Lets the next operation run even if the chain has halted.
    pub fn resume(&mut self) -> &mut Self {
        self.resumes = true;
        self
    }

    /// Queues `op` as the next link of the chain. In a distributed solve it also makes its sums
    /// global.
    pub fn run(
        &mut self,
        mut op: FusedVectorOp,
        outputs: &[&RawViewMut],
        inputs: &[&RawView],
    ) -> Result<()> {
        self.queued += 1.0;
        let number = self.queued;
        op.link.resumes_at = if std::mem::take(&mut self.resumes) { number } else { 0.0 };
        let backend = self.backend();
        let shape = inputs[0].shape();
        for vector in outputs {
            assert!(self.scalars.fits(vector.view()) && vector.shape() == shape);
            backend.acquire_write(ROUTINE, "a vector", vector)?;
        }
        for vector in inputs {
            assert!(self.scalars.fits(vector) && vector.shape() == shape);
            backend.acquire_read(ROUTINE, "a vector", vector)?;
        }
        assert!((op.link.last_scalar() as usize) < self.scalars.capacity());
        self.scalars.with_chain(|chain| {
            // SAFETY: the vectors and the scalars have just been checked against the workspace.
            unsafe { op.run(backend, Some(chain), outputs, inputs) }
        })?;
        let (Some(collective), sums) =
            (&mut self.problem.collective, op.link.sums.map(|id| id as usize))
        else {
            return Ok(());
        };
        if op.link.sums == [UNUSED; 2] {
            return Ok(());
        }
        self.scalars.revise(self.problem.device, sums[0].max(sums[1]) + 1, |scalars| {
            let totals = collective.sum(sums.map(|id| scalars[id]))?;
            // An operation that has halted leaves earlier totals in its scalars.
            if scalars[REACHED as usize].re == number {
                [scalars[sums[0]], scalars[sums[1]]] = totals;
            }
            Ok(())
        })
    }

    /// Waits for the magnitude of each of `vectors`. It overwrites two free scalars for each.
    pub fn measure<const N: usize>(&mut self, vectors: [&RawView; N]) -> Result<[Magnitude; N]> {
        for (id, vector) in (FIRST_FREE..).step_by(2).zip(vectors) {
            self.resume().run(Magnitude::operation([id, id + 1]), &[], &[vector])?;
        }
        let rows = vectors[0].layout().count();
        let global_rows =
            self.problem.collective.as_ref().map_or(rows, |collective| collective.global_rows());
        let sums = &self.fetch(FIRST_FREE + 2 * N as ScalarId)?[FIRST_FREE as usize..];
        Ok(std::array::from_fn(|i| {
            Magnitude::of([sums[2 * i].re, sums[2 * i + 1].re], global_rows)
        }))
    }

    /// Finds the units from a solve's first `r`, `z = M r` and `q = A z`, and later does nothing.
    /// It must come before any free scalar is in use. It returns false if the cycle must start
    /// again.
    pub fn find_units(&mut self, vectors: [&RawView; 3]) -> Result<bool> {
        if !self.units.is_settled() {
            let magnitudes = self.measure(vectors)?;
            self.units.settle(magnitudes);
        }
        Ok(self.units.is_settled())
    }

    /// True if iterations are queued ahead: on a GPU, unless each sum passes through the host.
    fn runs_ahead(&self) -> bool {
        self.scalars.is_remote() && self.problem.collective.is_none()
    }

    /// Lets a GPU take what is queued from here to [`end_step`](Self::end_step) as one graph. Steps of
    /// one `kind` should have the same launches.
    pub fn begin_step(&mut self, kind: usize) -> Result<()> {
        let Backend::Cuda(stream) = self.backend() else { return Ok(()) };
        if !self.runs_ahead() || self.iterations < MIN_GRAPH_ITERATIONS || kind >= MAX_GRAPHS {
            return Ok(());
        }
        self.graphs.resize_with(self.graphs.len().max(kind + 1), || Graph::new(stream));
        self.open_graph = Some(kind);
        self.graphs[kind].begin()
    }

    pub fn end_step(&mut self) -> Result<()> {
        self.open_graph.take().map_or(Ok(()), |kind| self.graphs[kind].end())
    }

    /// Waits for the first `count` scalars.
    pub fn fetch(&mut self, count: ScalarId) -> Result<&[Complex64]> {
        self.scalars.request(self.problem.device, count as usize)?;
        self.scalars.receive()
    }

    /// The scalars as the last [`fetch`](Self::fetch) found them, if no operation has followed it.
    pub fn fetched(&self) -> Result<&[Complex64]> {
        self.scalars.receive()
    }

    /// Waits for the real parts of some of the scalars that all methods have.
    pub fn read<const N: usize>(&mut self, scalars: [ScalarId; N]) -> Result<[f64; N]> {
        self.fetch(FIRST_FREE).map(|values| scalars.map(|id| values[id as usize].re))
    }

    /// The number of iterations to queue between two fetches of the scalars.
    pub fn fetch_interval(&self) -> usize {
        if self.runs_ahead() {
            (self.iterations / ITERATIONS_PER_WASTED).clamp(MIN_FETCH_INTERVAL, MAX_FETCH_INTERVAL)
        } else {
            1
        }
    }

    /// Counts an iteration that left the squared residual `square`, and says if it was the last.
    pub fn count(&mut self, square: f64) -> Option<Ending> {
        self.iterations += 1;
        self.estimate = square;
        let relative_residual = (square / self.square_of_b).sqrt();
        let report = Report { iterations: self.iterations, relative_residual };
        let stops = self.problem.callback.as_mut().is_some_and(|f| f(&report).is_break());
        if self.problem.collective.as_ref().map_or(stops, |collective| collective.stops(stops)) {
            Some(Ending::Stopped)
        } else if square <= self.criterion.target {
            Some(Ending::Converged)
        } else {
            (self.iterations_left() == 0).then_some(Ending::Exhausted)
        }
    }

    /// Notes that the last operation ended an iteration, with its residual in [`RESIDUAL`].
    ///
    /// A GPU's answer is left for [`poll`](Self::poll), so that it has work while the host waits.
    pub fn end_iteration(&mut self) -> Result<Option<Ending>> {
        self.end_step()?;
        self.unseen[self.unseen_len] = self.queued;
        self.unseen_len += 1;
        let is_last = self.unseen_len == self.iterations_left();
        if is_last || self.unseen_len >= self.fetch_interval() || self.problem.callback.is_some() {
            self.scalars.request(self.problem.device, FIRST_FREE as usize)?;
            self.is_fetch_pending = true;
        } else {
            // Two scalars take turns to hold `rho`.
            self.begin_step((self.iterations + self.unseen_len) % 2)?;
        }
        if is_last || !self.runs_ahead() { self.poll() } else { Ok(None) }
    }

    /// Takes in the scalars that were last requested, and returns why the cycle ended, if it has.
    /// It must be called before the next iteration changes `x`.
    pub fn poll(&mut self) -> Result<Option<Ending>> {
        if !std::mem::take(&mut self.is_fetch_pending) {
            return Ok(None);
        }
        let scalars = self.scalars.receive()?;
        let [reached, square] = [REACHED, RESIDUAL].map(|id| scalars[id as usize].re);
        let halt = match (self.criterion.is_met(scalars), self.criterion.is_rho_breakdown(scalars))
        {
            (true, _) => Ending::Converged,
            (_, true) if square.is_finite() => Ending::RhoBreakdown,
            _ => Ending::Breakdown,
        };
        let complete = self.unseen[..self.unseen_len].partition_point(|&last| last <= reached);
        let has_halted = complete < self.unseen_len || !square.is_finite();
        self.unseen_len = 0;
        // Only the last of these iterations is reported. With a callback there is at most one.
        self.iterations += complete.saturating_sub(1);
        let ending = if complete > 0 { self.count(square) } else { None };
        Ok(ending.or(has_halted.then_some(halt)))
    }
}
