//! Planning: what a transform consists of, and which algorithms and sizes each backend uses for it.
//!
//! Everything here is plain data and arithmetic on the host. Nothing calls a backend or launches a
//! kernel, so plans can be tested without a device.

mod algorithms;
pub(crate) mod axes;
pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod numbers;
mod problem;
mod program;
mod region;
pub(crate) mod roots;

pub(crate) use algorithms::folding::Folding;
pub(crate) use algorithms::{bluestein, rader, trig};
pub(crate) use problem::{Family, Problem};
pub(crate) use program::{Axis, AxisKind, Direction, Program, Role, Step};
pub(crate) use region::{Operand, Region, Slabs};
use warpmath_device::Result;
use warpmath_runtime::memory;

/// Collects `value(0..len)`, or returns an error if there is no memory for that.
pub(crate) fn try_table<T>(len: usize, value: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    memory::collect("fft", (0..len).map(value))
}

/// The choice of least cost. The first one wins a tie.
fn cheapest<T>(choices: impl IntoIterator<Item = (f64, T)>) -> Option<(f64, T)> {
    choices.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))
}

/// Writes factors as a product, such as `8 x 8 x 4`.
fn product_text(factors: &[usize]) -> String {
    let factors = if factors.is_empty() { &[1] } else { factors };
    factors.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}
