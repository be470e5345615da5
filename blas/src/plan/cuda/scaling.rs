//! Equilibration and the test for singularity. See `equilibrate.cu` and `singular.cu`.

use warpmath_runtime::cuda::WARP;

use super::Machine;
use crate::plan::{Equilibration, Factorisation, Strides, Task};

/// The threads of a block whose teams are no larger than a warp.
const THREADS: usize = 128;

fn threads_for(team: usize) -> usize {
    if team > WARP { team } else { THREADS }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Equilibrate {
    pub kind: Equilibration,
    pub team: usize,
    pub is_dense: bool,
}

impl Equilibrate {
    pub fn new(machine: Machine, kind: Equilibration, task: &Task<4>) -> Self {
        let ([rows, columns], width) = (task.operands[0].shape, kind.tile_width(&task.operands[0]));
        let are_few = task.batch.count() * columns.div_ceil(width) < 2 * machine.multiprocessors;
        let team = match rows * width {
            entries @ ..=128 => entries.div_ceil(4).next_power_of_two(),
            ..=512 => WARP,
            ..=2048 if !are_few => WARP,
            8192.. if are_few => 1024,
            _ => 256,
        };
        let by_rows =
            |operand: usize| task.operands[operand].strides == Strides::row_major(columns);
        Self { kind, team, is_dense: width == columns && by_rows(0) && by_rows(1) }
    }

    pub fn threads(&self) -> usize {
        threads_for(self.team)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FindSingular {
    pub kind: Factorisation,
    pub team: usize,
    /// Of an `Entry` of the kernel's vector.
    pub entry_bytes: usize,
}

impl FindSingular {
    pub fn new(machine: Machine, kind: Factorisation, task: &Task<2>) -> Self {
        let (a, are_few) = (&task.operands[1], task.batch.count() < 2 * machine.multiprocessors);
        let team = match a.rows() {
            n @ ..=WARP => n.next_power_of_two(),
            513.. if are_few => 1024,
            _ if are_few => 256,
            _ => 128,
        };
        Self { kind, team, entry_bytes: 2 * a.element.size() }
    }

    pub fn threads(&self) -> usize {
        threads_for(self.team)
    }
}
