//! The tuning numbers of the GPU's kernels.

use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::WARP;

use super::{GpuSpec, MmaUnit, PersistentShape, TileShape};
use crate::plan::tuning::Limits;

/// The sizes at which the blocked algorithms cut their work, on a GPU with so much memory.
pub(crate) fn gpu_limits(memory_bytes: usize) -> Limits {
    Limits {
        // A thread keeps a whole column in its registers.
        applied_rows: 32,
        masked_rows: usize::MAX,
        short_sum: 1,
        long_sum: 256,
        // Each launch should have as much of the batch as the workspace allows.
        shared_columns: usize::MAX,
        slab_bytes: usize::MAX,
        workspace_bytes: memory_bytes / 256,
    }
}

/// The shared memory for a block's small matrices. Several blocks must fit a multiprocessor, so
/// that some load while others compute.
pub(crate) const STAGED_BYTES: usize = 36 << 10;

// Small products.

/// The threads of a block.
pub(crate) const SMALL_GEMM_THREADS: usize = 128;
/// The most rows and columns of `c`, for which the threads' tiles still fit their registers.
pub(crate) const MAX_SMALL_SIDE: usize = 32;
/// The most steps of `k`, all of which are staged at once.
pub(crate) const MAX_SMALL_K: usize = 64;
/// Above this side, fast tensor cores for f64 beat the kernel for small products.
pub(crate) const MAX_SMALL_SIDE_WITH_TENSOR_CORES: usize = 24;

// Tiled products.

/// A product of `gemm_grouped` whose sides are above this takes tiles of 64, and not of 32.
pub(crate) const GROUPED_LARGE_TILE_SIDE: usize = 48;
/// The fewest steps of `k` in a partial product, which make summing them cheap.
pub(crate) const MIN_K_PART: usize = 256;
/// Fewer partial products than this do not pay for the launch that sums them.
pub(crate) const MIN_K_PARTS: usize = 4;
/// The steps of a partial product are a multiple of this, which keeps its factors aligned.
pub(crate) const K_PART_STEP: usize = 8;
/// How many lengths of a partial product are compared. It bounds the search.
pub(crate) const K_PART_CHOICES: usize = 64;
/// A long `k` is split until each multiprocessor has so many blocks.
pub(crate) const SPLIT_K_BLOCKS: usize = 3;
/// The blocks for each multiprocessor in f64, where two already keep the memory busy.
pub(crate) const F64_SPLIT_K_BLOCKS: usize = 2;
/// A pipeline of the f64 tensor cores with more steps than this is only for a `k` that fills it.
pub(crate) const SHALLOW_STEPS: usize = 48;
/// From so many entries of `c` on, a short `k` repays a kernel with fewer stages.
pub(crate) const MIN_STREAMED_ENTRIES: usize = 1 << 22;

const fn shape(
    unit: MmaUnit,
    tile: [usize; 2],
    warps: [usize; 2],
    [steps, stages, blocks]: [usize; 3],
    efficiency: usize,
) -> TileShape {
    TileShape { unit, tile, warps, steps, stages, blocks, efficiency }
}

