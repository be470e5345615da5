//! The numbers that tune the distributed FFT and matrix.

/// A window is this fraction of a rank's share, so that it, the staging buffers and a local
/// transform's workspace together take less than one share.
pub(crate) const WINDOWS_PER_SHARE: usize = 8;

/// The fewest points in a window. A smaller one would cost mostly latency.
pub(crate) const MIN_WINDOW_POINTS: usize = 1024;

/// The size of a long message. Messages that fit the cache are slow between cores that do not share
/// it.
pub(crate) const MESSAGE_BYTES: usize = 16 << 20;

/// A border's product passes over all its rows, so a run of empty rows ends it once that is longer
/// than this fraction of the rank's rows.
pub(crate) const BORDER_GAP: usize = 16;
