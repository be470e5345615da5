//! Complex numbers in the lanes of a warp, in the split and the interleaved layout.
//!
//! The order of the operations in each function is fixed, since the libraries' bits depend on it.

mod interleaved;
mod split;

pub use interleaved::{Interleaved, ProductSums};
pub use split::Split;
