//! Chooses the formats of a matrix, and builds their index tables as plain data on the host. Both
//! backends use the same tables.

mod analysis;
mod column_order;
pub(crate) mod csr_adaptive;
pub(crate) mod dia;
mod format;
pub(crate) mod sell;
pub(crate) mod survey;
pub(crate) mod tuning;

pub(crate) use analysis::{Analysis, StorageOptions};
pub(crate) use format::{Format, FormatLayout};

/// The analysis chooses one format for each window of this many rows. It is also the sigma of
/// SELL-C-sigma: the rows that are sorted together.
pub(crate) const WINDOW_ROWS: usize = 256;
