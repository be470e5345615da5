//! Equilibration and the test for singularity. See `equilibrate.cu` and `singular.cu`.

use warpmath_runtime::cuda::WARP;

use super::Machine;
use crate::plan::{Equilibration, Factorisation, Strides, Task};

/// The threads of a block whose teams are no larger than a warp.
const THREADS: usize = 128;

/// From this size on, one block takes longer to copy a tile than a second launch costs.
const BANDED_ENTRIES: usize = 1 << 16;
const BANDS: usize = 128;

fn threads_for(team: usize) -> usize {
    if team > WARP { team } else { THREADS }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Equilibrate {
    pub kind: Equilibration,
    pub team: usize,
    pub is_dense: bool,
    /// If more than 1, a first launch copies each tile in this many bands of rows.
    pub bands: usize,
    pub copies_bands: bool,
}

impl Equilibrate {
    pub fn new(machine: Machine, kind: Equilibration, task: &Task<4>) -> Self {
        let ([rows, columns], width) = (task.operands[0].shape, kind.tile_width(&task.operands[0]));
        let tiles = task.batch.count() * columns.div_ceil(width);
        let are_few = tiles < 2 * machine.multiprocessors;
        let team = match rows * width {
            entries @ ..=128 => entries.div_ceil(4).next_power_of_two(),
            ..=512 => WARP,
            ..=2048 if !are_few => WARP,
            8192.. if are_few => 1024,
            _ => 256,
        };
        let by_rows =
            |operand: usize| task.operands[operand].strides == Strides::row_major(columns);
        let is_dense = width == columns && by_rows(0) && by_rows(1);
        let is_banded = tiles < machine.multiprocessors / 2 && rows * width >= BANDED_ENTRIES;
        let bands = if is_banded { BANDS } else { 1 };
        Self { kind, team, is_dense, bands, copies_bands: false }
    }

    pub fn threads(&self) -> usize {
        threads_for(self.team)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FindSingular {
    pub kind: Factorisation,
    pub team: usize,
    /// The size of an `Entry` of the kernel's vector.
    pub entry_bytes: usize,
    /// Whether the kernel also solves the system.
    pub substitutes: bool,
}

impl FindSingular {
    /// It takes the right-hand sides in turn, so more entries than these are better left to `Apply`.
    pub const MOST_SUBSTITUTED: usize = WARP;

    pub fn new<const N: usize>(machine: Machine, kind: Factorisation, task: &Task<N>) -> Self {
        let (a, are_few) = (&task.operands[1], task.batch.count() < 2 * machine.multiprocessors);
        let team = match a.rows() {
            n @ ..=WARP => n.next_power_of_two(),
            513.. if are_few => 1024,
            _ if are_few => 256,
            _ => THREADS,
        };
        Self { kind, team, entry_bytes: 2 * a.element.size(), substitutes: false }
    }

    /// One warp of a team solves a tile while the others wait, so a batch needs many resident teams.
    pub fn min_blocks(&self) -> usize {
        if self.team == THREADS && self.entry_bytes <= 16 { 8 } else { 1 }
    }

    /// Four staged matrices of order 32 would be too much shared memory for some GPUs.
    pub fn threads(&self) -> usize {
        if self.team == WARP { 2 * WARP } else { threads_for(self.team) }
    }
}
