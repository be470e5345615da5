//! Sparse matrices on every backend.

mod harness;

mod allocations;
mod collection;
mod csr;
mod errors;
mod gpu_paths;
mod graded;
mod huge;
mod matrix_market;
mod preconditioners;
mod scales;
mod singular;
mod solver_stops;
mod solvers;
mod spmv;
mod threads;
mod triangular;
mod values;

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;
