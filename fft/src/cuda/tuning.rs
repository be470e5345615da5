//! The sizes of the GPU's workspaces. The numbers that shape kernels are in `plan/cuda/tuning.rs`.

/// A batch that needs a workspace goes in slabs of this fraction of the GPU's memory. Slabs that
/// would stay in L2 lose more between their launches than they gain.
pub(super) const SLABS_IN_MEMORY: usize = 64;

/// Where a workspace already holds the one copy of the data, the four-step FFT gets only this
/// fraction of it besides.
pub(super) const FOUR_STEP_FRACTION: usize = 16;

/// The least workspace for the four-step FFT. Lines in fewer bytes would not fill a GPU.
pub(super) const MIN_FOUR_STEP_BYTES: usize = 32 << 20;
