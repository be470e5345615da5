//! A GPU's engine. Each family of kernels has its launch code in a module, with its CUDA C++ beside
//! it.

mod arguments;
mod factor;
mod gemm;
mod kernel;
mod large;
mod look_ahead;
mod reduce;
mod scaling;
#[cfg(test)]
mod tests;
mod update;

use std::ptr::null_mut;

use warpmath_device::{AsView, Result};
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, RawViewMut};
use warpmath_simt::Global;

use crate::engine::{
    ApplyTask, CompletePivotingTask, Engine, EquilibrateTask, FactorTask, Factorisation, GemmTask,
    Items, LookAhead, Matrix, ReduceTask, RescaleTask, SingularTask, SubstituteTask, SwapTask,
    TriangularTask, UpdateTask, WithWorkspace,
};
use crate::plan::cuda::tuning::{LOOK_AHEAD_COLUMNS, gpu_limits};
use crate::plan::cuda::{
    ClusterPanelPlan, GpuSpec, PanelPlan, PersistentPlan, SingularPlan, TiledPlan,
};
use crate::plan::tuning::Limits;
use kernel::{BlasKernel, Signature, Specialised};

/// A stream, and the views that the kernels of one call may touch.
#[derive(Clone, Copy)]
pub(crate) struct Gpu<'a> {
    routine: &'a str,
    stream: &'a Stream,
    inputs: &'a [&'a RawView<'a>],
    outputs: &'a [&'a RawViewMut<'a>],
    /// The trailing update that this engine's work is the look-ahead of.
    slices: Option<&'a look_ahead::Slices>,
}

impl<'a> Gpu<'a> {
    /// # Safety
    /// The stream's backend must have acquired the views. The operands of every task that the
    /// engine is given must lie in them or in its own workspace, and those that are written must
    /// not lie in `inputs`.
    pub unsafe fn new(
        routine: &'a str,
        stream: &'a Stream,
        inputs: &'a [&'a RawView<'a>],
        outputs: &'a [&'a RawViewMut<'a>],
    ) -> Self {
        Self { routine, stream, inputs, outputs, slices: None }
    }

    fn spec(&self) -> GpuSpec {
        let properties = self.stream.properties();
        GpuSpec {
            architecture: properties.architecture,
            multiprocessors: properties.multiprocessors,
            shared_bytes: properties.shared_bytes,
            max_cluster: properties.max_cluster,
        }
    }

    /// # Safety
    /// The plan, the signature, the blocks and the arguments must all come from one task. Any other
    /// address in the arguments must be that of enough of this engine's workspace.
    unsafe fn launch<P: BlasKernel>(
        &self,
        plan: P,
        signature: Signature,
        blocks: usize,
        arguments: &P::Arguments,
    ) -> Result<()> {
        let kernel = &Specialised { plan, signature };
        // SAFETY: a kernel keeps within its task and its workspace, which lie in these views.
        unsafe { self.stream.launch(kernel, blocks, arguments, self.inputs, self.outputs) }
    }

    /// Lends `work` an engine that can also reach `array`, and the array's start.
    fn with_array(
        &self,
        mut array: RawArray,
        work: impl FnOnce(&mut Gpu, *mut u8) -> Result<()>,
    ) -> Result<()> {
        let view = &array.view_mut();
        let outputs = &[self.outputs, &[view]].concat();
        work(&mut Gpu { outputs, ..*self }, view.origin().add(0))
    }

    /// Lends `work` a workspace of `bytes`, with arbitrary contents.
    fn with_bytes(
        &self,
        bytes: usize,
        work: impl FnOnce(&mut Gpu, *mut u8) -> Result<()>,
    ) -> Result<()> {
        let (backend, purpose) = (Backend::Cuda(self.stream), Purpose::Workspace);
        self.with_array(
            RawArray::new(self.routine, backend, ElementType::U8, &[bytes], purpose)?,
            work,
        )
    }

