//! Algebraic multigrid and sparse eigenpairs on CPUs and NVIDIA GPUs.
//!
//! ```
//! use warpmath_sparse_linalg::device::{AnyDevice, Device};
//! use warpmath_sparse_linalg::sparse::{Csr, DeviceCsr, Solver};
//! use warpmath_sparse_linalg::Amg;
//!
//! // The second difference on 1000 points.
//! let entries = (0..1000).flat_map(|i| [(i, i, 2.0), (i, i + 1, -1.0), (i + 1, i, -1.0)]);
//! let csr = Csr::<f64>::from_triplets([1000; 2], entries.filter(|&(i, j, _)| i.max(j) < 1000))?;
//!
//! let dev = AnyDevice::auto()?;
//! let a = DeviceCsr::new(&dev, &csr)?;
//! let (amg, matrix) = (Amg::new(&a)?, a.to_matrix()?);
//! let (b, mut x) = (dev.full(1000, 1.0)?, dev.zeros(1000)?);
//! let report = Solver::cg().with(&matrix).preconditioner(&amg).solve(&dev, &b, &mut x)?;
//! assert!(report.iterations < 20);
//! # Ok::<(), warpmath_sparse_linalg::device::Error>(())
//! ```

mod amg;
mod lobpcg;

pub use {warpmath_device as device, warpmath_sparse as sparse};

pub use amg::{Amg, Level};
pub use lobpcg::Lobpcg;
