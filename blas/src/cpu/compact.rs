//! The kernels for small matrices and narrow panels, which work in the compact layout: a register
//! holds the same entry of several matrices, one in each lane. It is the interleaved batch layout
//! of MKL's compact BLAS.
//!
//! | File | Job |
//! |---|---|
//! | `matrix` | The layout, and the copies in and out of it |
//! | `arithmetic` | Scaling, reciprocals and compensated sums in the lanes |
//! | `factor`, `panel` | The kernel that factorises, and the panel that it works on |
//! | `lu`, `cholesky`, `qr` | The unblocked factorisations |
//! | `by_columns` | LU of a panel that fits the cache, with a few of its rows in each register |
//! | `spread` | LU and QR of one tall panel, whose rows are spread across the lanes and the threads |
//! | `minors` | The exact test of tiny pivots |
//! | `apply` | The kernel that applies a small matrix to columns |
//! | `solve` | A second route for `solve` and `inv`, in one kernel |
//! | `prefetch` | Prefetching of later matrices |

pub(super) mod apply;
pub(super) mod arithmetic;
pub(super) mod by_columns;
mod cholesky;
pub(super) mod factor;
mod lu;
pub(super) mod matrix;
pub(super) mod minors;
mod panel;
mod prefetch;
mod qr;
pub(super) mod solve;
pub(super) mod spread;