/// The shapes for factors of type `input`, from the largest down.
pub(crate) fn tile_shapes(gpu: GpuSpec, input: ElementType) -> &'static [TileShape] {
    use MmaUnit::{Cores, Doubles, Halves, Warpgroups};
    const F64: &[TileShape] = &[
        shape(Doubles, [128, 64], [2, 2], [16, 3, 2], 90),
        shape(Doubles, [64, 64], [2, 2], [16, 3, 4], 86),
        // These two have twice the warps, for grids that give each multiprocessor few blocks.
        shape(Doubles, [64, 64], [4, 2], [16, 5, 2], 82),
        shape(Doubles, [64, 32], [4, 2], [32, 4, 2], 63),
        shape(Doubles, [128, 32], [4, 1], [16, 3, 3], 66),
        shape(Doubles, [48, 48], [3, 1], [16, 3, 4], 76),
        shape(Doubles, [128, 16], [4, 1], [16, 3, 3], 45),
        shape(Doubles, [16, 128], [1, 4], [16, 3, 3], 45),
        shape(Doubles, [32, 32], [2, 2], [16, 3, 6], 40),
        shape(Doubles, [32, 32], [2, 2], [32, 4, 3], 48),
    ];
    const COMPLEX_F64: &[TileShape] = &[
        shape(Doubles, [64, 64], [2, 2], [8, 4, 2], 90),
        shape(Doubles, [32, 32], [2, 2], [8, 3, 4], 70),
        shape(Doubles, [64, 8], [4, 1], [8, 3, 4], 45),
    ];
    // A GPU that takes these has so few f64 cores that even small tiles keep them busy, and padding
    // is what costs. Their efficiencies are estimates.
    const PLAIN_F64: &[TileShape] = &[
        shape(Cores, [64, 64], [2, 2], [8, 3, 2], 90),
        shape(Cores, [64, 16], [4, 1], [8, 3, 4], 80),
        shape(Cores, [16, 64], [1, 4], [8, 3, 4], 80),
        shape(Cores, [32, 32], [2, 2], [8, 3, 4], 85),
        shape(Cores, [16, 16], [2, 1], [8, 3, 8], 70),
    ];
    const PLAIN_COMPLEX_F64: &[TileShape] = &[
        shape(Cores, [32, 32], [2, 2], [8, 3, 3], 90),
        shape(Cores, [64, 8], [4, 1], [8, 3, 4], 80),
        shape(Cores, [16, 16], [2, 2], [8, 3, 4], 80),
    ];
    const F32: &[TileShape] = &[
        shape(Cores, [128, 128], [4, 1], [16, 3, 2], 76),
        shape(Cores, [64, 64], [2, 2], [8, 4, 4], 60),
        shape(Cores, [128, 32], [4, 1], [8, 4, 4], 50),
        shape(Cores, [16, 128], [1, 4], [8, 4, 4], 35),
        shape(Cores, [32, 32], [2, 1], [8, 4, 8], 40),
    ];
    const COMPLEX_F32: &[TileShape] = &[
        shape(Cores, [128, 64], [4, 2], [8, 3, 2], 80),
        shape(Cores, [32, 32], [2, 2], [8, 3, 6], 55),
    ];
    const NARROW: &[TileShape] = &[
        shape(Warpgroups, [128, 256], [8, 1], [64, 4, 1], 65),
        shape(Halves, [128, 128], [2, 2], [64, 3, 2], 34),
        shape(Halves, [64, 64], [2, 2], [64, 3, 4], 20),
    ];
    match input {
        ElementType::F64 if gpu.has_fast_f64_tensor_cores() => F64,
        ElementType::F64 => PLAIN_F64,
        ElementType::ComplexF64 if gpu.has_fast_f64_tensor_cores() => COMPLEX_F64,
        ElementType::ComplexF64 => PLAIN_COMPLEX_F64,
        ElementType::F32 => F32,
        ElementType::ComplexF32 => COMPLEX_F32,
        // Without tensor cores for bf16, the plain ones widen it as they read it.
        ElementType::Bf16 if gpu.architecture < 80 => F32,
        _ => NARROW,
    }
}

// Factorisations and solves.

