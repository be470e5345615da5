//! Runs a call: checks its views, traces its closure, and launches its passes on the backend.

mod call;
mod fold;
mod overflow;

use warpmath_device::Result;
use warpmath_runtime::Backend;

use crate::plan::Pass;
use crate::{cpu, cuda};
pub use call::{CallViews, Loader, Results};

/// Stores the results for every point of a pass that is one line.
///
/// # Safety
/// No two points may share an element of an output.
unsafe fn map(pass: &Pass) -> Result<()> {
    // SAFETY: both backends require only that the points have their own output elements.
    unsafe {
        match pass.backend() {
            _ if pass.space().len() == 0 => Ok(()),
            Backend::Cpu(pool) => cpu::map(pool, pass),
            Backend::Cuda(stream) => cuda::map(stream, pass),
        }
    }
}
