//! Tuning numbers that both backends share. They decide the order of a sum, and so its bits.

/// The fewest lines for which each lane takes a line. With fewer, most lanes would idle.
pub(super) const MIN_LINES_ACROSS: usize = 32;
