//! A second route for one short vector, which needs no task and no grid.

use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_simt::{Error, Float, Kernel, Level, Shared, Warp};

use super::chunk::Row;
use super::partial::Partial;
use crate::engine::{Matrix, Reduction};
use crate::plan::cpu::tuning::{CHUNK, MAX_GATHERED_LEN};

/// Reduces the column `a`, and for a dot product `x`, on the calling thread.
///
/// # Safety
/// The columns must have one length. They must be contiguous, or if it `GATHERS` have at most
/// [`MAX_GATHERED_LEN`] entries. `out` must be this thread's.
#[inline(always)]
pub(in crate::cpu) unsafe fn run_lone<T: Float, const COMPLEX: bool, const GATHERS: bool>(
    kind: Reduction,
    a: &Matrix,
    x: &Matrix,
    out: &Matrix,
) -> Result<(), Error> {
    let mut row = Row::<T, COMPLEX>::new(&a.transposed(), &x.transposed(), std::ptr::null_mut());
    let mut rooms = [MaybeUninit::<[[T; 2]; MAX_GATHERED_LEN]>::uninit(); 2];
    if GATHERS {
        let rooms = rooms.each_mut().map(|room| room.as_mut_ptr().cast());
        // SAFETY: each room holds an operand.
        row = unsafe { row.gathered(&rooms[..1 + usize::from(kind == Reduction::Dot)]) };
    }
    match kind {
        Reduction::Dot if a.rows() <= CHUNK => {
            Level::run_once(&ChunkKernel::<T, COMPLEX, false> { row, out: out.start().cast() })
        }
        Reduction::Nrm2 if a.rows() <= CHUNK => {
            Level::run_once(&ChunkKernel::<T, COMPLEX, true> { row, out: out.start().cast() })
        }
        _ => Level::run_once(&LoneKernel { kind, row, out }),
    }
}

/// The dot product or the norm of one chunk, which is too short to hide any further call.
struct ChunkKernel<T, const COMPLEX: bool, const IS_NORM: bool> {
    row: Row<T, COMPLEX>,
    out: *mut T,
}

// SAFETY: it runs only on the thread that made it.
unsafe impl<T, const COMPLEX: bool, const IS_NORM: bool> Sync for ChunkKernel<T, COMPLEX, IS_NORM> {}

impl<T: Float, const COMPLEX: bool, const IS_NORM: bool> Kernel
    for ChunkKernel<T, COMPLEX, IS_NORM>
{
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        // SAFETY: `run_lone` asks this of its caller, and contiguous rows need no scratch.
        unsafe {
            if const { IS_NORM } {
                return *self.out =
                    T::nearest(self.row.contiguous().squares(warp).norm(size_of::<T>()));
            }
            let Partial { value, .. } = self.row.contiguous().dot(warp);
            *self.out = T::nearest(value.re);
            if COMPLEX {
                *self.out.add(1) = T::nearest(value.im);
            }
        }
    }
}

struct LoneKernel<'a, T, const COMPLEX: bool> {
    kind: Reduction,
    row: Row<T, COMPLEX>,
    out: &'a Matrix,
}

// SAFETY: it runs only on the thread that made it.
unsafe impl<T, const COMPLEX: bool> Sync for LoneKernel<'_, T, COMPLEX> {}

impl<T: Float, const COMPLEX: bool> Kernel for LoneKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        // SAFETY: `run_lone` asks this of its caller, and contiguous rows need no scratch.
        unsafe {
            let Partial { value, index } = self.row.reduce(warp, self.kind);
            // Reading both parts at once, just after they were stored one by one, would stall.
            Partial::of(if COMPLEX { value } else { value.re.into() }, index)
                .store(self.kind, self.out);
        }
    }
}
