//! The element types that the harness converts to and from `Complex64`, in which it works.

use warpmath_blas::device::Scalar;
pub use warpmath_test_support::Number;

/// The four types that every routine takes.
pub trait BlasScalar: Number + Scalar<Real: Number> {}
impl<T: Number + Scalar<Real: Number>> BlasScalar for T {}
