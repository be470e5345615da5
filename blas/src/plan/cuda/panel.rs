//! Plans the factorisation of a panel in the registers of a team of threads. The kernel is
//! `cuda/factor/panel.cu`.

use warpmath_runtime::cuda::{VECTOR_BYTES, WARP};

use super::tuning::{
    LARGE_QR_PANEL_COLUMNS, MAX_PANEL_TEAM, PAIRED_ROW_BYTES, PANEL_COLUMNS, PANEL_REGISTER_BYTES,
    PANEL_THREAD_BYTES, PANEL_THREADS,
};
use super::{GpuSpec, group_width, staged_entries};
use crate::engine::{FactorTask, Factorisation, Matrix};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PanelPlan {
    pub kind: Factorisation,
    /// The most rows that the kernel takes, and the columns.
    pub shape: [usize; 2],
    /// The threads that share a matrix.
    pub team: usize,
    /// The matrices in a block.
    pub group: usize,
    /// The entries in one access, or 0 if the matrices are not dense.
    pub width: usize,
    /// True if the columns too are only the most, and the steps are a loop. That kernel compiles
    /// quickly, and serves one LU of any order.
    pub is_rolled: bool,
    pub shared_bytes: usize,
}

impl PanelPlan {
    /// The most columns of a panel with the rows of `a`. It is 0 if even one column is too long.
    pub fn most_columns(gpu: GpuSpec, kind: Factorisation, a: &Matrix) -> usize {
        let (size, rows) = (a.element().size(), a.rows().next_power_of_two());

        let most = if kind == Factorisation::Qr && (rows > WARP || size > 8) {
            LARGE_QR_PANEL_COLUMNS
        } else {
            PANEL_COLUMNS
        };
        if kind == Factorisation::Cholesky {
            return most;
        }
        let fits = |&columns: &usize| {
            rows.saturating_mul(columns * size) <= PANEL_REGISTER_BYTES
                && Self::with_shape(kind, [rows, columns], size).shared_bytes <= gpu.shared_bytes
        };
        std::iter::successors(Some(most), |&columns| (columns > 2).then_some(columns / 2))
            .find(fits)
            .unwrap_or(0)
    }

    pub fn new(task: &FactorTask) -> Self {
        let FactorTask { kind, ref a, ref batch, .. } = *task;
        let ([rows, columns], element) = (a.shape(), a.element());
        if kind == Factorisation::Lu && batch.count() == 1 {
            let shape = [rows, columns].map(usize::next_power_of_two);
            return Self { is_rolled: true, ..Self::with_shape(kind, shape, element.size()) };
        }
        // The panels of one large matrix share a few kernels.
        let is_exact = kind == Factorisation::Cholesky || a.is_dense(batch) && rows <= 2 * WARP;
        let shape = [if is_exact { rows } else { rows.next_power_of_two() }, columns];
        let plan = Self::with_shape(kind, shape, element.size());
        Self { width: if is_exact { group_width(a, batch, plan.group) } else { 0 }, ..plan }
    }

    fn with_shape(kind: Factorisation, shape @ [rows, columns]: [usize; 2], size: usize) -> Self {
        let is_paired = kind != Factorisation::Cholesky && columns * size <= PAIRED_ROW_BYTES;
        let own = (PANEL_THREAD_BYTES / (columns * size)).max(1 + usize::from(is_paired));
        let team = rows.div_ceil(own).next_power_of_two().min(MAX_PANEL_TEAM);
        let group = if team > WARP { 1 } else { PANEL_THREADS / team };
        let staged = group * staged_entries(shape, VECTOR_BYTES / size) * size;
        let slots = 2 * (team / WARP) * (columns * size).next_multiple_of(VECTOR_BYTES).max(32);
        Self {
            kind,
            shape,
            team,
            group,
            width: 0,
            is_rolled: false,
            shared_bytes: staged + if team > WARP { slots } else { 0 },
        }
    }
}
