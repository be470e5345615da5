//! The CPU's transforms of one length, one algorithm to a file.
//!
//! [`complex`] runs whichever algorithm the recipe names. [`real`], [`folded`] and [`trig`] reduce
//! the other transforms to complex ones.

mod batched;
mod batched_passes;
mod bluestein;
pub(super) mod complex;
mod correlation;
pub(super) mod folded;
mod four_step;
mod interleaved;
mod rader;
pub(super) mod real;
mod single;
pub(super) mod trig;
