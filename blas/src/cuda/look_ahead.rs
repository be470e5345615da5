//! Look-ahead on one stream. The kernels that factorise the next panel leave most multiprocessors idle,
//! so each is followed by a slice of the trailing update that does not wait for it to end.
//!
//! That is programmatic dependent launch. A panel's kernel lets the next one start only once all
//! earlier work has ended, which is all that a slice needs. One block of the slice waits for the panel
//! before it ends, so that the kernel after both finds both done. In a graph they run in turn.

use std::cell::RefCell;

use warpmath_device::Result;

use super::{Gpu, gemm};
use crate::engine::{GemmTask, LookAhead};
use crate::plan::cuda::tuning::PANEL_COLUMNS;

/// The slices of a trailing update that have not been launched yet.
pub(super) type Slices = RefCell<Vec<GemmTask>>;

/// The corner must span all the rows of `c` or all its columns.
pub(super) fn update_trailing(gpu: &Gpu, task: &GemmTask, look_ahead: LookAhead) -> Result<()> {
    let ([m, n, _], [rows, columns]) = (task.sizes(), look_ahead.corner);
    let is_left = rows == m;
    assert!(is_left || columns == n);
    let (first, len) = if is_left { (columns, n) } else { (rows, m) };
    let part = |own| if is_left { task.part(0..m, own) } else { task.part(own, 0..n) };
    if first > 0 {
        gemm::launch(gpu, &part(0..first))?;
    }
    // A slice is whole tiles, and there is about one for each of the panel's kernels.
    let width =
        (len - first).div_ceil(first.div_ceil(PANEL_COLUMNS).max(1)).max(1).next_multiple_of(64);
    let slices = (first..len).step_by(width).map(|start| part(start..len.min(start + width)));
    let slices = &RefCell::new(slices.collect());
    (look_ahead.work)(&mut Gpu { slices: Some(slices), ..*gpu })?;
    slices.take().iter().try_for_each(|slice| gemm::launch(gpu, slice))
}

/// Launches any next slice, to run beside the panel's kernel that has just been launched.
pub(super) fn fill_beside_panel(gpu: &Gpu) -> Result<()> {
    let slice = gpu.slices.and_then(|slices| slices.borrow_mut().pop());
    slice.map_or(Ok(()), |slice| gemm::launch_overlapping(gpu, &slice))
}
