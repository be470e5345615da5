//! The doctests of the pages that need nalgebra and faer.
//!
//! They stand apart from the facade's, so that `cargo test` and `cargo run --example` build neither
//! crate.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/arrays.md")]
mod arrays {}
