//! How a GPU's kernels are specialised. Each has a plan type, which is the key of its compiled
//! code. The numbers that the plans go by are in [`tuning`].

mod apply;
mod large;
mod panel;
mod persistent;
mod reduce;
mod scaling;
mod small;
mod tiled;
pub(crate) mod tuning;

use warpmath_runtime::LoopNest;
use warpmath_runtime::cuda::VECTOR_BYTES;

use crate::Triangle;
use crate::engine::{Matrix, Slot, Symmetry};

pub(crate) use apply::ApplyPlan;
pub(crate) use large::{ClusterPanelPlan, TileGraphPlan};
pub(crate) use panel::PanelPlan;
pub(crate) use persistent::{PersistentPlan, PersistentShape};
pub(crate) use reduce::ReducePlan;
pub(crate) use scaling::{EquilibratePlan, SingularPlan};
pub(crate) use small::SmallPlan;
pub(crate) use tiled::{MmaUnit, TileShape, TiledPlan};

/// The GPU to plan for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GpuSpec {
    pub architecture: u32,
    pub multiprocessors: usize,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    /// The most blocks in a cluster.
    pub max_cluster: usize,
}

impl GpuSpec {
    /// True if it has tensor cores for f64 that beat its plain cores. The other GPUs from sm_80 on
    /// take the instructions too, but run them no faster than their few f64 cores.
    pub fn has_fast_f64_tensor_cores(self) -> bool {
        matches!(self.architecture, 80 | 90 | 100)
    }
}

/// The entries of a matrix that a kernel reads or writes: LAPACK's `uplo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Uplo {
    Whole,
    Lower,
    Upper,
}

impl Uplo {
    pub fn of(triangle: Triangle) -> Self {
        if triangle == Triangle::Lower { Self::Lower } else { Self::Upper }
    }

    pub fn of_mask(mask: Option<Symmetry>) -> Self {
        mask.map_or(Self::Whole, |mask| Self::of(mask.triangle))
    }
}

/// The entries of a matrix in shared memory, as `staging.cuh` lays it out.
fn staged_entries([rows, columns]: [usize; 2], alignment: usize) -> usize {
    ((rows * (columns.div_ceil(alignment) | 1)) | 1) * alignment
}

/// The widest vector of an operand, in entries, that its origin and these distances allow.
fn vector_width(matrix: &Matrix, distances: impl Iterator<Item = isize>) -> usize {
    let size = matrix.element().size();
    let bytes = distances.fold(matrix.start().addr(), |bits, distance| {
        bits | distance.unsigned_abs().wrapping_mul(size)
    });
    (1 << (bytes | VECTOR_BYTES).trailing_zeros()) / size
}

/// The distances between an operand's matrices.
fn batch_steps<const I: usize, const N: usize>(
    operand: &Slot<I>,
    batch: &LoopNest<N>,
) -> impl Iterator<Item = isize> {
    batch.loops().into_iter().filter(|each| each.len > 1).map(|each| *operand.pick(&each.strides))
}

/// The entries in one access of `staging.cuh`, for blocks of `group` whole matrices. It is 0 if
/// they are not dense.
fn group_width<const I: usize, const N: usize>(
    operand: &Slot<I>,
    batch: &LoopNest<N>,
    group: usize,
) -> usize {
    let block = (group * operand.entries()) as isize;
    if operand.is_dense(batch) { vector_width(operand, [block].into_iter()) } else { 0 }
}

/// Rounds a large group down, so that every block starts on a whole vector.
fn aligned_group(group: usize, size: usize) -> usize {
    let vector = VECTOR_BYTES / size;
    if group > 4 * vector { group - group % vector } else { group.max(1) }
}
