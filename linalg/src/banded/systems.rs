//! Checks the arguments of a call, and describes its systems to the backends.
//!
//! The backends see only the lower triangle of a Hermitian matrix, and no diagonals that lie outside a matrix.

use warpmath_blas::Triangle;
use warpmath_device::Result;
use warpmath_runtime::{
    Backend, ElementType, Layout, Loop, LoopNest, Purpose, RawArray, RawView, RawViewMut,
    common_shape, ensure, error,
};

use super::tuning::{MIN_COLUMNS_PER_TASK, TASKS};
use super::{cpu, cuda};
use crate::status::check_statuses;

// The operands.
pub(super) const X: usize = 0;
pub(super) const BAND: usize = 1;
pub(super) const B: usize = 2;
pub(super) const PIVOTS: usize = 3;
pub(super) const STATUS: usize = 4;
pub(super) const OPERANDS: usize = 5;

#[derive(Clone, Copy)]
pub(super) enum Structure {
    /// It has so many diagonals below and above the main one.
    General([usize; 2]),
    Definite(Triangle),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    /// It scales and factorises a copy, tests that, and solves.
    Solve,
    Factorize,
    Substitute,
}

/// The statuses of [`Goal::Solve`].
#[derive(Clone, Copy)]
pub(super) enum Status {
    Solved,
    Singular,
    NotDefinite,
}

/// A batch of systems whose views the backend has acquired. The loops and the strides stay within those views.
pub(super) struct Systems<'a> {
    pub routine: &'static str,
    pub goal: Goal,
    pub is_definite: bool,
    /// True if the band has the conjugates of the entries.
    pub is_conjugate: bool,
    pub n: usize,
    /// The diagonals below and above the main one. A Hermitian matrix has none above.
    pub bands: [usize; 2],
    /// The right-hand sides of a member, and the tasks that take them in turn.
    pub columns: usize,
    pub tasks: usize,
    /// The band stands in for the operands that the goal lacks.
    pub views: [&'a RawView<'a>; OPERANDS],
    pub outputs: &'a [&'a RawViewMut<'a>],
    pub batch: LoopNest<OPERANDS>,
    /// For each operand, the strides of a row's index and of a column's.
    pub strides: [[isize; 2]; OPERANDS],
    /// Where the first entry of the matrix is in the band.
    pub corner: isize,
}

impl Systems<'_> {
    pub fn element(&self) -> ElementType {
        self.views[BAND].element()
    }

    /// The diagonals above the main one in the factors. Exchanging rows adds those below.
    pub fn factor_upper(&self) -> usize {
        if self.is_definite {
            0
        } else {
            (self.bands[0] + self.bands[1]).min(self.n.saturating_sub(1))
        }
    }

    /// The entries in a column of the factors.
    pub fn height(&self) -> usize {
        self.bands[0] + self.factor_upper() + 1
    }
}

pub(super) struct Call<'a> {
    routine: &'static str,
    backend: Backend<'a>,
    structure: Structure,
}

/// The number of axes of each operand after those of the batch, and its view if the goal has it.
type Operands<'a> = [(usize, Option<&'a RawView<'a>>); OPERANDS];

impl<'a> Call<'a> {
    pub fn new(routine: &'static str, backend: Backend<'a>, structure: Structure) -> Self {
        Self { routine, backend, structure }
    }

