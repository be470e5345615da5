//! Decisions as plain data: sizes, tiles and thresholds. Nothing here launches a kernel.

pub(crate) mod cpu;
pub(crate) mod cuda;
mod safe_range;
mod scaling;
pub(crate) mod singular;
pub(crate) mod tuning;

pub(crate) use safe_range::{
    SafeRange, epsilon, ldexp, least_normal, power_of_two, scale_and_inverse,
};
pub(crate) use scaling::{Equilibration, Rescaling, Start};
