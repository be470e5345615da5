//! Random numbers on every backend.

mod catalogue;
mod errors;
mod fit;
mod memory;
mod mrg32k3a;
mod numpy;
mod permutation;
mod philox;
mod reproducible;
mod single_draws;
mod sobol;
mod xorwow;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
