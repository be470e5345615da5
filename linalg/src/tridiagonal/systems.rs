//! Checks the arguments of a call, and describes its systems to the backends.

use warpmath_device::Result;
use warpmath_runtime::{
    Backend, ElementType, Loop, LoopNest, RawView, RawViewMut, ensure, resolve_axes,
};

// The operands. `x` comes first, so that the systems are taken in the order of its memory.
pub(super) const X: usize = 0;
pub(super) const LOWER: usize = 1;
pub(super) const DIAGONAL: usize = 2;
pub(super) const UPPER: usize = 3;
pub(super) const B: usize = 4;
pub(super) const STATUS: usize = 5;
pub(super) const OPERANDS: usize = 6;

const DIAGONAL_NAMES: [&str; 3] = ["lower", "diagonal", "upper"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Solved,
    Singular,
    /// It is left to partial pivoting. The caller never sees this.
    Pending,
}

/// The arguments that every form of the routine has.
pub(super) struct Call<'a> {
    pub routine: &'static str,
    pub backend: Backend<'a>,
    pub is_periodic: bool,
    pub axis: isize,
    pub diagonals: [&'a RawView<'a>; 3],
}

impl Call<'_> {
    pub fn acquire_inputs(&self, b: &RawView) -> Result<()> {
        let mut inputs = DIAGONAL_NAMES.into_iter().zip(self.diagonals).chain([("b", b)]);
        inputs.try_for_each(|(name, view)| self.backend.acquire_read(self.routine, name, view))
    }
}

/// A batch of systems whose views the backend has acquired. The loops stay within those views.
pub(super) struct Systems<'a> {
    pub routine: &'static str,
    /// The three diagonals and `b`, which may be `x` itself.
    pub inputs: [&'a RawView<'a>; 4],
    /// `x` and the statuses.
    pub outputs: [&'a RawViewMut<'a>; 2],
    pub batch: LoopNest<OPERANDS>,
    /// The loop over the rows of one system.
    pub rows: Loop<OPERANDS>,
    pub is_periodic: bool,
}

impl<'a> Systems<'a> {
    pub fn new(
        call: &Call<'a>,
        b: &'a RawView,
        x: &'a RawViewMut,
        status: &'a RawViewMut,
    ) -> Result<Self> {
        let Call { routine, backend, is_periodic, axis, diagonals } = *call;
        call.acquire_inputs(b)?;
        backend.acquire_write(routine, "b", x)?;
        backend.acquire_write(routine, "status", status)?;
        let shape = x.shape();
        let axis = resolve_axes(routine, "axis", &[axis], shape)?[0];
        ensure!(
            status.shape().iter().eq(shape[..axis].iter().chain(&shape[axis + 1..])),
            Shape,
            "{routine}: `status` has shape {:?}; expected {:?}, which is that of `b` without axis \
             {axis}",
            status.shape(),
            without_axis(shape, axis)
        );
        let spread = |i: usize| diagonals[i].layout().broadcast(routine, DIAGONAL_NAMES[i], shape);
        let layouts = [
            *x.layout(),
            spread(0)?,
            spread(1)?,
            spread(2)?,
            b.layout().broadcast(routine, "b", shape)?,
        ];
        let along = |own: usize| {
            let stride = |operand: usize| match layouts.get(operand) {
                Some(layout) => layout.strides()[own],
                None if own == axis => 0,
                None => status.layout().strides()[own - usize::from(own > axis)],
            };
            Loop { len: shape[own], strides: std::array::from_fn(stride) }
        };
        let batch = LoopNest::in_memory_order(shape.len(), |own| {
            if own == axis { Loop::ONCE } else { along(own) }
        });
        let inputs = [diagonals[0], diagonals[1], diagonals[2], b];
        Ok(Self { routine, inputs, outputs: [x, status], batch, rows: along(axis), is_periodic })
    }

    pub fn element(&self) -> ElementType {
        self.outputs[0].element()
    }

    /// The view of each operand.
    pub fn views(&self) -> [&RawView<'_>; OPERANDS] {
        let ([lower, diagonal, upper, b], [x, status]) = (self.inputs, self.outputs);
        [x.view(), lower, diagonal, upper, b, status.view()]
    }

    /// True if neighbours in the memory of `x` belong to different systems.
    pub fn lie_side_by_side(&self) -> bool {
        let Loop { len, strides } = self.batch.inner();
        len > 1 && strides[X].unsigned_abs() < self.rows.strides[X].unsigned_abs()
    }
}

pub(super) fn without_axis(shape: &[usize], axis: usize) -> Vec<usize> {
    [&shape[..axis], &shape[axis + 1..]].concat()
}
