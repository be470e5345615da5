//! The numbers that tune the CPU's product.

use warpmath_simt::CACHE_LINE;

/// The values that a thread takes at a time when it gathers, scatters or scans them. That makes the
/// cost of claiming them negligible.
pub(crate) const VALUES_PER_TASK: usize = 4096;

/// How far ahead of their use the values and columns of SELL-C-sigma and CSR-adaptive are
/// prefetched, to cover the latency of memory.
pub(crate) const ENTRIES_AHEAD: usize = 512;

/// The most registers of sums that DIA keeps in flight, which is enough to hide the latency of an
/// FMA.
pub(crate) const MAX_DIA_REGISTERS: usize = 8;

/// The entries between the prefetch of an element of a large `x` and its use, in CSR-adaptive.
pub(crate) const X_AHEAD: usize = 128;

/// The rows of a DIA band that SpMM multiplies together, to hide the latency of each sum.
pub(crate) const SPMM_ROWS: usize = 4;

/// The hardware prefetcher follows longer rows of `x` and `y` by itself.
pub(crate) const MAX_FETCHED_ROW_BYTES: usize = 4 * CACHE_LINE;
