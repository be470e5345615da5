//! The kernels for one matrix that fits the cache, with the lanes along its rows.
//!
//! | File | Job |
//! |---|---|
//! | `substitution` | A triangular solve or product on a packed strip of columns, which leaves most of its work to the microkernel |
//! | `triangular` | The kernel of `trsm` and `trmm` with many columns |
//! | `cholesky` | The up-looking Cholesky factorisation |
//! | `lu` | The right-looking LU factorisation |

pub(super) mod cholesky;
pub(super) mod lu;
mod substitution;
pub(super) mod triangular;

use warpmath_simt::Global;

use crate::engine::{FactorTask, Matrix, Strides};

/// A matrix in scratch with the shape and type of `like`, whose rows are `pitch` reals apart.
///
/// # Safety
/// The scratch must have room for it.
#[inline(always)]
unsafe fn in_scratch<T>(scratch: *mut T, like: &Matrix, pitch: usize) -> Matrix {
    let (origin, strides) = (Global::new(scratch.cast()), Strides::row_major(pitch / like.parts()));
    // SAFETY: the caller vouches for the room.
    unsafe { Matrix::new(origin, like.element(), like.shape(), strides, ()) }
}

/// Writes the status of a factorisation. `failure` is 0, or one more than the first step that failed.
///
/// # Safety
/// The offsets must be those of a matrix of the task that is this thread's.
#[inline(always)]
pub(super) unsafe fn report(task: &FactorTask, offsets: [isize; 3], failure: usize) {
    let status = task.status.expect("it has a status").at(offsets).entry(0, 0);
    // SAFETY: it is the status of the caller's matrix.
    unsafe { super::compact::factor::report(status, task.first_row, failure as u32) };
}
