//! Plans equilibration and the test for singularity. The kernels are in `cuda/scaling`.

use warpmath_runtime::cuda::WARP;

use super::GpuSpec;
use super::tuning::{
    BANDED_ENTRIES, BANDS, MAX_SUBSTITUTED_ENTRIES, RESIDENT_TEAMS, SMALL_TEAM_THREADS,
};
use crate::engine::{EquilibrateTask, Factorisation, Matrix, Strides, SubstituteTask};
use crate::plan::Equilibration;

fn threads_for(team: usize) -> usize {
    if team > WARP { team } else { SMALL_TEAM_THREADS }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EquilibratePlan {
    pub kind: Equilibration,
    /// The threads that share a tile of columns.
    pub team: usize,
    /// True if both matrices are dense by rows, and one tile.
    pub is_dense: bool,
    /// If more than 1, a first launch copies each tile in this many bands of rows.
    pub bands: usize,
    /// True for the launch that copies the bands.
    pub copies_bands: bool,
}

impl EquilibratePlan {
    pub fn new(gpu: GpuSpec, task: &EquilibrateTask) -> Self {
        let EquilibrateTask { kind, ref to, ref from, .. } = *task;
        let ([rows, columns], width) = (to.shape(), kind.tile_width(to));
        let tiles = task.batch.count() * columns.div_ceil(width);
        let are_few = tiles < 2 * gpu.multiprocessors;
        let team = match rows * width {
            entries @ ..=128 => entries.div_ceil(4).next_power_of_two(),
            ..=512 => WARP,
            ..=2048 if !are_few => WARP,
            8192.. if are_few => 1024,
            _ => 256,
        };
        let is_dense =
            width == columns && [to.strides(), from.strides()] == [Strides::row_major(columns); 2];
        let is_banded = tiles < gpu.multiprocessors / 2 && rows * width >= BANDED_ENTRIES;
        let bands = if is_banded { BANDS } else { 1 };
        Self { kind, team, is_dense, bands, copies_bands: false }
    }

    pub fn threads(&self) -> usize {
        threads_for(self.team)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SingularPlan {
    pub kind: Factorisation,
    /// The threads that share a matrix.
    pub team: usize,
    /// The size of an `Entry` of the kernel's vector.
    pub entry_bytes: usize,
}

impl SingularPlan {
    /// True if the kernel that tests the factors can also solve the systems.
    pub fn can_substitute(task: &SubstituteTask) -> bool {
        task.x.entries() <= MAX_SUBSTITUTED_ENTRIES
    }

    pub fn blocks(&self, count: usize) -> usize {
        count.div_ceil(self.threads() / self.team)
    }

    /// The plan for `count` matrices of factors like `a`.
    pub fn new(gpu: GpuSpec, kind: Factorisation, a: &Matrix, count: usize) -> Self {
        let are_few = count < 2 * gpu.multiprocessors;
        let team = match a.rows() {
            n @ ..=WARP => n.next_power_of_two(),
            513.. if are_few => 1024,
            _ if are_few => 256,
            _ => SMALL_TEAM_THREADS,
        };
        Self { kind, team, entry_bytes: 2 * a.element().size() }
    }

    /// One warp of a team solves a tile while the others wait, so a batch needs many resident
    /// teams.
    pub fn min_blocks(&self) -> usize {
        if self.team == SMALL_TEAM_THREADS && self.entry_bytes <= 16 { RESIDENT_TEAMS } else { 1 }
    }

    /// Four staged matrices of order 32 would be too much shared memory for some GPUs.
    pub fn threads(&self) -> usize {
        if self.team == WARP { 2 * WARP } else { threads_for(self.team) }
    }
}
