//! Random numbers with the same bits on CPUs and NVIDIA GPUs.
//!
//! Element `i` of a fill depends only on the seed, the stream and the position: never on the
//! device, the instruction set, the threads, or how a range was cut into calls.
//!
//! ```
//! use warpmath_rand::device::{AnyDevice, Device};
//! use warpmath_rand::{Philox, Uniform};
//!
//! let dev = AnyDevice::auto()?;
//! let mut draws = dev.zeros::<f64>([100, 3])?;
//! Philox::new(7).fill(&dev, &Uniform::new(-1.0, 1.0)?, &mut draws)?;
//! assert!(draws.to_vec()?.iter().all(|x| (-1.0..1.0).contains(x)));
//! # Ok::<(), warpmath_rand::device::Error>(())
//! ```

mod cpu;
mod cuda;
mod distribution;
mod philox;
mod plan;

pub use distribution::{Bits, Distribution, Uniform};
pub use philox::Philox;
pub use warpmath_device as device;
