//! The mathematics that both backends share: index maps and constant tables that reduce other
//! transforms to complex ones of a smooth length.

pub(crate) mod bluestein;
mod correlation;
pub(crate) mod folding;
pub(crate) mod rader;
pub(crate) mod trig;
