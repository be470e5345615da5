//! How `warpmath-mpi` spreads a solve over processes. Not part of the stable API.

use warpmath_device::Result;

/// The processes that each hold some rows of an operator. All of them make the same calls.
pub trait Partners {
    /// The rows of the whole operator.
    fn all_rows(&self) -> usize;

    /// Adds up each of `own` over all processes. Each gets the same bits.
    fn sum(&self, own: &[f64], totals: &mut [f64]);

    /// One error on all, if any `outcome` is one or if `arguments` is not the same text on all.
    fn agree(&self, routine: &str, arguments: &str, outcome: Result<()>) -> Result<()>;
}
