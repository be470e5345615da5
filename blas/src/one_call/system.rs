//! The arguments of `solve` and `lstsq`, whose batches broadcast against each other.

use warpmath_device::{Array, AsViewMut, Element, Result};
use warpmath_runtime::{Backend, RawViewMut};

use super::Statuses;
use crate::blocked::{Job, LinearSystem};
use crate::engine::{ANY, Call, Input, batch_of, common_batch};

/// The arguments of `a x = b`, once their shapes have been checked.
pub(super) struct CheckedSystem<'a> {
    pub routine: &'a str,
    pub backend: Backend<'a>,
    pub a: &'a Input<'a>,
    b: &'a Input<'a>,
    /// The number of axes of `b` and `x` that are no part of the batch.
    axes: usize,
    /// The shape of `x`.
    shape: Vec<usize>,
}

impl<'a> CheckedSystem<'a> {
    pub fn new(routine: &'a str, backend: Backend<'a>, a: &'a Input, b: &'a Input) -> Result<Self> {
        backend.acquire_read(routine, "a", &a.view)?;
        backend.acquire_read(routine, "b", &b.view)?;
        let axes = if b.view.shape().len() == 1 { 1 } else { 2 };
        let a_batch = batch_of(routine, "a", &a.view, &[ANY, ANY])?;
        let b_batch = batch_of(routine, "b", &b.view, &[a.len_from_end(1), ANY][..axes])?;
        let mut shape = common_batch(routine, a_batch, b_batch)?;
        shape.extend(&[a.len_from_end(0), b.len_from_end(0)][..axes]);
        Ok(Self { routine, backend, a, b, axes, shape })
    }

    /// The batch of `x`.
    pub fn batch(&self) -> &[usize] {
        &self.shape[..self.shape.len() - self.axes]
    }

    /// The number of the matrix of `a` whose status counts for a member of the batch of `x`.
    pub fn matrix_of(&self, mut member: usize) -> usize {
        let layout = self.a.view.layout();
        let axes = layout.shape().iter().zip(layout.strides()).rev().skip(2);
        let (mut matrix, mut step) = (0, 1);
        for (&len, (&own_len, &stride)) in self.batch().iter().rev().zip(axes) {
            if own_len > 1 && stride != 0 {
                matrix += member % len * step;
            }
            (member, step) = (member / len, step * own_len);
        }
        matrix
    }

    /// Allocates `x`, and lets `fill` write it.
    pub fn solved_by<T: Element>(
        &self,
        fill: impl FnOnce(&Self, &mut RawViewMut) -> Result<()>,
    ) -> Result<Array<T>> {
        let mut x = self.backend.output(self.routine, &self.shape)?;
        fill(self, &mut RawViewMut::of(&mut x.as_view_mut()))?;
        Ok(x)
    }

    /// Runs `method`, which writes `exponents` column exponents after each matrix's status.
    pub fn run(
        &self,
        method: fn(&mut Job, LinearSystem) -> Result<()>,
        exponents: usize,
        x: &RawViewMut,
    ) -> Result<Statuses<'a>> {
        if self.batch().contains(&0) {
            return Ok(Statuses::all_zero());
        }
        Statuses::of(self.routine, self.backend, self.a, exponents, |status| {
            let (mut call, lens) = (Call::new(self.routine, self.backend), &[ANY; 2][..self.axes]);
            let system = LinearSystem {
                x: call.output("x", x, lens)?,
                a: call.input("a", self.a, &[ANY, ANY])?,
                b: call.input("b", self.b, lens)?,
                status: call.own_output(status, 1)?,
            };
            call.run(|job| method(job, system))
        })
    }
}
