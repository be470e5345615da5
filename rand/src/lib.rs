//! Random numbers with the same bits on CPUs and NVIDIA GPUs.
//!
//! Element `i` of a fill depends only on the seed, the stream and the position: never on the
//! device, the instruction set, the threads, or how a range was cut into calls.
//!
//! ```
//! use warpmath_rand::device::{AnyDevice, Device};
//! use warpmath_rand::{Normal, Philox, Sobol, Uniform};
//!
//! let dev = AnyDevice::auto()?;
//! let mut draws = dev.zeros::<f64>([100, 3])?;
//! Philox::new(7).fill(&dev, &Uniform::new(-1.0, 1.0)?, &mut draws)?;
//! assert!(draws.to_vec()?.iter().all(|x| (-1.0..1.0).contains(x)));
//!
//! // 100 quasi-random points in 3 dimensions.
//! Sobol::new(3)?.scrambled(7).fill(&dev, &Normal::new(0.0, 1.0)?, &mut draws)?;
//! assert!(draws.to_vec()?.iter().sum::<f64>().abs() < 10.0);
//! # Ok::<(), warpmath_rand::device::Error>(())
//! ```

mod cpu;
mod cuda;
mod distribution;
mod generator;
mod permutation;
mod plan;

pub use distribution::{
    Bernoulli, Binomial, Bits, Distribution, Exponential, Gamma, LogNormal, Normal, Poisson,
    Uniform, UniformInt,
};
pub use generator::{Mrg32k3a, Pcg64, Philox, Philox4x64, Sobol, Xorwow};
pub use permutation::permutation;
pub use rand_core;
pub use warpmath_device as device;
