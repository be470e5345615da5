//! The routines on every backend, against their residuals and against independent references.

mod arguments;
mod banded;
mod definite_pairs;
mod eig;
mod eigh;
mod expm;
mod matrices;
#[cfg(target_os = "linux")]
mod memory;
mod rank;
mod reference;
mod svd;
mod tridiagonal;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
