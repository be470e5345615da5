//! Sparse matrices on every backend.

mod harness;

mod collection;
mod csr;
mod device_csr;
#[cfg(feature = "direct")]
mod direct;
mod errors;
mod gpu_paths;
mod huge;
mod matrix_market;
mod preconditioners;
mod solvers;
mod spmv;
mod threads;
mod triangular;
mod values;

#[global_allocator]
static ALLOCATOR: solvers::allocations::Counting = solvers::allocations::Counting;
