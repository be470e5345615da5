//! How lines lie in memory, and the copies and transpositions between those layouts.

pub(super) mod lines;
pub(super) mod pack;
pub(super) mod panel;
