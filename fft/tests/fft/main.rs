//! Transforms on every backend, against RustFFT, a double-double transform and the defining sums.

mod harness;
mod reference;

mod accuracy;
mod bins;
mod edge_cases;
mod errors;
mod gpu_paths;
mod huge;
mod independence;
mod layouts;
mod lengths;
mod linear;
mod long;
mod memory;
mod one_call;
mod plans;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