    pub fn solve(&self, ab: &RawView, b: &RawView) -> Result<RawArray> {
        let Self { routine, backend, .. } = *self;
        backend.acquire_read(routine, "ab", ab)?;
        backend.acquire_read(routine, "b", b)?;
        let ((own, n), axes) = (self.split_band(Goal::Solve, ab)?, b.shape().len().clamp(1, 2));
        let (other, sizes) = self.split_sides(b, n, axes)?;
        let batch = common_shape([own, other]);
        let mut x = RawArray::new(
            routine,
            backend,
            b.element(),
            &[&batch, sizes].concat(),
            Purpose::Output,
        )?;
        let work = |status: &RawViewMut| {
            let x = &x.view_mut();
            let operands = [
                (axes, Some(x.view())),
                (2, Some(ab)),
                (axes, Some(b)),
                (0, None),
                (0, Some(status.view())),
            ];
            self.run(Goal::Solve, &batch, operands, &[x, status])
        };
        let refusal = |status, matrix: &str| match status == Status::Singular as u32 {
            true => error!(
                Singular,
                "{routine}: {matrix} is singular to working precision; expected full rank"
            ),
            false => error!(
                InvalidArgument,
                "{routine}: {matrix} is not positive definite; `solve_banded` takes any regular one"
            ),
        };
        check_statuses(
            routine,
            backend,
            ("matrix", &batch),
            Status::Singular as u32,
            work,
            refusal,
        )?;
        Ok(x)
    }

    pub fn factorize(
        &self,
        ab: &RawViewMut,
        pivots: Option<&RawViewMut>,
        status: &RawViewMut,
    ) -> Result<()> {
        let (&Self { routine, backend, .. }, mut outputs) = (self, vec![ab]);
        backend.acquire_write(routine, "ab", ab)?;
        let (batch, n) = self.split_band(Goal::Factorize, ab.view())?;
        for (name, view, sizes) in [("pivots", pivots, &[n][..]), ("status", Some(status), &[])] {
            let (Some(view), expected) = (view, [batch, sizes].concat()) else { continue };
            backend.acquire_write(routine, name, view)?;
            ensure!(
                view.shape() == expected,
                Shape,
                "{routine}: `{name}` has shape {:?}; expected {expected:?}",
                view.shape()
            );
            outputs.push(view);
        }
        let operands = [
            (0, None),
            (2, Some(ab.view())),
            (0, None),
            (1, pivots.map(RawViewMut::view)),
            (0, Some(status.view())),
        ];
        self.run(Goal::Factorize, batch, operands, &outputs)
    }

    pub fn substitute(&self, ab: &RawView, pivots: Option<&RawView>, b: &RawViewMut) -> Result<()> {
        let Self { routine, backend, .. } = *self;
        backend.acquire_read(routine, "ab", ab)?;
        backend.acquire_write(routine, "b", b)?;
        let (_, n) = self.split_band(Goal::Substitute, ab)?;
        let (batch, _) = self.split_sides(b.view(), n, 2)?;
        if let Some(pivots) = pivots {
            backend.acquire_read(routine, "pivots", pivots)?;
            let shape = pivots.shape();
            ensure!(
                shape.last() == Some(&n),
                Shape,
                "{routine}: `pivots` has shape {shape:?}; expected [.., {n}]"
            );
        }
        let operands =
            [(2, Some(b.view())), (2, Some(ab)), (2, Some(b.view())), (1, pivots), (0, None)];
        self.run(Goal::Substitute, batch, operands, &[b])
    }

    /// The row of `ab` that has the main diagonal, and the diagonals below and above that.
    fn diagonals(&self, goal: Goal, rows: usize) -> (usize, [usize; 2]) {
        match self.structure {
            Structure::General(bands @ [_, upper]) if goal == Goal::Solve => (upper, bands),
            Structure::General(bands @ [lower, upper]) => (lower.saturating_add(upper), bands),
            Structure::Definite(Triangle::Lower) => (0, [rows.max(1) - 1, 0]),
            Structure::Definite(Triangle::Upper) => (rows.max(1) - 1, [0, rows.max(1) - 1]),
        }
    }

