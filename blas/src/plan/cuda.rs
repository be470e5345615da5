//! How a GPU's kernels are specialised: a type for each, which is the key of its compiled code.

mod apply;
mod panel;
mod reduce;
mod scaling;
mod small;
mod tiled;

pub(crate) use apply::Apply;
pub(crate) use panel::Panel;
pub(crate) use reduce::Reduce;
pub(crate) use scaling::{Equilibrate, FindSingular};
pub(crate) use small::Small;
pub(crate) use tiled::{Tiled, Unit};

use warpmath_runtime::cuda::VECTOR_BYTES;

use super::{Symmetry, Task};
use crate::Triangle;

/// Several blocks must fit a multiprocessor, so that some load while others compute.
const GROUP_BYTES: usize = 36 << 10;

/// The GPU to plan for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine {
    pub architecture: u32,
    pub multiprocessors: usize,
    /// The most that a block can have.
    pub shared_bytes: usize,
}

/// The entries of a matrix that a kernel reads or writes. `arguments.cuh` has the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Whole,
    Lower,
    Upper,
}

impl Part {
    pub fn of(triangle: Triangle) -> Self {
        if triangle == Triangle::Lower { Self::Lower } else { Self::Upper }
    }

    pub fn of_mask(mask: Option<Symmetry>) -> Self {
        mask.map_or(Self::Whole, |mask| Self::of(mask.triangle))
    }
}

/// The entries of a matrix in shared memory, as `group.cuh` lays it out.
fn staged_entries([rows, columns]: [usize; 2], alignment: usize) -> usize {
    ((rows * (columns.div_ceil(alignment) | 1)) | 1) * alignment
}

/// The widest vector of an operand, in entries, that its origin and these distances allow.
fn vector_width<const N: usize>(
    task: &Task<N>,
    operand: usize,
    distances: impl Iterator<Item = isize>,
) -> usize {
    let matrix = &task.operands[operand];
    let size = matrix.element.size();
    let bytes = distances.fold(matrix.origin.add(0).addr(), |bits, distance| {
        bits | distance.unsigned_abs().wrapping_mul(size)
    });
    (1 << (bytes | VECTOR_BYTES).trailing_zeros()) / size
}

/// The distances between an operand's matrices.
fn batch_steps<const N: usize>(task: &Task<N>, operand: usize) -> impl Iterator<Item = isize> {
    task.batch
        .loops()
        .into_iter()
        .filter(|each| each.len > 1)
        .map(move |each| each.strides[operand])
}

/// `WIDTHS` of `group.cuh`, for blocks of `group` whole matrices.
fn group_width<const N: usize>(task: &Task<N>, operand: usize, group: usize) -> usize {
    let block = (group * task.operands[operand].entries()) as isize;
    if task.is_dense(operand) { vector_width(task, operand, [block].into_iter()) } else { 0 }
}

/// Rounds a large group down, so that every block starts on a whole vector.
fn aligned_group(group: usize, size: usize) -> usize {
    let vector = VECTOR_BYTES / size;
    if group > 4 * vector { group - group % vector } else { group.max(1) }
}
