//! Fused elementwise expressions and reductions on CPUs and NVIDIA GPUs.
//!
//! A closure runs once, on [`Expr`]s that stand for the elements. What it did to them then runs on
//! the device, as one pass over memory.
//!
//! ```
//! use warpmath_elementwise::device::{AnyDevice, Device};
//! use warpmath_elementwise::{map, sum};
//!
//! let dev = AnyDevice::auto()?;
//! let (x, mut y) = (dev.upload(&[-1.0f32, 0.5, 2.0])?, dev.zeros::<f32>(3)?);
//! map(&dev, &x, &mut y, |x| (2.0 * x + 1.0).max(0.0))?;
//! assert_eq!(y.to_vec()?, [0.0, 2.0, 5.0]);
//! assert_eq!(sum(&dev, (&x, &y), |(x, y)| x * y)?, 11.0);
//! # Ok::<(), warpmath_elementwise::device::Error>(())
//! ```

mod cpu;
mod cuda;
mod execute;
mod expr;
mod lower;
mod map;
mod moments;
mod operands;
mod plan;
mod program;
mod ranges;
mod reduce;
mod table;

pub use expr::{Expr, Integer, IntoExpr, index};
pub use map::{cumsum, map, mapped, update};
pub use moments::{mean_and_variance, mean_and_variance_into};
pub use operands::{Inputs, Outputs};
pub use ranges::{arange, linspace};
pub use reduce::{Axes, Reduce, argmax, argmin, max, min, reduce, reduce_many, reduced, sum};
pub use table::{Lookup, Table, table};
pub use warpmath_device as device;
pub use warpmath_device::Rounding;

/// A list that is usually too short to allocate, since allocating would be most of a small call.
type ShortVec<T, const N: usize = 4> = smallvec::SmallVec<[T; N]>;
