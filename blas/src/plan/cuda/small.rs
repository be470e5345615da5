//! Many small products in one block. See `small.cu`.

use warpmath_runtime::ElementType;

use super::{GROUP_BYTES, Machine, aligned_group, group_width, staged_entries};
use crate::plan::{A, B, C, Symmetry, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Small {
    /// `m`, `n` and `k`.
    pub sizes: [usize; 3],
    /// The rows and columns of `c` that a thread computes.
    pub tile: [usize; 2],
    /// The products in a block.
    pub group: usize,
    pub shared_bytes: usize,
    pub widths: [usize; 3],
    pub mask: Option<Symmetry>,
}

impl Small {
    pub const THREADS: usize = 128;

    /// `None` if the product is not small.
    pub fn new(machine: Machine, task: &Task<3>, mask: Option<Symmetry>) -> Option<Self> {
        let (sizes @ [m, n, k], size) = (task.sizes(), task.scalar().size());
        let staged = |operand: usize| staged_entries(task.operands[operand].shape, 1) * size;
        let suits_tensor_cores = machine.has_fast_f64_tensor_cores()
            && task.scalar().real() == ElementType::F64
            && m.min(n) > 24;
        if suits_tensor_cores
            || m.max(n) > 32
            || !(1..=64).contains(&k)
            || staged(A) + staged(B) > GROUP_BYTES
        {
            return None;
        }
        // Larger tiles read shared memory less often, but leave fewer threads to hide latency.
        let longest = if m * n <= 8 * size { 2 } else { 4 };
        let team = [m.div_ceil(longest), n.div_ceil(longest)];
        let tile = [m.div_ceil(team[0]), n.div_ceil(team[1])];

        let bytes = (staged(A) + staged(B)).max(staged(C));
        let most = (Self::THREADS / (team[0] * team[1])).min(GROUP_BYTES / bytes);
        let group = aligned_group(most, task.operands[A].element.size());
        let widths = [C, A, B].map(|operand| group_width(task, operand, group));
        Some(Self { sizes, tile, group, shared_bytes: group * bytes, widths, mask })
    }
}
