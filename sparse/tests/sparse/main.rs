//! Sparse matrices on every backend.

mod collection;
mod csr;
mod matrix_market;
mod spmv;
