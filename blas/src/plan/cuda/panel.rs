//! Factorisations in the registers of a team. See `panel.cu`.

use warpmath_runtime::cuda::{VECTOR_BYTES, WARP};

use super::{Machine, group_width, staged_entries};
use crate::plan::{Factorisation, Matrix, Task};

/// What a block can keep of a matrix in its registers.
const BLOCK_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Panel {
    pub kind: Factorisation,
    /// With the most rows that the kernel takes.
    pub shape: [usize; 2],
    pub team: usize,
    pub group: usize,
    pub width: usize,
    pub shared_bytes: usize,
}

impl Panel {
    /// The most columns for the rows of `a`. It is 0 if they are too many for any.
    pub fn most_columns(machine: Machine, kind: Factorisation, a: &Matrix) -> usize {
        let (size, rows) = (a.element.size(), a.rows().next_power_of_two());
        // The code grows with the square of the columns, and a reflection has a sum for each.
        let most = if kind == Factorisation::Qr && (rows > WARP || size > 8) { 16 } else { 32 };
        if kind == Factorisation::Cholesky {
            return most;
        }
        let fits = |&columns: &usize| {
            rows.saturating_mul(columns * size) <= BLOCK_BYTES
                && Self::with_shape(kind, [rows, columns], size).shared_bytes
                    <= machine.shared_bytes
        };
        std::iter::successors(Some(most), |&columns| (columns > 2).then_some(columns / 2))
            .find(fits)
            .unwrap_or(0)
    }

    pub fn new(kind: Factorisation, task: &Task<3>) -> Self {
        let Matrix { shape: [rows, columns], element, .. } = task.operands[0];
        // The panels of one large matrix share a few kernels.
        let is_exact = kind == Factorisation::Cholesky || task.is_dense(0) && rows <= 2 * WARP;
        let shape = [if is_exact { rows } else { rows.next_power_of_two() }, columns];
        let plan = Self::with_shape(kind, shape, element.size());
        Self { width: if is_exact { group_width(task, 0, plan.group) } else { 0 }, ..plan }
    }

    fn with_shape(kind: Factorisation, shape @ [rows, columns]: [usize; 2], size: usize) -> Self {
        // With more rows each, members spend less on the joins of a pivot search or a reflection.
        let is_paired = kind != Factorisation::Cholesky && columns * size <= 160;
        let own = (128 / (columns * size)).max(1 + usize::from(is_paired));
        let team = rows.div_ceil(own).next_power_of_two().min(512);
        let group = if team > WARP { 1 } else { 64 / team };
        let staged = group * staged_entries(shape, VECTOR_BYTES / size) * size;
        let slots = 2 * (team / WARP) * (columns * size).next_multiple_of(VECTOR_BYTES).max(32);
        Self {
            kind,
            shape,
            team,
            group,
            width: 0,
            shared_bytes: staged + if team > WARP { slots } else { 0 },
        }
    }
}