/// What a block can keep of a panel in its registers.
pub(crate) const PANEL_REGISTER_BYTES: usize = 128 << 10;
/// The most columns of a panel. A kernel's code grows with their square.
pub(crate) const PANEL_COLUMNS: usize = 32;
/// The most columns of a tall or `Complex64` panel of QR, whose reflections have a sum for each.
pub(crate) const LARGE_QR_PANEL_COLUMNS: usize = 16;
/// A thread takes as many rows of a panel as fit in so many bytes of registers.
pub(crate) const PANEL_THREAD_BYTES: usize = 128;
/// A thread takes at least two rows up to this size, to spend less on the joins of a pivot search
/// or a reflection.
pub(crate) const PAIRED_ROW_BYTES: usize = 160;
/// The most threads that share a panel.
pub(crate) const MAX_PANEL_TEAM: usize = 512;
/// The threads of a block of small panels.
pub(crate) const PANEL_THREADS: usize = 64;
/// The threads that share a column that is too long for a panel: as many as a block can have.
pub(crate) const COLUMN_THREADS: usize = 1024;
/// With complete pivoting, a matrix of up to so many entries gets one warp, and not a whole block.
pub(crate) const MAX_ENTRIES_OF_WARP: usize = 2048;
/// The most right-hand sides of one matrix in a block of the `apply` kernel.
pub(crate) const APPLY_COLUMNS: usize = 64;
/// The most right-hand sides of all matrices in such a block, each of which has a thread.
pub(crate) const APPLY_THREADS: usize = 128;
/// So many threads of that kernel must fit a multiprocessor. Without a limit, the compiler spends
/// registers on early loads, and too few blocks overlap.
pub(crate) const RESIDENT_APPLY_THREADS: usize = 384;
/// A column of more bytes than this needs all the registers that a thread can have.
pub(crate) const MAX_SHORT_COLUMN_BYTES: usize = 256;
/// A block of that kernel has a thread for so many staged bytes, even if some only help to move them.
pub(crate) const STAGED_BYTES_PER_THREAD: usize = 512;
/// One triangle with up to so many right-hand sides is too little work to repay a kernel of its own.
pub(crate) const MAX_PADDED_COLUMNS: usize = 1 << 13;
/// Such a triangle is padded to a power of two, and to at least so many rows.
pub(crate) const MIN_PADDED_ROWS: usize = 8;
/// The threads of its blocks. Each has only a few entries to move, and so little code.
pub(crate) const PADDED_APPLY_THREADS: usize = 256;
/// The threads in a block of a row exchange. Small blocks spread a few columns over the GPU.
pub(crate) const SWAP_THREADS: usize = 64;

// Equilibration and the test for singularity.

/// The threads of a block whose teams are no larger than a warp.
pub(crate) const SMALL_TEAM_THREADS: usize = 128;
/// From this size on, one block takes longer to copy a tile than a second launch costs.
pub(crate) const BANDED_ENTRIES: usize = 1 << 16;
/// The bands of rows that such a tile is copied in, each by a block.
pub(crate) const BANDS: usize = 128;
/// The entries that a thread scales back.
pub(crate) const RESCALED_PER_THREAD: usize = 8;
/// The fused substitution takes right-hand sides in turn, so more entries are better left to
/// `apply`. It has a lane for each row, so this must not exceed a warp.
pub(crate) const MAX_SUBSTITUTED_ENTRIES: usize = WARP;
/// The blocks that must fit a multiprocessor in the test of a batch of large matrices.
pub(crate) const RESIDENT_TEAMS: usize = 8;

/// From this many status words on, summing them on the GPU is faster than downloading them.
pub(crate) const SUMMED_STATUSES: usize = 1 << 13;

// Levels 1 and 2.

/// The entries that a thread of an update has under way.
pub(crate) const UPDATES_PER_THREAD: usize = 4;
/// The threads in a block of a reduction.
pub(crate) const REDUCE_THREADS: usize = 256;
/// From so many rows that lie side by side, neighbouring threads take neighbouring rows.
pub(crate) const MIN_ADJACENT_ROWS: usize = 8;
/// Such rows get only one thread each up to this length.
pub(crate) const MAX_SERIAL_ROW: usize = 64;
/// From this length on, a row is read in vectors.
pub(crate) const MIN_VECTOR_ROW: usize = 1024;
/// From this length on, a row gets a whole block.
pub(crate) const MIN_BLOCK_ROW: usize = 2048;
/// A few long rows are cut into segments until each multiprocessor has so many blocks.
pub(crate) const REDUCE_BLOCKS: usize = 32;
/// Segments are very short only while each multiprocessor has fewer blocks than this.
pub(crate) const BUSY_REDUCE_BLOCKS: usize = 4;

// Persistent products.

/// With a shorter `k`, a block that has a multiprocessor to itself spends too long on storing.
pub(crate) const MIN_PERSISTENT_K: usize = 256;
/// From this `k` on, a cluster gains up to 1% in `f64`. With a shorter one it can lose 5%.
pub(crate) const MIN_CLUSTER_F64_K: usize = 3072;
/// Stream-K numbers the k-tiles of a wave in 32 bits, which a sum of up to this length allows.
pub(crate) const MAX_STREAM_K: usize = 1 << 26;
/// The most clusters that share a tile. One of them reads the sums of all.
pub(crate) const MAX_STREAM_K_PIECES: usize = 8;
/// Handing in the sums of a piece takes as long as multiplying so many k-tiles. Adding them takes as
/// long as one.
pub(crate) const HANDING_K_TILES: usize = 10;
/// The cycles by which one warpgroup of `f64` consumers leads the other. That is nearly all the stages.
pub(crate) const HEAD_START_CYCLES: usize = 12_000;
/// More stages than this hide no more latency.
pub(crate) const MAX_PERSISTENT_STAGES: usize = 8;
/// The fewest terms for which factors are split. True `f32` loses little in a shorter sum, and could be
/// the more accurate.
pub(crate) const MIN_SPLIT_SUM: usize = 512;
/// The shape for split factors, whose consumers need registers for three sets of sums.
pub(crate) const SPLIT_SHAPE: PersistentShape = persistent([128, 128], [8, 1], 2, 0);

