//! Tuning numbers that both backends share. None of them changes a value.

/// The fewest coordinates in a row of Sobol points: enough for vector loops on the CPU, and for a
/// block of threads on a GPU.
pub(super) const MIN_SOBOL_ROW: usize = 256;
