//! Sorting, quantiles, histograms, gathering and scattering on CPUs and NVIDIA GPUs, with NumPy's
//! conventions and the same bits in every run.
//!
//! ```
//! use warpmath_primitives::device::{AnyDevice, Device};
//! use warpmath_primitives::{argsort, median, take};
//!
//! let dev = AnyDevice::auto()?;
//! let (costs, names) = (dev.upload(&[3.0, 1.0, 2.5])?, dev.upload(b"abc")?);
//! let order = argsort(&dev, &costs, -1)?;
//! assert_eq!(take(&dev, &names, &order, 0)?.to_vec()?, b"bca");
//! assert_eq!(median(&dev, &costs, -1)?.item()?, 2.5);
//! # Ok::<(), warpmath_primitives::device::Error>(())
//! ```

mod call;
mod compress;
mod histogram;
mod indices;
mod order;
mod quantile;
mod scatter;
mod search;
mod sort;
mod take;

pub use compress::{compress, compress_into, flatnonzero};
pub use histogram::{
    Bins, bincount, bincount_into, histogram, histogram_into, weighted_bincount,
    weighted_histogram, weighted_histogram_into,
};
pub use quantile::{median, median_into, quantile, quantile_into};
pub use scatter::{Accumulate, Scatter, scatter};
pub use search::{Side, searchsorted, searchsorted_into};
pub use sort::{argsort, argsort_into, sort, sort_by_key, sort_by_key_into, sort_into};
pub use take::{take, take_into};
pub use warpmath_device as device;
