//! The recursive blocked algorithms for matrices of any size, which both backends share.
//!
//! They cut a matrix in halves until one of an [`Engine`]'s kernels takes it, which leaves most of
//! the work to products. One large matrix on the CPU is factorised a panel at a time instead, with
//! look-ahead: one thread factorises the next panel while the others update the trailing matrix.
//!
//! This file has what the algorithms have in common: the [`Job`], its slabs and its workspace.

mod cholesky;
mod drivers;
mod gemm;
mod least_squares;
mod low_rank;
mod lu;
mod qr;
mod scaling;
mod structured;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{ElementType, error};
use warpmath_simt::Global;

use crate::engine::{
    Batch, Batched, Engine, Factorisation, Matrices, ReduceTask, Reduction, Slabs, Update,
    UpdateTask,
};

pub(crate) use drivers::LinearSystem;

pub(crate) const ZERO: Complex64 = Complex64::ZERO;
pub(crate) const ONE: Complex64 = Complex64::ONE;

/// Each part of a workspace starts on a multiple of this.
const ALIGNMENT: usize = 256;

/// An engine and a batch that is not empty. Its methods take the [`Matrices`] of that batch.
pub(crate) struct Job<'a> {
    engine: &'a mut dyn Engine,
    batch: Batch,
}

/// A row-major matrix that a workspace must have for each index of a batch.
#[derive(Clone, Copy)]
pub(crate) struct WorkspaceSpec {
    element: ElementType,
    shape: [usize; 2],
}

impl WorkspaceSpec {
    fn new(element: ElementType, shape: [usize; 2]) -> Self {
        Self { element, shape }
    }

    /// A column of `u32`, for pivots, exponents or a status.
    fn words(len: usize) -> Self {
        Self::new(ElementType::U32, [len, 1])
    }

    fn bytes(&self) -> usize {
        self.shape[0].saturating_mul(self.shape[1]).saturating_mul(self.element.size())
    }
}

impl<'a> Job<'a> {
    #[inline]
    pub fn new(engine: &'a mut dyn Engine, batch: Batch) -> Self {
        Self { engine, batch }
    }

    /// The engine, for tasks that have batches of their own.
    pub fn engine(&mut self) -> &mut dyn Engine {
        self.engine
    }

