//! Every routine on every backend, against plain loops in double precision.

mod checks;
mod harness;
mod reference;

mod conditioning;
mod edge_cases;
mod errors;
mod extremes;
mod factorisations;
mod gemm;
mod gpu_paths;
mod levels;
mod long_sums;
mod one_call;
mod one_matrix;
mod pivots;
mod rank;
mod scales;
mod split;
mod status;
mod threads;
mod whole_numbers;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
