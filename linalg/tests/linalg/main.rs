//! The solvers on every backend, against their residuals and against dense elimination.

mod reference;
mod tridiagonal;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
