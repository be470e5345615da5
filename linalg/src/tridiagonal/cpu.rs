//! Tridiagonal systems on the CPU: one in each SIMD lane, and then partial pivoting for those that
//! need it.

mod group;
mod lone;
mod pivoting;
mod sweep;
mod thomas;

use warpmath_device::Result;
use warpmath_runtime::for_scalar;
use warpmath_simt::{Global, ThreadPool};

use super::systems::{OPERANDS, STATUS, Status, Systems};
use super::tuning::MAX_LONE_SYSTEMS;

pub(super) fn solve(pool: &ThreadPool, systems: &Systems) -> Result<()> {
    if systems.rows.len == 0 || solve_without_pivoting(pool, systems)? {
        for_scalar!(systems.element(), S => pivoting::solve::<S>(pool, systems, Arrays::of(systems)))?;
    }
    Ok(())
}

/// Solves the systems that need no pivoting. Returns true if it has marked any others as pending.
pub(super) fn solve_without_pivoting(pool: &ThreadPool, systems: &Systems) -> Result<bool> {
    let arrays = Arrays::of(systems);
    if systems.batch.count() <= MAX_LONE_SYSTEMS && !systems.is_periodic {
        return for_scalar!(systems.element(), S => lone::solve::<S>(pool, systems, arrays));
    }
    for_scalar!(systems.element(), T, COMPLEX => thomas::solve::<T, COMPLEX>(pool, systems, arrays))
}

/// The origin of each operand.
#[derive(Clone, Copy)]
struct Arrays([Global<u8>; OPERANDS]);

impl Arrays {
    fn of(systems: &Systems) -> Self {
        Self(systems.views().map(|view| view.origin()))
    }

    /// The address that is `offset` values of `T` from an operand's origin.
    #[inline(always)]
    fn at<T>(self, operand: usize, offset: isize) -> *mut T {
        self.0[operand].add(0).cast::<T>().wrapping_offset(offset)
    }

    /// # Safety
    /// The offsets must be those of a system that only this thread works on.
    #[inline(always)]
    unsafe fn set_status(self, offsets: &[isize; OPERANDS], status: Status) {
        // SAFETY: the system has a status of its own.
        unsafe { *self.at(STATUS, offsets[STATUS]) = status as u32 };
    }
}
