//! The numbers that tune the GPU's product.
//!
//! A round is the entries whose loads a thread has in flight together.

use warpmath_runtime::cuda::WARP;

/// The most threads that share a row in SpMM. With more, a warp has too few rows to gain on its
/// loads of `x`.
pub(crate) const MAX_LANES: usize = 16;

/// The register bytes that a round of DIA may take. More would cost more in occupancy than it
/// gains.
pub(crate) const DIA_ROUND_BYTES: usize = 144;

/// The most diagonals in a round, for the same reason as [`DIA_ROUND_BYTES`].
pub(crate) const MAX_DIA_ROUND: usize = 9;

/// The steps in a round of SELL-C-sigma. Its rows are short, so a longer round would be mostly
/// idle.
pub(crate) const SELL_ROUND: usize = 4;

/// The blocks on a multiprocessor when they stage `x`. Each waits at a barrier, so it needs more
/// neighbours.
pub(crate) const SELL_STAGING_MIN_BLOCKS: usize = 8;

/// The blocks on a multiprocessor for other products with one vector of up to 8-byte scalars.
pub(crate) const SELL_SPMV_MIN_BLOCKS: usize = 6;

/// The blocks on a multiprocessor for SpMM and 16-byte scalars, whose threads need more registers.
pub(crate) const SELL_MIN_BLOCKS: usize = 4;

/// The register bytes that a round of CSR-adaptive may take, with its columns.
pub(crate) const CSR_ROUND_BYTES: usize = 240;

/// The most entries in a round of CSR-adaptive, which bounds the registers for small types.
pub(crate) const MAX_CSR_ROUND: usize = 12;

/// A row of CSR-adaptive with more entries goes to a whole warp. It sets the order of the sum.
pub(crate) const CSR_SHORT_ROW: usize = 48;

/// The threads for a row block. They are few, since a block lasts as long as its busiest warp.
pub(crate) const CSR_THREADS: usize = 2 * WARP;

/// The row blocks on a multiprocessor, which caps a thread's registers.
pub(crate) const CSR_MIN_BLOCKS: usize = 14;

/// The entries in a round of a small matrix, which is all of a thread's in most row blocks.
pub(crate) const SMALL_ROUND: usize = 4;

/// The entries in a round of SpMM with a small matrix. A full run of four lanes takes two rounds.
pub(crate) const SMALL_SPMM_ROUND: usize = 9;

/// The most bytes of a row of `x` that one block multiplies by a small matrix.
pub(crate) const SMALL_SPMM_BYTES: usize = 128;

/// A row of a small matrix goes to a whole warp if its own threads would each add more terms.
pub(crate) const SMALL_MAX_TERMS: usize = 24;

/// The blocks on a multiprocessor that scan values for their extremes: enough to keep the memory
/// busy.
pub(crate) const EXTREMES_BLOCKS: usize = 4;

/// The values in a round of the scan for extremes.
pub(crate) const EXTREMES_ROUND: usize = 8;
