//! What a call will do, as plain data for either backend. Nothing here launches a kernel.

mod fold;
mod monoid;
mod operand;
mod overflow;
mod pass;
mod space;
mod tuning;

pub(crate) use fold::{Chunking, Fold, FoldOutput};
pub(crate) use monoid::{Monoid, ReduceOp};
pub(crate) use operand::{Memory, Operand, Store};
pub(crate) use overflow::{OverflowCheck, OverflowTest, may_overflow};
pub(crate) use pass::Pass;
pub(crate) use space::IterationSpace;
