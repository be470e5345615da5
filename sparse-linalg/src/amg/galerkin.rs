//! The coarse matrix `R A P`.

use std::sync::Arc;

use warpmath_device::Result;
use warpmath_sparse::internal::{DevicePattern, RawCsr};

use super::tuning::REFRESH_SLABS;

/// `a b` on the device of `a`, or `None` if it has more than `limit` entries.
pub(super) fn multiply(
    routine: &str,
    a: &RawCsr,
    b: &RawCsr,
    limit: usize,
) -> Result<Option<RawCsr>> {
    assert!(a.shape()[1] == b.shape()[0] && a.values().element() == b.values().element());
    // SAFETY: all matrices of a hierarchy are on one device, and these two fit.
    unsafe { a.left_operand(0..a.shape()[0]).times(routine, a, b, limit) }
}

/// It is `None` if `R A` or the result has more entries than its limit.
pub(super) fn product(
    routine: &str,
    [r, a, p]: [&RawCsr; 3],
    limits: [usize; 2],
) -> Result<Option<RawCsr>> {
    multiply(routine, r, a, limits[0])?
        .map_or(Ok(None), |r_a| multiply(routine, &r_a, p, limits[1]))
}

/// [`product`] of matrices whose patterns have given `pattern` before.
pub(super) fn values(
    routine: &str,
    [r, a, p]: [&RawCsr; 3],
    pattern: Arc<DevicePattern>,
) -> Result<RawCsr> {
    let (rows, element) = (r.shape()[0], a.values().element());
    let mut coarse = RawCsr::with_pattern(routine, a.device(), pattern, element)?;
    let step = rows.div_ceil(REFRESH_SLABS).max(1 << 12);
    for first in (0..rows).step_by(step) {
        let slab = first..rows.min(first + step);
        // SAFETY: the three fit, and these rows of their product have the rows of `pattern`.
        unsafe {
            let r_a = r
                .left_operand(slab.clone())
                .times(routine, a, a, usize::MAX)?
                .expect("it has no limit");
            r_a.left_operand(0..slab.len()).times_into(routine, p, &mut coarse, first)?;
        }
    }
    Ok(coarse)
}