const fn persistent(
    tile: [usize; 2],
    warps: [usize; 2],
    cluster: usize,
    efficiency: usize,
) -> PersistentShape {
    PersistentShape { tile, warps, cluster, efficiency }
}

/// The shapes for factors of type `input` and sums of `k` terms. Of two that are as fast, the first wins.
pub(crate) fn persistent_shapes(input: ElementType, k: usize) -> &'static [PersistentShape] {
    const F64: &[PersistentShape] =
        &[persistent([128, 128], [2, 4], 2, 96), persistent([128, 128], [2, 4], 1, 96)];
    const NARROW: &[PersistentShape] = &[
        persistent([128, 256], [8, 1], 2, 72),
        persistent([128, 128], [8, 1], 2, 60),
        persistent([64, 128], [4, 1], 2, 42),
    ];
    match input {
        ElementType::F64 if k < MIN_CLUSTER_F64_K => &F64[1..],
        ElementType::F64 => F64,
        ElementType::F16 | ElementType::Bf16 => NARROW,
        _ => &[],
    }
}

// A few large factorisations.

/// Up to so many matrices take the kernels for large ones whatever their size, which saves launches.
pub(crate) const FEW_MATRICES: usize = 64;
/// The blocks that share a panel. A tall one takes twice as many if it can, so that their threads are
/// few enough to have all the registers that they need.
pub(crate) const PANEL_CLUSTER: usize = 8;
/// One block takes a shorter panel sooner than a cluster.
pub(crate) const MIN_CLUSTER_PANEL_ROWS: usize = 257;
/// What each of [`MAX_PANEL_TEAM`] threads can keep of a panel in its registers.
pub(crate) const CLUSTER_PANEL_THREAD_BYTES: usize = 256;
/// With up to so many columns in a batch, a thread for each would wait long for its exchanges.
pub(crate) const MAX_STRIP_SWAP_COLUMNS: usize = 1 << 15;
/// The threads that exchange the rows of a strip. They follow half as many pivots at a time.
pub(crate) const STRIP_SWAP_THREADS: usize = 256;
/// The width of such a strip. Narrow ones spread a few columns over the GPU.
pub(crate) const SWAPPED_STRIP_BYTES: usize = 64;

/// The width of the panels of LU and of QR with look-ahead. A matrix needs a few of them to gain.
pub(crate) const LOOK_AHEAD_COLUMNS: [usize; 2] = [256, 128];

/// The square tiles for a task graph, of which it takes the first that fits.
pub(crate) fn graph_tile_shapes(gpu: GpuSpec, element: ElementType) -> &'static [TileShape] {
    use MmaUnit::{Cores, Doubles};
    const SMALL: TileShape = shape(Cores, [32, 32], [2, 2], [8, 3, 4], 0);
    const F64: &[TileShape] = &[shape(Doubles, [64, 64], [2, 2], [16, 3, 3], 0)];
    const COMPLEX_F64: &[TileShape] = &[
        shape(Doubles, [64, 64], [4, 2], [8, 4, 1], 0),
        shape(Doubles, [32, 32], [2, 2], [8, 3, 4], 0),
    ];
    const F32: &[TileShape] = &[shape(Cores, [64, 64], [2, 2], [8, 4, 3], 0)];
    match element {
        ElementType::F64 if gpu.has_fast_f64_tensor_cores() => F64,
        ElementType::ComplexF64 if gpu.has_fast_f64_tensor_cores() => COMPLEX_F64,
        ElementType::F32 => F32,
        _ => &[SMALL],
    }
}
