//! Writes every operation of an `Expr` as the few steps that the backends know.

mod cast;
mod complex;
mod directed;
mod functions;
mod power;
mod value;
mod whole_power;
mod word;

pub(crate) use complex::Pair;
pub(crate) use value::Value;
pub(crate) use word::Word;
