//! How a sparse solver reaches the other processes of a distributed operator.
//!
//! `warpmath-sparse` calls this interface and `warpmath-mpi` implements it. It is here so that both
//! can name it, and their users cannot.

use crate::Result;

/// The processes that each hold some rows of an operator. All of them make the same calls.
pub trait Communicator {
    /// The number of rows of the whole operator.
    fn global_rows(&self) -> usize;

    /// Adds up each of `own` over all processes. Every process gets the same bits.
    fn all_reduce_sum(&self, own: &[f64], totals: &mut [f64]);

    /// Returns the same error on all processes if any `outcome` is an error, or if `arguments` is
    /// not the same text on all.
    fn agree(&self, routine: &str, arguments: &str, outcome: Result<()>) -> Result<()>;
}

/// An argument that users cannot name, so that they can neither call nor override a hidden method
/// of a public trait.
#[derive(Debug)]
pub struct Internal;
