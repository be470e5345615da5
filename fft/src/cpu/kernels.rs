//! The SIMD arithmetic that the CPU's algorithms are built from.
//!
//! A *vector* is a [`Split`](warpmath_simt::complex::Split): a register of real parts and one of
//! imaginary parts, which together hold a complex point in each lane.

pub(super) mod butterfly;
pub(super) mod complex_lanes;
pub(super) mod cooley_tukey;
pub(super) mod first_pass;
pub(super) mod four_step_twiddles;
pub(super) mod fused;
mod good_thomas;
mod input;
pub(super) mod interleaved;
pub(super) mod table;
pub(super) mod tiny;
