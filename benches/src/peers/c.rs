//! The C and Fortran libraries for the CPU.

pub(crate) mod fftw;
#[cfg(feature = "mpi")]
pub(crate) mod fftw_mpi;
pub(crate) mod fortran;
pub(crate) mod hypre;
pub(crate) mod libxsmm;
pub(crate) mod mkl;
