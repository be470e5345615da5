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
mod transfer;
mod workspace;

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::for_scalar;
use warpmath_simt::{Float, Grid, Kernel, Lanes, Level, Shared, ThreadPool, Warp};

use super::problem::{A, B, Problem, Structure};
use super::tuning::{
    CYCLES_PER_ROTATION, INTERLEAVED_BYTES, Limits, MAX_GROUP_BYTES, MAX_GROUPS,
    MIN_BLOCKED_COLUMNS,
};
use transfer::{Failures, Transfer};
use workspace::{Geometry, Workspace};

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
        let (Plan { geometry, group_bytes, groups }, shape) = (self.plan, self.problem.shape);
        let memory = Cell::from_mut(shared.values::<T>()).as_slice_of_cells();
        let mut workspaces = [Workspace::<T, W, COMPLEX>::new(warp, geometry, memory); MAX_GROUPS];
        let mut condensed = [workspaces[0].condensed(); MAX_GROUPS];
        for group in 1..groups {
            workspaces[group] =
                Workspace::new(warp, geometry, &memory[group * group_bytes / size_of::<T>()..]);
            condensed[group] = workspaces[group].condensed();
        }
        let (count, matrices) = (self.problem.batch.count(), geometry.matrices());
        for block in blocks {
            let first = block * groups * matrices;
            let groups = groups.min((count - first).div_ceil(matrices));
            let transfer = |group: usize| Transfer::new(self.problem, first + group * matrices);
            let zero = Lanes::zero(warp);
            let mut states =
                [State { scale: zero, pair_scales: [zero; 2], failures: Failures::default() };
                    MAX_GROUPS];
            for group in 0..groups {
                states[group] = self.reduce(&transfer(group), &workspaces[group]);
            }
            let stalled = qr_iteration::diagonalize(&condensed[..groups], shape, &self.limits);
            for group in 0..groups {
                let (workspace, State { scale, pair_scales, failures }) =
                    (&workspaces[group], states[group]);
                if shape.has_b && shape.goal.needs_vectors() {
                    definite::substitute(workspace);
                }
                results::finish(workspace, self.problem, scale);
                if shape.has_b {
                    definite::unscale(workspace, pair_scales, &self.limits);
                }
                // SAFETY: no other block has these matrices, and `finish` has set their places.
                unsafe {
                    transfer(group)
                        .write(workspace, Failures { not_converged: stalled[group], ..failures })
                };
            }
        }
    }
}

/// What a group's results need to know of its reduction.
#[derive(Clone, Copy)]
struct State<T: Float, W: Warp> {
    /// The scale of the matrix that was reduced.
    scale: Lanes<T, W>,
    /// The scales of `A` and `B`, if there is a pair.
    pair_scales: [Lanes<T, W>; 2],
    failures: Failures,
}

impl<T: Float, const COMPLEX: bool> Decompose<'_, T, COMPLEX> {
    /// Reads a group, and does all that comes before the QR iteration.
    #[inline(always)]
    fn reduce<W: Warp>(
        &self,
        transfer: &Transfer,
        workspace: &Workspace<T, W, COMPLEX>,
    ) -> State<T, W> {
        let (n, limits) = (workspace.shape.columns, &self.limits);
        transfer.read(A, workspace);
        let mut scale = scaling::scale(&workspace.left, n, limits);
        let (mut pair_scales, mut finite, mut not_definite) =
            ([scale; 2], scale.equals(scale).votes(), 0);
        if workspace.shape.has_b {
            transfer.read(B, workspace);
            pair_scales[B] = scaling::scale(&workspace.cholesky, n, limits);
            not_definite = definite::standardize(workspace, limits);
            scale = scaling::scale(&workspace.left, n, limits);
            finite &= pair_scales[B].equals(pair_scales[B]).votes();
            // Only a `B` that is as good as singular makes the transformed matrix overflow.
            not_definite |= !scale.equals(scale).votes();
        }
        householder::reduce(workspace, limits);
        State {
            scale,
            pair_scales,
            failures: Failures { not_finite: !finite, not_definite, not_converged: 0 },
        }
    }
}
