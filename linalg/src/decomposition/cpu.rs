//! The decompositions of small matrices on the CPU.
//!
//! A batch has one matrix in each SIMD lane. A lone matrix is spread: its columns run along the
//! lanes, and each of its scalars fills a register. The same code serves both.

mod definite;
mod householder;
mod matrix;
mod qr_iteration;
mod results;
mod scaling;
mod stages;
mod transfer;
mod workspace;

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::for_scalar;
use warpmath_simt::{Float, Grid, Kernel, Level, Shared, ThreadPool, Warp};

use super::problem::{Problem, Structure};
use super::tuning::{
    CYCLES_PER_ROTATION, INTERLEAVED_BYTES, Limits, MAX_GROUP_BYTES, MAX_GROUPS,
    MIN_BLOCKED_COLUMNS,
};
use stages::{ANY_ORDER, Stages};
use workspace::Geometry;

pub(super) fn decompose(pool: &ThreadPool, problem: &Problem, plan: Plan) -> Result<()> {
    let (limits, grid) = (Limits::of(problem.element()), plan.grid(problem.batch.count()));
    Ok(for_scalar!(problem.element(), T, COMPLEX => {
        pool.launch(grid, &Decompose::<T, COMPLEX> { problem, plan, limits, real: PhantomData })
    })?)
}

/// A group is the matrices in one register, or one that is spread. A block has several groups.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    geometry: Geometry,
    group_bytes: usize,
    groups: usize,
}

impl Plan {
    /// There is none for matrices that the blocked algorithms do sooner. Only the number of groups depends on
    /// the threads, and it changes no result.
    pub fn new(pool: &ThreadPool, problem: &Problem) -> Result<Option<Self>> {
        let (register_bytes, threads) = (Level::active()?.lanes::<u8>(), pool.threads());
        let (element, count) = (problem.element(), problem.batch.count());
        let (lanes, parts) = (register_bytes / element.real().size(), element.parts());
        let plan = |is_spread| {
            let geometry = Geometry { shape: problem.shape, lanes, parts, is_spread };
            Self {
                geometry,
                group_bytes: geometry.registers().saturating_mul(register_bytes),
                groups: 1,
            }
        };
        let (in_lanes, spread) = (plan(false), plan(true));
        let cycles =
            |plan: Self| count.div_ceil(plan.geometry.matrices()).saturating_mul(plan.cycles());
        let fits = in_lanes.group_bytes <= MAX_GROUP_BYTES;
        let plan = if fits && cycles(in_lanes) <= cycles(spread) { in_lanes } else { spread };
        if plan.geometry.is_spread && problem.shape.columns >= MIN_BLOCKED_COLUMNS {
            return Ok(None);
        }
        let per_thread = count.div_ceil(plan.geometry.matrices()) / threads;
        let groups = (INTERLEAVED_BYTES / plan.group_bytes).min(per_thread).clamp(1, MAX_GROUPS);
        Ok(Some(Self { groups, ..plan }))
    }

    /// A rough count for one group, which has about as many rotations as its square has entries.
    fn cycles(self) -> usize {
        let (Geometry { shape, parts, .. }, n) = (self.geometry, self.geometry.shape.columns + 1);
        let sides = if shape.structure == Structure::General { 2 } else { 1 };
        let passes = if shape.goal.needs_vectors() { 4 } else { 1 };
        let updates = self.geometry.height(shape.rows).saturating_mul(passes * parts);
        (sides * n * n).saturating_mul(updates.saturating_add(CYCLES_PER_ROTATION))
    }

    fn grid(self, count: usize) -> Grid {
        let blocks = count.div_ceil(self.groups * self.geometry.matrices());
        let grid = Grid::new(blocks, self.groups.saturating_mul(self.cycles()));
        grid.with_shared(self.groups.saturating_mul(self.group_bytes))
    }
}

struct Decompose<'a, T, const COMPLEX: bool> {
    problem: &'a Problem<'a>,
    plan: Plan,
    limits: Limits,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Decompose<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { problem, plan, ref limits, .. } = *self;
        let memory = Cell::from_mut(shared.values::<T>()).as_slice_of_cells();
        let any = Stages::<T, W, COMPLEX, ANY_ORDER> { warp, problem, plan, limits, memory };
        if const { W::HAS_FIXED_SIZE_KERNELS && !COMPLEX } {
            match plan.geometry.fixed_order() {
                Some(2) => return any.of_order::<2>().run(blocks),
                Some(3) => return any.of_order::<3>().run(blocks),
                Some(4) => return any.of_order::<4>().run(blocks),
                _ => {}
            }
        }
        any.run(blocks);
    }
}
