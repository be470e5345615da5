//! Tridiagonal systems on a GPU: the partition method, and then partial pivoting for the systems that
//! it has left.

mod kernels;

use warpmath_device::Result;
use warpmath_runtime::cuda::{Stream, compiling_in_parallel};
use warpmath_runtime::{Backend, Loop, Purpose, RawArray, RawViewMut};

use super::systems::{B, DIAGONAL, LOWER, STATUS, Systems, UPPER, X};
use super::tuning::{MAX_WORKSPACE_BYTES, PIVOTING_THREADS};
use kernels::{
    PartitionArguments, PartitionKernel, PivotingArguments, PivotingKernel, Stage, SystemsArguments,
};

/// The partition method gives each thread a first and a last row.
const MIN_PARTITIONED_ROWS: usize = 2;

pub(super) fn solve(stream: &Stream, systems: &Systems) -> Result<()> {
    compiling_in_parallel(|| {
        if systems.rows.len >= MIN_PARTITIONED_ROWS {
            solve_without_pivoting(stream, systems)?;
        }
        Gpu { stream, systems }.pivot()
    })
}

/// Solves the systems that are diagonally dominant, and marks the others as pending.
pub(super) fn solve_without_pivoting(stream: &Stream, systems: &Systems) -> Result<()> {
    assert!(systems.rows.len >= MIN_PARTITIONED_ROWS);
    // SAFETY: these are the caller's systems.
    unsafe { Gpu { stream, systems }.partition(SystemsArguments::of(systems), None) }
}

struct Gpu<'a> {
    stream: &'a Stream,
    systems: &'a Systems<'a>,
}

impl Gpu<'_> {
    /// Room for `len` values for each of as many systems as the limit allows, and that number.
    fn workspace(&self, len: usize, systems: usize) -> Result<(RawArray, usize)> {
        let (routine, element) = (self.systems.routine, self.systems.element());
        let systems = (MAX_WORKSPACE_BYTES / element.size() / len.max(1)).clamp(1, systems);
        let backend = Backend::Cuda(self.stream);
        Ok((
            RawArray::new(routine, backend, element, &[systems, len], Purpose::Workspace)?,
            systems,
        ))
    }

    /// # Safety
    /// `systems` must be the caller's, or else be reduced systems in `home` with the caller's statuses.
    unsafe fn partition(&self, systems: SystemsArguments, home: Option<&RawViewMut>) -> Result<()> {
        let (n, is_reduced) = (systems.rows.len, home.is_some());
        let across = !is_reduced && self.systems.lie_side_by_side();
        let kernel = PartitionKernel::new(self.systems, n, across, !is_reduced);
        let chunks = n.div_ceil(kernel.most_rows());
        let launch = |stage, systems: SystemsArguments, reduced: Option<&RawViewMut>| {
            let (chunk_rows, longer_chunks) = (n / chunks, n % chunks);
            let address = reduced.map_or(0, RawViewMut::address);
            let arguments =
                PartitionArguments { systems, chunks, chunk_rows, longer_chunks, reduced: address };
            let outputs =
                Vec::from_iter(self.systems.outputs.into_iter().chain(home).chain(reduced));
            let (kernel, blocks) = (kernel.at(stage), kernel.blocks(systems.count * chunks));
            // SAFETY: the kernel touches only the systems, and two rows of `reduced` for each chunk.
            unsafe {
                self.stream.launch(&kernel, blocks, &arguments, &self.systems.inputs, &outputs)
            }
        };
        if chunks == 1 {
            return launch(Stage::Whole, systems, None);
        }
        let (mut workspace, slab) = self.workspace(4 * 2 * chunks, systems.count)?;
        let (workspace, end) = (&workspace.view_mut(), systems.first + systems.count);
        for first in (systems.first..end).step_by(slab) {
            let systems = SystemsArguments { first, count: slab.min(end - first), ..systems };
            launch(Stage::Reduce, systems, Some(workspace))?;
            // SAFETY: the reduced systems are what that launch has put in the workspace.
            unsafe { self.partition(reduced(systems, 2 * chunks, workspace), Some(workspace)) }?;
            launch(Stage::Substitute, systems, Some(workspace))?;
        }
        Ok(())
    }

    fn pivot(&self) -> Result<()> {
        let systems = SystemsArguments::of(self.systems);
        let (kernel, n) = (PivotingKernel::new(self.systems), systems.rows.len);
        let (mut factors, threads) =
            self.workspace(n.saturating_mul(kernel.values_per_row()), systems.count)?;
        let (factors, [x, status]) = (&factors.view_mut(), self.systems.outputs);
        let takes_all = (n < MIN_PARTITIONED_ROWS).into();
        let arguments =
            PivotingArguments { systems, takes_all, factors: factors.address(), threads };
        let (blocks, inputs) = (threads.div_ceil(PIVOTING_THREADS), &self.systems.inputs);
        // SAFETY: the kernel touches only the systems, and the factors of one for each of its threads.
        unsafe { self.stream.launch(&kernel, blocks, &arguments, inputs, &[x, status, factors]) }
    }
}

/// The systems of `len` rows that `partition.cu` reduces `systems` to. They keep their statuses.
fn reduced(mut systems: SystemsArguments, len: usize, workspace: &RawViewMut) -> SystemsArguments {
    let system_bytes = (len * workspace.element().size()) as u64;
    // The workspace begins with the first system of the launch, and not with that of the batch.
    let origin = workspace.address().wrapping_sub(systems.first as u64 * system_bytes);
    for (operand, array) in [(LOWER, 0), (DIAGONAL, 1), (UPPER, 2), (B, 3), (X, 3)] {
        systems.origins[operand] = origin.wrapping_add(array * systems.count as u64 * system_bytes);
    }
    let mut stride = len as isize;
    for each in &mut systems.batch {
        each.strides[..STATUS].fill(stride);
        stride *= each.len as isize;
    }
    SystemsArguments { rows: Loop { len, ..Loop::ONCE }, ..systems }
}