    /// A job for this engine on another batch.
    fn over(&mut self, batch: Batch) -> Job<'_> {
        Job { engine: self.engine, batch }
    }

    /// Changes each entry of `y`, and in a swap that of `x` too.
    pub fn update(
        &mut self,
        kind: Update,
        alpha: Complex64,
        x: Option<Matrices>,
        y: Matrices,
    ) -> Result<()> {
        if y.entries() == 0 {
            return Ok(());
        }
        self.engine.update(&UpdateTask::new(&self.batch, kind, alpha, x.as_ref(), &y))
    }

    /// Applies a Givens rotation to each pair of entries.
    pub fn rotate(&mut self, cosine: f64, sine: Complex64, x: Matrices, y: Matrices) -> Result<()> {
        if y.entries() == 0 {
            return Ok(());
        }
        let task = UpdateTask::new(&self.batch, Update::Rotate, sine, Some(&x), &y);
        self.engine.update(&UpdateTask { cosine, ..task })
    }

    fn fill(&mut self, y: Matrices, value: Complex64) -> Result<()> {
        self.update(Update::Fill, value, None, y)
    }

    fn copy(&mut self, from: Matrices, to: Matrices) -> Result<()> {
        self.update(Update::Copy, ZERO, Some(from), to)
    }

    /// Sets the diagonal to ones, and the rest to zeros.
    pub fn identity(&mut self, a: Matrices) -> Result<()> {
        self.fill(a, ZERO)?;
        self.fill(a.diagonal(), ONE)
    }

    /// Makes an entry of the column `out` from each row of `a`, and for a dot product of `x`.
    pub fn reduce(
        &mut self,
        kind: Reduction,
        a: Matrices,
        x: Option<Matrices>,
        out: Matrices,
    ) -> Result<()> {
        self.engine.reduce(&ReduceTask::new(&self.batch, kind, &a, x.as_ref(), &out))
    }

    /// Works on the batch a slab at a time, with a workspace of `specs` for each matrix in it. The
    /// size of `main` decides how large a slab is.
    pub fn in_slabs<Others: Batched, const SPECS: usize>(
        &mut self,
        main: Matrices,
        others: Others,
        specs: [WorkspaceSpec; SPECS],
        work: impl Fn(&mut Job, Matrices, Others, [Matrices; SPECS]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (slabs, cycles) = self.cut_into_slabs(&main, &specs);
        self.engine.parallel_for(slabs.count(), cycles, &|engine, mut numbers| {
            numbers.try_for_each(|number| {
                let (batch, (main, others)) = slabs.get(number, (main, others));
                Job { engine, batch }
                    .with_workspace(specs, &mut |job, workspace| work(job, main, others, workspace))
            })
        })
    }

    /// The slabs of the batch, and a guess at the cycles that each takes.
    fn cut_into_slabs(&self, main: &Matrices, specs: &[WorkspaceSpec]) -> (Slabs, usize) {
        let limits = self.engine.limits();
        let workspace_bytes = specs.iter().map(WorkspaceSpec::bytes).fold(0, usize::saturating_add);
        let slabs =
            self.batch
                .slabs((limits.slab_bytes / main.bytes().max(1)).min(
                    limits.workspace_bytes.checked_div(workspace_bytes).unwrap_or(usize::MAX),
                ));
        let cycles_each = main.entries().saturating_mul(4 + main.rows().min(main.columns()) / 8);
        let cycles = slabs.matrices_each().saturating_mul(cycles_each);
        (slabs, cycles)
    }

    /// Lends `work` the matrices of `specs`, with arbitrary contents, for each index of the batch.
    fn with_workspace<const SPECS: usize>(
        &mut self,
        specs: [WorkspaceSpec; SPECS],
        work: &mut dyn FnMut(&mut Job, [Matrices; SPECS]) -> Result<()>,
    ) -> Result<()> {
        let (batch, mut bytes) = (self.batch, Some(0usize));
        let placed = specs.map(|spec| {
            let start = bytes.unwrap_or(0);
            let end = start.saturating_add(spec.bytes().saturating_mul(batch.count()));
            bytes = bytes.and(end.checked_next_multiple_of(ALIGNMENT));
            (start, spec)
        });
        let bytes =
            bytes.ok_or_else(|| error!(TooLarge, "blas: a workspace cannot be addressed"))?;
        self.engine.with_workspace(bytes, &mut |engine, origin| {
            // SAFETY: each spec has bytes of its own for the whole batch, which `work` only
            // borrows.
            let dense = |(start, WorkspaceSpec { element, shape })| unsafe {
                batch.dense(Global::new(origin.add(start)), element, shape)
            };
            work(&mut Job { engine, batch }, placed.map(dense))
        })
    }

    /// The column at which a recursive factorisation cuts `a`, or `None` if one kernel takes it.
    fn recursion_point(&self, kind: Factorisation, a: &Matrices) -> Option<usize> {
        let most = self.engine.panel_columns(kind, &a.first(), self.batch.count());
        let cut = || if a.columns() > a.rows() { a.rows() } else { halfway(a.columns(), most) };
        (a.columns() > most).then(cut)
    }

    /// The width of the panels, if `a` is one matrix that should be factorised with look-ahead.
    fn look_ahead_columns(&self, kind: Factorisation, a: &Matrices) -> Option<usize> {
        self.engine.look_ahead_columns(kind, &a.first()).filter(|_| self.batch.count() == 1)
    }

    /// Sets matrices of `u32` to zero.
    fn clear_words(&mut self, words: Matrices) -> Result<()> {
        self.fill(words.words_as_floats(), ZERO)
    }
}

/// A multiple of `unit` near the middle of `len`, which must be larger than `unit`.
fn halfway(len: usize, unit: usize) -> usize {
    (len.div_ceil(unit) / 2) * unit
}
