//! Products on the CPU.

mod diagonals;
mod tiles;

use warpmath_device::Result;
use warpmath_simt::{Float, Global, Processor};

use crate::stored::{Spmv, Stored};

/// The matrix and the vectors hold `T`, and fit each other.
pub(crate) fn spmv<T: Float>(processor: &Processor, stored: &Stored, job: Spmv) -> Result<()> {
    let vectors = Vectors::<T> {
        alpha: T::nearest(job.alpha),
        x: job.x.origin(),
        beta: T::nearest(job.beta),
        y: job.y.origin(),
        rows: job.y.layout().count(),
    };
    match stored {
        Stored::Diagonals(matrix) => diagonals::spmv(processor, matrix, vectors),
        Stored::Tiles(matrix) => tiles::spmv(processor, matrix, vectors),
    }
}

#[derive(Clone, Copy)]
struct Vectors<T> {
    alpha: T,
    x: Global<T>,
    beta: T,
    y: Global<T>,
    rows: usize,
}
