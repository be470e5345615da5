//! The SIMD arithmetic that the CPU's algorithms are built from.
//!
//! A *vector* is a [`Split`](warpmath_simt::complex::Split): a register of real parts and one of
//! imaginary parts, which together hold a complex point in each lane.

mod butterfly;
pub(super) mod complex_lanes;
pub(super) mod cooley_tukey;
pub(super) mod first_pass;
pub(super) mod four_step_twiddles;
mod input;
pub(super) mod table;
pub(super) mod tiny;
pub(super) mod two_pass;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warpmath_device::Result;
use warpmath_simt::{Kernel, Level, Shared, Warp};

/// [`Warp::HAS_FIXED_SIZE_KERNELS`] of the active level, for decisions outside a kernel.
fn has_fixed_size_kernels() -> Result<bool> {
    struct Query(AtomicBool);

    impl Kernel for Query {
        #[inline(always)]
        fn run<W: Warp>(&self, _: W, _: Range<usize>, _: &mut Shared) {
            self.0.store(W::HAS_FIXED_SIZE_KERNELS, Relaxed);
        }
    }

    let query = Query(AtomicBool::new(false));
    Level::active()?.run(&query, 0..1, &mut Shared::lease(0)?);
    Ok(query.0.into_inner())
}
