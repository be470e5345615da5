//! Lowers every operation of an `Expr` to the few steps that the backends know.

mod cast;
mod complex;
mod directed;
mod double_word;
mod exponential;
mod functions;
mod power;
mod special;
mod value;
mod whole_power;
mod word;

pub(crate) use complex::ComplexWord;
pub(crate) use value::Value;
pub(crate) use word::Word;
