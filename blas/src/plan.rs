//! Decisions as plain data.

mod batch;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod matrices;
mod safe_range;
mod scaling;
pub(crate) mod singular;
mod task;

pub(crate) use batch::Batch;
pub(crate) use matrices::{Matrices, Matrix, Strides};
pub(crate) use safe_range::{SafeRange, epsilon, ldexp, power_of_two};
pub(crate) use scaling::{Equilibration, Rescaling, Start};
pub(crate) use task::{
    A, B, C, Factorisation, Reduction, Step, Symmetry, Task, Triangular, Update, Weights,
};
