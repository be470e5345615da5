//! The other libraries. Those in C are optional, and opened at run time where they can be.

mod blas;
pub(crate) mod cg;
pub(crate) mod csr;
pub(crate) mod cublas;
pub(crate) mod cufft;
pub(crate) mod curand;
pub(crate) mod cusolver;
pub(crate) mod cusparse;
pub(crate) mod driver;
mod fft;
pub(crate) mod fftw;
#[cfg(feature = "mpi")]
pub(crate) mod fftw_mpi;
mod foreign;
pub(crate) mod fortran;
pub(crate) mod libxsmm;
pub(crate) mod mkl;
pub(crate) mod multiply;
mod nvidia;
pub(crate) mod rust;
pub(crate) mod rustfft;
mod sparse;
pub(crate) mod sprs;
mod versions;

use anyhow::Result;
use blas::letter;
pub(crate) use blas::{GemmShape, GemvShape, Order, Squares, is_complex};
pub(crate) use fft::{FftShape, Transform};
pub(crate) use foreign::Missing;
pub(crate) use sparse::{Block, PlainCsr};
pub(crate) use versions::version;
use warpmath::Real;

/// Does a case's work once.
///
/// It trusts that the addresses are those of operands of the sizes that it was planned for, on the
/// arena's device. The `unsafe` blocks of the peers rest on that, and on their vendors' headers.
pub(crate) type Peer = Box<dyn FnMut(Addresses) -> Result<()>>;

/// Takes turns on `count` peers, each with data of its own.
pub(crate) fn rotating(count: usize, plan: impl FnMut(usize) -> Result<Peer>) -> Result<Peer> {
    let (mut peers, mut turns) =
        ((0..count).map(plan).collect::<Result<Vec<_>>>()?, (0..count).cycle());
    Ok(Box::new(move |on| peers[turns.next().unwrap_or(0)](on)))
}

/// Where the operands of a call are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Addresses {
    pub inputs: [usize; 2],
    pub output: usize,
}

/// Chooses by the precision of `T`, for a library that names the precision in its symbols.
fn by_precision<T: Real, Choice>(single: Choice, double: Choice) -> Choice {
    if size_of::<T>() == 4 { single } else { double }
}

/// What a generator of random numbers is asked for: words, `[0, 1)`, or standard normal values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Variate {
    Bits,
    Uniform,
    Normal,
}
