//! Launches Householder's reductions: the steps of a panel by `householder.cu`, and the update of the
//! rest by the BLAS.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_blas::{Side, adjoint, gemm, ormqr};
use warpmath_device::ndarray::s;
use warpmath_device::{Result, Scalar};
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, WARP, cuda_enum, cuda_struct, source,
};

use super::slab::{Place, STACKS, Slab, Stack, reduction_bytes};
use crate::decomposition::cuda::operands::{ARITHMETIC, MEMBERS, Signature};
use crate::decomposition::problem::Structure;
use crate::decomposition::tuning::{MAX_UNSHARED_ENTRIES, PANEL_STEPS, PANEL_THREADS};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    stored: [Place; 2],
    factors: [Place; 2],
    products: Place,
    taus: Place,
    diagonals: Place,
    counters: u64,
    rows: u32,
    columns: u32,
    first_step: i32,
    end_step: i32,
    panel: i32,
    blocks: u32,
    stage: u32,
    padding: u32,
}

#[derive(Clone, Copy)]
enum Stage {
    Multiply,
    Update,
}

cuda_struct!(Arguments {
    stored,
    factors,
    products,
    taus,
    diagonals,
    counters,
    rows,
    columns,
    first_step,
    end_step,
    panel,
    blocks,
    stage,
    padding
});
cuda_enum!(Stage { Multiply, Update });

/// Matrices that are being reduced, and afterwards their reflectors in the form of `geqrf`.
pub(super) struct Reduction<T> {
    /// The matrices, and unless they are Hermitian, their adjoints.
    stored: Vec<Stack<T>>,
    factors: [Stack<T>; 2],
    products: Stack<T>,
    taus: Stack<T>,
    /// The diagonal and the off-diagonal.
    pub diagonals: Stack<f64>,
}

impl<T: Scalar> Reduction<T> {
    pub fn of(slab: &Slab, stored: Vec<Stack<T>>) -> Result<Self> {
        let ([m, n], sides) = (stored[0].sizes(), stored.len());
        let mut reduction = Self {
            stored,
            factors: [slab.stack(m, 2 * PANEL_STEPS)?, slab.stack(n, 2 * PANEL_STEPS)?],
            products: slab.stack(m + 2 * PANEL_STEPS, 1)?,
            taus: slab.stack(n, 2)?,
            diagonals: slab.stack(n, 2)?,
        };
        for first in (0..n).step_by(PANEL_STEPS) {
            let end = (first + PANEL_STEPS).min(n - 1);
            reduction.run_panel(slab, (sides * first) as i32..(sides * end) as i32)?;
            if end + 1 < n {
                reduction.update_rest(slab, end)?;
            }
        }
        Ok(reduction)
    }

    fn run_panel(&mut self, slab: &Slab, steps: Range<i32>) -> Result<()> {
        let ([m, n], sides, count) = (self.stored[0].sizes(), self.stored.len(), slab.count());
        let done = steps.start as usize / sides;
        let is_alone = 2 * count >= slab.stream.properties().multiprocessors
            || (m - done) * (n - done) <= MAX_UNSHARED_ENTRIES;
        let arguments = Arguments {
            stored: [self.stored[0].place(), self.stored[sides - 1].place()],
            factors: self.factors.each_ref().map(Stack::place),
            products: self.products.place(),
            taus: self.taus.place(),
            diagonals: self.diagonals.place(),
            counters: slab.stream.grid_scratch()?.counters,
            rows: m as u32,
            columns: n as u32,
            panel: steps.start,
            ..Zeroable::zeroed()
        };
        let stacks = self.stored.iter_mut().chain(&mut self.factors);
        let stacks = stacks.chain([&mut self.products, &mut self.taus]).map(Stack::raw);
        let workspace = Vec::from_iter(stacks.chain([self.diagonals.raw()]));
        let kernel = Panel::new(slab.signature(), is_alone, n);
        let launch = |Range { start, end }, stage: Stage, blocks: usize| {
            let (stage, own) = (stage as u32, blocks as u32);
            let arguments =
                Arguments { first_step: start, end_step: end, stage, blocks: own, ..arguments };
            // SAFETY: the steps keep within these stacks. Only a slab of few matrices takes counters.
            unsafe { slab.launch(&kernel, count * blocks, &arguments, &workspace) }
        };
        let first = if steps.start == 0 { -1 } else { steps.start };
        if is_alone {
            return launch(first..steps.end, Stage::Update, 1);
        }
        (first..steps.end).try_for_each(|step| {
            if step < 0 {
                return launch(step..0, Stage::Update, 1);
            }
            let len = if step % 2 == 1 { m - done } else { n - done };
            let columns = len + 2 * PANEL_STEPS;
            launch(step..step + 1, Stage::Multiply, (columns * WARP).div_ceil(kernel.threads))?;
            launch(step..step + 1, Stage::Update, (4 * len).div_ceil(kernel.threads))
        })
    }

    /// `A -= L Rᴴ`, after the column `done`, which holds the next reflector.
    fn update_rest(&mut self, slab: &Slab, done: usize) -> Result<()> {
        let tops = [done + usize::from(self.stored.len() == 1), done + 1];
        self.stored.iter_mut().enumerate().try_for_each(|(side, stored)| {
            let (top, left) = (tops[side], tops[1 - side]);
            let own = self.factors[side].view()?.slice(s![.., top.., ..])?;
            let other = self.factors[1 - side].view()?.slice(s![.., left.., ..])?;
            let rest = &mut stored.view_mut()?.slice_move(s![.., top.., left..])?;
            gemm(slab.dev, -T::one(), &own, &adjoint(&other), T::one(), rest)
        })
    }

    /// Multiplies some `vectors` by the reflectors of one `side`.
    pub fn transform(&self, slab: &Slab, side: usize, vectors: &mut Stack<T>) -> Result<()> {
        // The reflectors start at this row of their first column.
        let first = usize::from(side == 1 || slab.problem.shape.structure == Structure::Hermitian);
        let Some(count) = self.taus.sizes()[0].checked_sub(first) else { return Ok(()) };
        let reflectors = self.stored[side].view()?.slice(s![.., first.., ..count])?;
        let taus = self.taus.view()?.slice(s![.., ..count, side])?;
        let rows = &mut vectors.view_mut()?.slice_move(s![.., first.., ..])?;
        ormqr(slab.dev, Side::Left, &reflectors, &taus, rows)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Panel {
    signature: Signature,
    /// True if one block takes a matrix through a whole panel.
    is_alone: bool,
    threads: usize,
}

impl Panel {
    pub fn new(signature: Signature, is_alone: bool, order: usize) -> Self {
        let threads = (2 * order).next_power_of_two().clamp(PANEL_THREADS[0], PANEL_THREADS[1]);
        Self { signature: signature.within_workspace(), is_alone, threads }
    }
}

impl Kernel for Panel {
    type Arguments = Arguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, ARITHMETIC, MEMBERS, STACKS, source!("householder.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        format!("{}_{}", self.signature.name(), if self.is_alone { "panel" } else { "step" })
    }

    fn parameters(&self) -> Parameters {
        (self.signature.parameters(32))
            .flag("IS_ALONE", self.is_alone)
            .int("PANEL_STEPS", PANEL_STEPS)
            .enumeration::<Stage>()
            .layout::<Place>("Stack<Scalar>")
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn min_blocks(&self) -> usize {
        1024 / self.threads
    }

    fn shared_bytes(&self) -> usize {
        16 + reduction_bytes(self.threads)
    }
}