    /// Lends `work` a workspace with a copy of `words`.
    fn with_copy_of(
        &self,
        words: &[u64],
        work: impl FnOnce(&mut Gpu, *mut u8) -> Result<()>,
    ) -> Result<()> {
        let (backend, words) = (Backend::Cuda(self.stream), &words.as_view());
        self.with_array(
            RawArray::copy_of(self.routine, backend, RawView::of(words), Purpose::Workspace)?,
            work,
        )
    }
}

impl Engine for Gpu<'_> {
    fn limits(&self) -> Limits {
        gpu_limits(self.stream.properties().memory_bytes)
    }

    fn panel_columns(&self, kind: Factorisation, a: &Matrix, count: usize) -> usize {
        match ClusterPanelPlan::new(self.spec(), kind, a, count) {
            Some(plan) => plan.columns,
            None => PanelPlan::most_columns(self.spec(), kind, a).max(1),
        }
    }

    fn look_ahead_columns(&self, kind: Factorisation, a: &Matrix) -> Option<usize> {
        let width = LOOK_AHEAD_COLUMNS[usize::from(kind == Factorisation::Qr)];
        let has_clusters = ClusterPanelPlan::new(self.spec(), kind, a, 1).is_some();
        (has_clusters && a.rows().min(a.columns()) > 2 * width).then_some(width)
    }

    fn split_k(&self, task: &GemmTask) -> Option<usize> {
        TiledPlan::split_k(self.spec(), task)
    }

    fn gemm(&mut self, task: &GemmTask) -> Result<()> {
        gemm::launch(self, task)
    }

    fn gains_by_splitting(&self, task: &GemmTask) -> bool {
        PersistentPlan::for_split(self.spec(), task).is_some()
    }

    fn gemm_split(&mut self, task: &GemmTask, zeros: &Matrix) -> Result<()> {
        gemm::launch_split(self, task, zeros)
    }

    fn update_trailing(&mut self, task: &GemmTask, look_ahead: Option<LookAhead>) -> Result<()> {
        match look_ahead {
            Some(own) => look_ahead::update_trailing(self, task, own),
            None => self.gemm(task),
        }
    }

    fn gemm_grouped(&mut self, tasks: &[GemmTask]) -> Result<()> {
        gemm::launch_grouped(self, tasks)
    }

    fn update(&mut self, task: &UpdateTask) -> Result<()> {
        update::launch(self, task)
    }

    fn reduce(&mut self, task: &ReduceTask) -> Result<()> {
        reduce::launch(self, task)
    }

    fn factor(&mut self, task: &FactorTask) -> Result<()> {
        factor::launch(self, task)
    }

    fn complete_pivoting(&mut self, task: &CompletePivotingTask) -> Result<()> {
        factor::launch_complete_pivoting(self, task)
    }

    fn apply(&mut self, task: &ApplyTask) -> Result<()> {
        factor::launch_apply(self, task)
    }

    fn swap_rows(&mut self, task: &SwapTask) -> Result<()> {
        factor::launch_swap(self, task)
    }

    fn equilibrate(&mut self, task: &EquilibrateTask) -> Result<()> {
        scaling::launch_equilibrate(self, task)
    }

    fn rescale(&mut self, task: &RescaleTask) -> Result<()> {
        scaling::launch_rescale(self, task)
    }

    fn find_singular(&mut self, task: &SingularTask) -> Result<()> {
        scaling::launch_singular(self, task)
    }

    fn try_fused_substitute(&mut self, task: &SubstituteTask) -> Result<bool> {
        if !SingularPlan::can_substitute(task) {
            return Ok(false);
        }
        scaling::launch_substitute(self, task).map(|()| true)
    }

    fn try_triangular(&mut self, task: &dyn Fn() -> Option<TriangularTask>) -> Result<bool> {
        task().map_or(Ok(false), |task| large::try_tile_graph(self, &task))
    }

    fn parallel_for(&mut self, count: usize, _: usize, items: Items) -> Result<()> {
        items(self, 0..count)
    }

    fn with_workspace(&mut self, bytes: usize, work: WithWorkspace) -> Result<()> {
        if bytes == 0 {
            return work(self, Global::new(null_mut()));
        }
        self.with_bytes(bytes, |gpu, start| work(gpu, Global::new(start)))
    }
}
