//! The other libraries. Those in C are optional, and opened at run time where they can be.

mod c;
mod composite;
mod foreign;
mod label;
mod nvidia;
mod problem;
pub(crate) mod rust;
mod threads;
mod versions;

use std::cell::Cell;
use std::rc::Rc;

use anyhow::Result;
#[cfg(feature = "mpi")]
pub(crate) use c::fftw_mpi;
pub(crate) use c::{fftw, fortran, hypre, libxsmm, mkl};
pub(crate) use composite::{cg, multiply, overlap_save};
pub(crate) use foreign::{Missing, Refused};
pub(crate) use label::Label;
pub(crate) use nvidia::{cublas, cufft, curand, cusolver, cusparse, driver};
pub(crate) use problem::blas::{GemmShape, GemvShape, Order, Squares, is_complex};
use problem::blas::{letter, transposition};
pub(crate) use problem::elementwise::AlongMiddle;
pub(crate) use problem::fft::{FftShape, FilterShape, Transform};
pub(crate) use problem::linalg::{Decompositions, Eigenproblems, Method};
pub(crate) use problem::sparse::{Block, HostCsr, PlainCsr, SlicedEll};
pub(crate) use rust::{csr, faer, loops, nalgebra, phastft, rustfft, sorts, sprs};
use threads::Threads;
pub(crate) use versions::{caveat, version};
use warpmath::Real;

/// The name of every peer.
pub const PEERS: [&str; 26] = [
    "copy",
    "csr",
    "cublas",
    "cufft",
    "curand",
    "curand_mt",
    "cusolver",
    "cusparse",
    "cusparse_sell",
    "faer",
    "fftw",
    "half",
    "hypre",
    "jacobi",
    "libxsmm",
    "loop",
    "mkl",
    "mkl_sfmt",
    "nalgebra",
    "ndarray",
    "openblas",
    "phastft",
    "rand",
    "rayon",
    "rustfft",
    "sprs",
];

/// Does a case's work once.
///
/// It trusts that the addresses are those of operands of the sizes that it was planned for, on the
/// arena's device, and that nothing else uses them during the call.
pub(crate) type Peer = Box<dyn FnMut(Addresses) -> Result<()>>;

/// Holds the result of the last call, for entrants that return theirs. It comes to the host only for
/// a check, off the clock.
pub(crate) struct Returned<R>(Rc<Cell<Option<Fetch<R>>>>);

type Fetch<R> = Box<dyn FnOnce() -> Result<R>>;

impl<R> Returned<R> {
    pub fn set(&self, fetch: impl FnOnce() -> Result<R> + 'static) {
        self.0.set(Some(Box::new(fetch)));
    }

    /// Frees the result, so that the next call can have its memory.
    pub fn clear(&self) {
        self.0.take();
    }

    pub fn fetch(&self) -> Option<Result<R>> {
        self.0.take().map(|fetch| fetch())
    }
}

impl<R> Clone for Returned<R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<R> Default for Returned<R> {
    fn default() -> Self {
        Self(Rc::default())
    }
}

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
