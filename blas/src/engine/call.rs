//! Checks the arguments of a call, and hands them to the backend's engine.

use warpmath_device::Result;
use warpmath_runtime::cuda::compiling_in_parallel;
use warpmath_runtime::{
    Backend, MAX_RANK, RawView, RawViewMut, broadcasts_to, common_shape, ensure, error,
};
use warpmath_simt::Executor;

use super::{Batch, Input, Matrices, Strides};
use crate::blocked::Job;
use crate::cuda::Gpu;

/// Stands for a length that the caller is free to choose.
pub(crate) const ANY: usize = usize::MAX;

/// The arguments of one call of a routine, as they are checked.
///
/// Each argument is checked against the lengths of its last axes: none for a scalar, one for a
/// vector and two for a matrix. An output must come first, and fixes the batch.
pub(crate) struct Call<'a> {
    pub routine: &'a str,
    backend: Backend<'a>,
    /// The batch, and the name of the output that fixed it.
    batch: Option<(Batch, &'a str)>,
    /// The views, which only a GPU needs, to order its streams.
    inputs: Vec<&'a RawView<'a>>,
    outputs: Vec<&'a RawViewMut<'a>>,
}

impl<'a> Call<'a> {
    pub fn new(routine: &'a str, backend: Backend<'a>) -> Self {
        Self { routine, backend, batch: None, inputs: Vec::new(), outputs: Vec::new() }
    }

    pub fn batch(&self) -> Batch {
        self.batch.map_or(Batch::new(&[]), |(batch, _)| batch)
    }

    /// Checks an argument that is written, whose last axes have the lengths `lens`.
    pub fn output(
        &mut self,
        name: &'a str,
        view: &'a RawViewMut<'a>,
        lens: &[usize],
    ) -> Result<Matrices> {
        self.backend.acquire_write(self.routine, name, view)?;
        let own = batch_of(self.routine, name, view.view(), lens)?;
        let (batch, owner) = self.batch.get_or_insert_with(|| (Batch::new(own), name));
        ensure!(
            own == batch.shape(),
            Shape,
            "{}: `{name}` has the batch {own:?}; expected that of `{owner}`, {:?}",
            self.routine,
            batch.shape()
        );
        self.own_output(view, lens.len())
    }

    /// Adds an output that the routine allocated itself. Its batch broadcasts like an input's.
    pub fn own_output(&mut self, view: &'a RawViewMut<'a>, axes: usize) -> Result<Matrices> {
        if let Backend::Cuda(_) = self.backend {
            self.outputs.push(view);
        }
        self.broadcast("output", view.view(), axes)
    }

    /// Checks an argument that is only read, whose last axes have the lengths `lens`.
    pub fn input(&mut self, name: &str, input: &'a Input<'a>, lens: &[usize]) -> Result<Matrices> {
        self.backend.acquire_read(self.routine, name, &input.view)?;
        batch_of(self.routine, name, &input.view, lens)?;
        if let Backend::Cuda(_) = self.backend {
            self.inputs.push(&input.view);
        }
        let matrices = self.broadcast(name, &input.view, lens.len())?;
        Ok(if input.is_adjoint { matrices.conjugated() } else { matrices })
    }

    /// Takes over the arguments of another call on the same backend.
    pub fn absorb(&mut self, other: Self) {
        self.inputs.extend(other.inputs);
        self.outputs.extend(other.outputs);
    }

    /// Runs `work` on the backend's engine, unless the batch is empty.
    pub fn run(self, work: impl FnOnce(&mut Job) -> Result<()>) -> Result<()> {
        let (batch, Self { routine, inputs, outputs, .. }) = (self.batch(), &self);
        match self.backend {
            _ if batch.count() == 0 => Ok(()),
            Backend::Cpu(pool) => work(&mut Job::new(&mut Executor::Parallel(pool), batch)),
            Backend::Cuda(stream) => {
                // SAFETY: the matrices that this call handed out lie in these views, which the
                // stream has acquired.
                let gpu = &mut unsafe { Gpu::new(routine, stream, inputs, outputs) };
                compiling_in_parallel(|| work(&mut Job::new(gpu, batch)))
            }
        }
    }

    /// The last `axes` of a view as matrices, with its leading ones broadcast to the batch.
    fn broadcast(&self, name: &str, view: &RawView, axes: usize) -> Result<Matrices> {
        let (batch, owner) = self.batch.as_ref().expect("an output comes first");
        let (own, lens) = view.shape().split_at(view.shape().len() - axes);
        let (own_steps, strides) = view.layout().strides().split_at(own.len());
        let missing = batch.rank().checked_sub(own.len()).filter(|&missing| {
            own.iter().zip(&batch.shape()[missing..]).all(|(&own, &all)| own == all || own == 1)
        });
        let missing = missing.ok_or_else(|| {
            error!(
                Shape,
                "{}: `{name}` has the batch {own:?}; expected one that broadcasts to that of \
                 `{owner}`, {:?}",
                self.routine,
                batch.shape()
            )
        })?;
        let mut steps = [0; MAX_RANK];
        for (axis, (&len, &step)) in own.iter().zip(own_steps).enumerate() {
            steps[missing + axis] = if len == 1 { 0 } else { step };
        }
        let [row, column] = [0, 1].map(|axis| strides.get(axis).copied().unwrap_or(1));
        let shape = [0, 1].map(|axis| lens.get(axis).copied().unwrap_or(1));
        // SAFETY: these are the view's own lengths and strides, and the batch stands still along
        // the axes that the view lacks. The view is on this backend, and borrowed until the call
        // has run.
        Ok(unsafe {
            Matrices::new(view.origin(), view.element(), shape, Strides { row, column }, steps)
        })
    }
}

/// The leading axes of a view, if its last ones have these lengths.
pub(crate) fn batch_of<'v>(
    routine: &str,
    name: &str,
    view: &'v RawView,
    lens: &[usize],
) -> Result<&'v [usize]> {
    let shape = view.shape();
    let fits = |last: &[usize]| last.iter().zip(lens).all(|(&own, &len)| len == ANY || own == len);
    match shape.len().checked_sub(lens.len()).map(|rank| shape.split_at(rank)) {
        Some((batch, last)) if fits(last) => Ok(batch),
        _ => {
            let text = |&len: &usize| if len == ANY { "_".into() } else { len.to_string() };
            let expected = lens.iter().map(text).collect::<Vec<_>>().join(", ");
            Err(error!(Shape, "{routine}: `{name}` has shape {shape:?}; expected [.., {expected}]"))
        }
    }
}

/// The shape that the batches `a` and `b` both broadcast to.
pub(crate) fn common_batch(routine: &str, a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let shape = common_shape([a, b]);
    ensure!(
        broadcasts_to(b, &shape),
        Shape,
        "{routine}: `b` has the batch {b:?}; expected one that broadcasts with that of `a`, {a:?}"
    );
    Ok(shape)
}

/// The order of square matrices.
pub(crate) fn order(routine: &str, name: &str, view: &RawView) -> Result<usize> {
    match *view.shape() {
        [.., rows, columns] if rows == columns => Ok(rows),
        ref shape => {
            Err(error!(Shape, "{routine}: `{name}` has shape {shape:?}; expected [.., n, n]"))
        }
    }
}
