//! Plans small products, with many of them in each block. The kernel is `cuda/gemm/small.cu`.

use warpmath_runtime::ElementType;

use super::tuning::{
    MAX_SMALL_K, MAX_SMALL_SIDE, MAX_SMALL_SIDE_WITH_TENSOR_CORES, SMALL_GEMM_THREADS, STAGED_BYTES,
};
use super::{GpuSpec, aligned_group, group_width, staged_entries};
use crate::engine::{GemmTask, Matrix, Symmetry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SmallPlan {
    /// `m`, `n` and `k`.
    pub sizes: [usize; 3],
    /// The rows and columns of `c` that a thread computes.
    pub tile: [usize; 2],
    /// The products in a block.
    pub group: usize,
    pub shared_bytes: usize,
    /// For each operand's slot, the entries in one access, or 0 if it is not dense.
    pub widths: [usize; 3],
    pub mask: Option<Symmetry>,
}

impl SmallPlan {
    /// Returns `None` if the product is not small.
    pub fn new(gpu: GpuSpec, task: &GemmTask) -> Option<Self> {
        let GemmTask { ref a, ref b, ref c, ref batch, mask, .. } = *task;
        let (sizes @ [m, n, k], size) = (task.sizes(), task.scalar().size());
        let staged = |operand: &Matrix| staged_entries(operand.shape(), 1) * size;
        let suits_tensor_cores = gpu.has_fast_f64_tensor_cores()
            && task.scalar().real() == ElementType::F64
            && m.min(n) > MAX_SMALL_SIDE_WITH_TENSOR_CORES;
        // The blocks of one larger matrix have many sizes, and would not repay a kernel for each.
        let is_block = batch.count() == 1 && !(a.is_dense(batch) && b.is_dense(batch));
        if suits_tensor_cores
            || is_block
            || m.max(n) > MAX_SMALL_SIDE
            || !(1..=MAX_SMALL_K).contains(&k)
            || staged(a) + staged(b) > STAGED_BYTES
        {
            return None;
        }
        // Larger tiles read shared memory less often, but leave fewer threads to hide latency.
        let longest = if m * n <= 8 * size { 2 } else { 4 };
        let team = [m.div_ceil(longest), n.div_ceil(longest)];
        let tile = [m.div_ceil(team[0]), n.div_ceil(team[1])];

        let bytes = (staged(a) + staged(b)).max(staged(c));
        let most = (SMALL_GEMM_THREADS / (team[0] * team[1])).min(STAGED_BYTES / bytes);
        let group = aligned_group(most, a.element().size());
        let mut widths = [0; 3];
        *a.pick_mut(&mut widths) = group_width(a, batch, group);
        *b.pick_mut(&mut widths) = group_width(b, batch, group);
        *c.pick_mut(&mut widths) = group_width(c, batch, group);
        Some(Self { sizes, tile, group, shared_bytes: group * bytes, widths, mask })
    }
}
