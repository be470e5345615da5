//! Decisions as plain data.

pub(crate) mod cpu;
pub(crate) mod cuda;
mod folding;
pub(crate) mod numbers;
pub(crate) mod prime;
mod problem;
mod program;
mod region;
pub(crate) mod roots;
pub(crate) mod trig;

pub(crate) use folding::Folding;
pub(crate) use problem::{Family, Problem};
pub(crate) use program::{Axis, Direction, Kind, Place, Program, Step};
pub(crate) use region::{Operand, Region, Slabs};
use warpmath_device::Result;
use warpmath_runtime::memory;

/// `value(0..len)`, or an error if there is no room for that.
pub(crate) fn try_table<T>(len: usize, value: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    memory::collect("fft", (0..len).map(value))
}

/// The choice of least cost, and the first of several.
fn cheapest<T>(choices: impl IntoIterator<Item = (f64, T)>) -> Option<(f64, T)> {
    choices.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))
}

/// Such as `8 x 8 x 4`.
fn product_text(factors: &[usize]) -> String {
    let factors = if factors.is_empty() { &[1] } else { factors };
    factors.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}
