//! Checks the outputs of a call, and describes its matrices to the backends.
//!
//! The backends see only matrices that are at least as tall as they are wide. They decompose the adjoint
//! of a wide one, whose left vectors are then the rows of `vh`.

use warpmath_device::Result;
use warpmath_runtime::{Backend, ElementType, Loop, LoopNest, RawView, RawViewMut, ensure};

use super::{Call, Goal, Output, batch_of};

// The operands.
pub(super) const A: usize = 0;
pub(super) const B: usize = 1;
/// The values, the rank or the condition number.
pub(super) const NUMBERS: usize = 2;
pub(super) const LEFT: usize = 3;
pub(super) const RIGHT: usize = 4;
pub(super) const STATUS: usize = 5;
pub(super) const OPERANDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Done,
    NotFinite,
    NotConverged,
    NotDefinite,
    /// A result is too large for its type.
    OutOfRange,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Structure {
    /// It is reduced to tridiagonal form, and has only left vectors.
    Hermitian,
    /// It is reduced to bidiagonal form.
    General,
    /// Its eigenproblem is reduced to Hessenberg form, and has only left vectors.
    Square,
}

/// The sizes of one tall matrix and of its results.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub structure: Structure,
    pub goal: Goal,
    pub rows: usize,
    pub columns: usize,
    /// True for the eigenproblem of a definite pair.
    pub has_b: bool,
}

impl Shape {
    /// The columns of the matrix, and then those that complete its left vectors in a full SVD.
    #[inline]
    pub fn left_columns(self) -> usize {
        if self.goal == Goal::FullVectors { self.rows } else { self.columns }
    }

    /// The columns that hold the right reflectors, and then the right vectors.
    #[inline]
    pub fn right_columns(self) -> usize {
        match self.structure {
            Structure::Hermitian | Structure::Square => 0,
            Structure::General if self.goal.needs_vectors() => self.columns,
            Structure::General => 1,
        }
    }
}

/// A batch of matrices whose views the backend has acquired. The loops stay within those views.
pub(super) struct Problem<'a> {
    pub routine: &'static str,
    pub shape: Shape,
    /// True for each operand that has the adjoint of what the backend works on.
    pub is_adjoint: [bool; OPERANDS],
    pub rtol: f64,
    /// `a` stands in for a `b` that is absent.
    pub inputs: [&'a RawView<'a>; 2],
    /// The operands from [`NUMBERS`] on. The statuses stand in for those that the goal lacks.
    pub outputs: [&'a RawViewMut<'a>; OPERANDS - NUMBERS],
    pub batch: LoopNest<OPERANDS>,
    /// For each operand, the strides down a column and from one column to the next.
    pub strides: [[isize; 2]; OPERANDS],
}

impl<'a> Problem<'a> {
    pub fn new(call: &Call<'a>, results: &'a [RawViewMut], status: &'a RawViewMut) -> Result<Self> {
        let Call { routine, structure, goal, a, b, sizes: [m, n], rtol, .. } = *call;
        let backend = Backend::of(&call.dev);
        backend.acquire_write(routine, "status", status)?;
        let (batch, mut outputs) = (status.shape(), [status; OPERANDS - NUMBERS]);
        for (Output { name, operand, sizes, .. }, view) in call.outputs().into_iter().zip(results) {
            backend.acquire_write(routine, name, view)?;
            ensure!(
                view.shape().iter().eq(batch.iter().chain(&sizes)),
                Shape,
                "{routine}: `{name}` has shape {:?}; expected {:?}, since `a` has matrices of {m} x \
                 {n} and `status` has shape {batch:?}",
                view.shape(),
                [batch, &sizes].concat()
            );
            outputs[operand - NUMBERS] = view;
        }
        let inputs = [a, b.unwrap_or(a)];
        let spread = |name, input: &RawView| match batch_of(input) == batch {
            true => Ok(*input.layout()),
            false => input.layout().broadcast(routine, name, &[batch, &[m, n]].concat()),
        };
        let layouts = [spread("a", inputs[A])?, spread("b", inputs[B])?];

        // The values count as a row, and the backends make the adjoint of a pseudo-inverse.
        let is_adjoint =
            [m < n, false, true, (m < n) != (goal == Goal::PseudoInverse), m >= n, false];
        let stride = |operand: usize, axis: usize| {
            let layout =
                layouts.get(operand).unwrap_or_else(|| outputs[operand - NUMBERS].layout());
            layout.strides().get(axis).copied().unwrap_or(0)
        };
        let strides = std::array::from_fn(|operand| {
            let [outer, inner] = [0, 1].map(|axis| stride(operand, batch.len() + axis));
            if is_adjoint[operand] { [inner, outer] } else { [outer, inner] }
        });
        let batch = LoopNest::new(batch.len(), |axis| Loop {
            len: batch[axis],
            strides: std::array::from_fn(|operand| stride(operand, axis)),
        });
        let shape =
            Shape { structure, goal, rows: m.max(n), columns: m.min(n), has_b: b.is_some() };
        Ok(Self { routine, shape, is_adjoint, rtol, inputs, outputs, batch, strides })
    }

    pub fn element(&self) -> ElementType {
        self.inputs[A].element()
    }

    /// The view of each operand.
    pub fn views(&self) -> [&RawView<'_>; OPERANDS] {
        let [values, left, right, status] = self.outputs.map(RawViewMut::view);
        [self.inputs[A], self.inputs[B], values, left, right, status]
    }
}