    /// The batch of a band, and the order of its matrices.
    fn split_band<'b>(&self, goal: Goal, ab: &'b RawView) -> Result<(&'b [usize], usize)> {
        let (routine, shape) = (self.routine, ab.shape());
        let Some((batch, &[rows, n])) = shape.split_last_chunk() else {
            return Err(error!(
                Shape,
                "{routine}: `ab` has shape {shape:?}; expected a row for each diagonal"
            ));
        };
        let (main, [lower, upper]) = self.diagonals(goal, rows);
        let expected = main.saturating_add(lower).saturating_add(1);
        ensure!(
            rows == expected,
            Shape,
            "{routine}: `ab` has shape {shape:?}; expected {expected} rows, for {lower} diagonals below the main \
             one and {upper} above it"
        );
        ensure!(
            n < u32::MAX as usize,
            TooLarge,
            "{routine}: `ab` has shape {shape:?}; expected an order below 2^32 - 1"
        );
        Ok((batch, n))
    }

    /// The batch of `b`, and the lengths of its last `axes`.
    fn split_sides<'b>(
        &self,
        b: &'b RawView,
        n: usize,
        axes: usize,
    ) -> Result<(&'b [usize], &'b [usize])> {
        let (routine, shape) = (self.routine, b.shape());
        let parts = shape.split_at(shape.len().saturating_sub(axes));
        ensure!(
            parts.1.len() == axes && parts.1[0] == n,
            Shape,
            "{routine}: `b` has shape {shape:?}; expected {n} rows, one for each column of `ab`"
        );
        Ok(parts)
    }

    fn run<'b>(
        &self,
        goal: Goal,
        batch: &[usize],
        operands: Operands<'b>,
        outputs: &'b [&'b RawViewMut<'b>],
    ) -> Result<()> {
        let (routine, ab) = (self.routine, operands[BAND].1.expect("every goal has a band"));
        let spread = |((axes, view), name): (&(usize, Option<&RawView>), &str)| {
            let whole =
                |view: &RawView| [batch, &view.shape()[view.shape().len() - axes..]].concat();
            view.map(|view| view.layout().broadcast(routine, name, &whole(view))).transpose()
        };
        let names = ["b", "ab", "b", "pivots", "status"];
        let layouts: Vec<Option<Layout>> =
            operands.iter().zip(names).map(spread).collect::<Result<_>>()?;
        let along = |operand: usize, axis: usize| {
            layouts[operand]
                .as_ref()
                .and_then(|layout| layout.strides().get(axis).copied())
                .unwrap_or(0)
        };
        let mut strides: [_; OPERANDS] =
            std::array::from_fn(|operand| [0, 1].map(|axis| along(operand, batch.len() + axis)));
        let &[rows, n] = ab.shape().last_chunk().expect("it has been checked");
        let ((main, bands), [down, across]) = (self.diagonals(goal, rows), strides[BAND]);
        let mut bands = bands.map(|count| count.min(n.saturating_sub(1)));
        let is_conjugate = matches!(self.structure, Structure::Definite(Triangle::Upper));
        strides[BAND] = [down, across.wrapping_sub(down)];
        if is_conjugate {
            strides[BAND].reverse();
            bands.reverse();
        }
        let batch = LoopNest::new(batch.len(), |axis| Loop {
            len: batch[axis],
            strides: std::array::from_fn(|operand| along(operand, axis)),
        });
        if batch.count() == 0 {
            return Ok(());
        }
        let columns = match operands[X] {
            (2, Some(x)) => x.shape()[x.shape().len() - 1],
            (axes, _) => axes,
        };
        let wanted = TASKS[usize::from(matches!(self.backend, Backend::Cuda(_)))] / batch.count();
        let least = MIN_COLUMNS_PER_TASK.max(if goal == Goal::Solve { bands[0] } else { 0 });
        let systems = &Systems {
            routine,
            goal,
            is_definite: matches!(self.structure, Structure::Definite(_)),
            is_conjugate,
            n,
            bands,
            columns: if n == 0 { 0 } else { columns },
            tasks: (columns / least).min(wanted).max(1),
            views: operands.map(|(_, view)| view.unwrap_or(ab)),
            outputs,
            batch,
            strides,
            corner: (main as isize).wrapping_mul(down),
        };
        match self.backend {
            Backend::Cpu(pool) => cpu::run(pool, systems),
            Backend::Cuda(stream) => cuda::run(stream, systems),
        }
    }
}
