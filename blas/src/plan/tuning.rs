//! The tuning numbers of the algorithms that both backends share. Each backend's own are in
//! `cpu/tuning.rs` and `cuda/tuning.rs`.

/// The sizes at which a backend wants the blocked algorithms to cut their work. None may depend on
/// a thread count, since they decide the order of the sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The most rows that the `apply` kernel takes.
    pub applied_rows: usize,
    /// The most rows for which one product should compute a triangle of `c`.
    pub masked_rows: usize,
    /// The most terms for which a matrix times a vector is better done as a product.
    pub short_sum: usize,
    /// The most terms that a product may add up in one running sum, where accuracy comes first.
    pub long_sum: usize,
    /// The columns of right-hand sides that are worth keeping together.
    pub shared_columns: usize,
    /// The size of the matrices that should go through all steps of an algorithm together.
    pub slab_bytes: usize,
    /// The most workspace for such a slab.
    pub workspace_bytes: usize,
}

/// Up to this side, checking a product's arguments in general takes longer than the product.
pub(crate) const TINY_SIDE: usize = 32;

/// Up to this side, one product on the CPU skips the general checks. Its `k` is then too short for
/// split-k, which only the general route has.
pub(crate) const LONE_SIDE: usize = 256;

/// The most reals in the sums of one update of a trailing matrix.
pub(crate) const TRAILING_DEPTH: usize = 256;
/// A triangle with longer sums is cut into quarters instead, so that those near its diagonal, whose
/// terms all have one sign, are split and keep their digits.
pub(crate) const MAX_UPDATED_K: usize = 8191;

/// A matrix with sides up to this is multiplied by a vector as by any other matrix.
pub(crate) const SMALL_GEMV_SIDE: usize = 32;

/// An accurate product with so few entries can afford sums as short as [`SHORT_ACCURATE_SUM`].
pub(crate) const FEW_ACCURATE_SUMS: usize = 256;
/// The terms in each partial product of a split `k`, if there are [`FEW_ACCURATE_SUMS`].
pub(crate) const SHORT_ACCURATE_SUM: usize = 64;
/// A shorter sum in `f64` loses too little to be worth such parts.
pub(crate) const MIN_SPLIT_DOUBLES: usize = 1024;

/// A group of `gemm_grouped` with this many multiplications occupies a device by itself.
pub(crate) const LARGE_GROUP: usize = 1 << 27;
/// A group with a `k` this long also runs by itself, so that its `k` can be split.
pub(crate) const LONG_GROUP_SUM: usize = 1 << 13;
/// A group that is a batch of so many deserves the kernel that is made for its size.
pub(crate) const LARGE_GROUP_BATCH: usize = 1 << 10;

/// Threads share right-hand sides in multiples of this many columns, which fill whole registers.
pub(crate) const RIGHT_SIDES_UNIT: usize = 16;

/// The most Householder reflections that make up one block reflector.
pub(crate) const REFLECTOR_BLOCK: usize = 64;
/// The most columns that a block reflector is applied to at a time, which bounds its workspace.
pub(crate) const REFLECTED_COLUMNS: usize = 4096;
