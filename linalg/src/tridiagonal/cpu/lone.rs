//! The Thomas algorithm without SIMD, for a batch that would leave most lanes empty. It has the
//! checks of `sweep.rs`, and takes no periodic systems.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warpmath_device::{Result, Scalar};
use warpmath_runtime::widen;
use warpmath_simt::{Grid, ThreadPool};

use super::Arrays;
use crate::scalar::is_complex;
use crate::tridiagonal::systems::{B, DIAGONAL, LOWER, Status, Systems, UPPER, X};
use crate::tridiagonal::tuning::{CYCLES_PER_ROW, Limits, MAX_GROWTH};

/// The systems must have rows. Returns true if any are [`Status::Pending`].
pub(super) fn solve<T: Scalar>(
    pool: &ThreadPool,
    systems: &Systems,
    arrays: Arrays,
) -> Result<bool> {
    let (n, limits) = (systems.rows.len, Limits::of(systems.element()));
    let grid = Grid::new(systems.batch.count(), n.saturating_mul(CYCLES_PER_ROW));
    let grid = grid.with_shared(n.saturating_mul(size_of::<[T; 2]>()));
    let norm = |value: T| widen(value).l1_norm();
    let modulus =
        |value: T| if is_complex::<T>() { widen(value).norm_sqr().sqrt() } else { norm(value) };
    let has_pending = AtomicBool::new(false);
    pool.launch_scalar(grid, &|blocks, shared| {
        let rows = &mut shared.values::<[T; 2]>()[..n];
        for offsets in systems.batch.iterations(blocks) {
            let at = |operand: usize, row: usize| {
                arrays.at::<T>(
                    operand,
                    offsets[operand] + row as isize * systems.rows.strides[operand],
                )
            };
            let ([mut upper, mut b], mut error, mut is_stable) = ([T::zero(); 2], 0.0, true);
            for (i, row) in rows.iter_mut().enumerate() {
                // SAFETY: the row exists in each input.
                let read = |operand| unsafe { *at(operand, i) };
                let (lower, diagonal) =
                    (if i > 0 { read(LOWER) } else { T::zero() }, read(DIAGONAL));
                let (term, size) = (lower * upper, norm(diagonal));
                let (pivot, own_b) = (diagonal - term, read(B));
                let inverse = T::one() / pivot;
                error = 1.0 + modulus(term * inverse) * (2.0 + error);
                upper = if i + 1 < n { read(UPPER) * inverse } else { T::zero() };
                b = own_b * inverse - lower * inverse * b;
                is_stable &= (norm(term) < MAX_GROWTH * size)
                    & (error < limits.singular_growth)
                    & (limits.range.recip()..limits.range).contains(&norm(pivot))
                    & (norm(b) < limits.largest_b);
                *row = [upper, b];
            }
            if !is_stable {
                has_pending.store(true, Relaxed);
            }
            let (mut x, status) =
                (T::zero(), if is_stable { Status::Solved } else { Status::Pending });
            // SAFETY: the rows exist, and no other block has this system.
            unsafe {
                arrays.set_status(&offsets, status);
                for (i, &[upper, b]) in rows.iter().enumerate().rev().take_while(|_| is_stable) {
                    x = b - upper * x;
                    *at(X, i) = x;
                }
            }
        }
    })?;
    Ok(has_pending.into_inner())
}
