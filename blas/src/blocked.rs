//! The algorithms for any size, which both backends share: they cut matrices in halves until an
//! [`Engine`]'s kernels take them, and leave most of the work to products.

mod cholesky;
mod drivers;
mod least_squares;
mod lu;
mod product;
mod qr;
mod scaling;
mod structured;

pub(crate) use product::Product;
use warpmath_device::{Complex64, Result};
use warpmath_runtime::{ElementType, error};
use warpmath_simt::Global;

use crate::engine::Engine;
use crate::plan::{Batch, Factorisation, Matrices, Reduction, Task, Update};

pub(crate) const ZERO: Complex64 = Complex64::ZERO;
pub(crate) const ONE: Complex64 = Complex64::ONE;

/// Each part of a workspace starts on a multiple of this.
const ALIGNMENT: usize = 256;

/// Work on a batch that is not empty.
pub(crate) struct Job<'a> {
    pub engine: &'a mut dyn Engine,
    pub batch: Batch,
}

/// The type and the shape of a matrix in a workspace.
pub(crate) type Room = (ElementType, [usize; 2]);

impl Job<'_> {
    /// The same engine on another batch.
    pub fn over(&mut self, batch: Batch) -> Job<'_> {
        Job { engine: self.engine, batch }
    }

    pub fn update(
        &mut self,
        update: Update,
        [alpha, beta]: [Complex64; 2],
        y: Matrices,
        x: Matrices,
    ) -> Result<()> {
        if y.entries() == 0 {
            return Ok(());
        }
        self.engine.update(update, &Task { alpha, beta, ..Task::new(&self.batch, 2, &[y, x]) })
    }

    pub fn fill(&mut self, y: Matrices, value: Complex64) -> Result<()> {
        self.update(Update::Fill, [value, ZERO], y, y)
    }

    pub fn copy(&mut self, from: Matrices, to: Matrices) -> Result<()> {
        self.update(Update::Copy, [ZERO; 2], to, from)
    }

    /// Ones on the diagonal, and zeros elsewhere.
    pub fn identity(&mut self, a: Matrices) -> Result<()> {
        self.fill(a, ZERO)?;
        self.fill(a.diagonal(), ONE)
    }

    /// One entry of the column `out` from each row of `a` and `x`.
    pub fn reduce(
        &mut self,
        reduction: Reduction,
        [alpha, beta]: [Complex64; 2],
        operands: [Matrices; 3],
    ) -> Result<()> {
        self.engine.reduce(reduction, &Task { alpha, beta, ..Task::new(&self.batch, 1, &operands) })
    }

    /// Works on the batch a slab at a time, with a workspace of `rooms` for each matrix in it. The
    /// first operand says how much work there is.
    pub fn in_slabs<const N: usize, const ROOMS: usize>(
        &mut self,
        operands: [Matrices; N],
        rooms: [Room; ROOMS],
        work: impl Fn(&mut Job, [Matrices; N], [Matrices; ROOMS]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (limits, main) = (self.engine.limits(), &operands[0]);
        let room_bytes = rooms.iter().map(bytes_of).fold(0, usize::saturating_add);
        let slabs = self.batch.slabs(
            (limits.slab_bytes / main.bytes().max(1))
                .min(limits.workspace_bytes.checked_div(room_bytes).unwrap_or(usize::MAX)),
        );
        let cycles_each = main.entries().saturating_mul(4 + main.rows().min(main.columns()) / 8);
        let cycles = slabs.slab.count().saturating_mul(cycles_each);
        self.engine.parallel_for(slabs.count(), cycles, &|engine, mut numbers| {
            numbers.try_for_each(|number| {
                let (batch, operands) = slabs.get(number, operands);
                Job { engine, batch }.with_workspace(rooms, |job, rooms| work(job, operands, rooms))
            })
        })
    }

    /// Lends `rooms` for each matrix of the batch.
    pub fn with_workspace<const ROOMS: usize>(
        &mut self,
        rooms: [Room; ROOMS],
        mut work: impl FnMut(&mut Job, [Matrices; ROOMS]) -> Result<()>,
    ) -> Result<()> {
        let (batch, mut bytes) = (self.batch, Some(0usize));
        let placed = rooms.map(|room| {
            let start = bytes.unwrap_or(0);
            let end = start.saturating_add(bytes_of(&room).saturating_mul(batch.count()));
            bytes = bytes.and(end.checked_next_multiple_of(ALIGNMENT));
            (start, room)
        });
        let bytes =
            bytes.ok_or_else(|| error!(TooLarge, "blas: a workspace cannot be addressed"))?;
        self.engine.with_workspace(bytes, &mut |engine, origin| {
            let dense = |(start, (element, shape))| {
                batch.dense(Global::new(origin.add(start)), element, shape)
            };
            work(&mut Job { engine, batch }, placed.map(dense))
        })
    }

    /// Runs `recursion`, a slab at a time if it takes more than one kernel.
    fn factorise(
        &mut self,
        kind: Factorisation,
        operands: [Matrices; 3],
        recursion: fn(&mut Job, [Matrices; 3]) -> Result<()>,
    ) -> Result<()> {
        if operands[0].entries() == 0 {
            return if kind == Factorisation::Qr { Ok(()) } else { self.clear_words(operands[2]) };
        }
        match self.factor_or_cut(kind, 0, operands)? {
            None => Ok(()),
            Some(_) => self.in_slabs(operands, [], |job, slab, []| recursion(job, slab)),
        }
    }

    /// Factorises `operands[0]` if one kernel can, and else says where to cut it.
    fn factor_or_cut(
        &mut self,
        kind: Factorisation,
        offset: usize,
        operands: [Matrices; 3],
    ) -> Result<Option<usize>> {
        let a = operands[0].first();
        let most = self.engine.panel_columns(kind, &a, self.batch.count());
        if a.columns() <= most {
            self.engine.factor(kind, offset, &Task::new(&self.batch, 0, &operands))?;
            return Ok(None);
        }
        Ok(Some(if a.columns() > a.rows() { a.rows() } else { halfway(a.columns(), most) }))
    }

    fn clear_words(&mut self, words: Matrices) -> Result<()> {
        // A zero has the same bits in both types.
        self.fill(Matrices { element: ElementType::F32, ..words }, ZERO)
    }
}

fn bytes_of(&(element, [rows, columns]): &Room) -> usize {
    rows.saturating_mul(columns).saturating_mul(element.size())
}

/// A multiple of `unit` near the middle of a `len` that is larger.
fn halfway(len: usize, unit: usize) -> usize {
    (len.div_ceil(unit) / 2) * unit
}
