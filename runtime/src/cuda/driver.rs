//! The few things that the runtime needs from a GPU.

// Without the feature nothing implements the trait, so nothing reads what is passed to it.
#![cfg_attr(not(feature = "cuda-unversioned"), allow(dead_code))]

use std::time::Duration;

use super::{TensorLayout, TensorMap, Waiting};
use crate::Result;

/// The most blocks in a cluster that a kernel can have without asking.
pub(crate) const PORTABLE_CLUSTER: usize = 8;

/// What planning needs to know about a GPU.
#[derive(Clone, Debug)]
pub struct Properties {
    /// The product name.
    pub name: String,
    /// The compute capability, as in `sm_90`.
    pub architecture: u32,
    /// The number of streaming multiprocessors.
    pub multiprocessors: usize,
    /// The size of its memory.
    pub memory_bytes: usize,
    /// The size of its second-level cache.
    pub l2_bytes: usize,
    /// The most shared memory that a block can have: 64 KiB or more.
    pub shared_bytes: usize,
    /// The most blocks in a cluster, which is 1 before sm_90.
    pub max_cluster: usize,
}

impl Properties {
    /// Any GPU with clusters allows 8 blocks. Those for data centres allow 16, which need a large
    /// group of multiprocessors, and so only where the GPU is whole.
    pub(crate) fn max_cluster_of(architecture: u32, multiprocessors: usize) -> usize {
        match architecture {
            ..90 => 1,
            90 | 100 if multiprocessors >= 114 => 16,
            _ => PORTABLE_CLUSTER,
        }
    }
}

/// A complete translation unit with one entry point.
#[derive(Debug)]
pub(crate) struct Program {
    pub entry: String,
    pub text: String,
    pub contracts: bool,
    pub starts_early: bool,
    pub cluster: usize,
    pub shared_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StreamHandle(pub usize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct EventHandle(pub usize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct FunctionHandle {
    pub module: usize,
    pub function: usize,
    /// True if its code waits for the kernel before it, so that the stream need not.
    pub starts_early: bool,
}

#[derive(Debug)]
pub(crate) struct GraphHandle {
    pub graph: usize,
    pub executable: usize,
    /// One for each launch.
    pub nodes: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchConfig<'a> {
    pub function: FunctionHandle,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    /// The bytes of the kernel's one parameter.
    pub arguments: &'a [u8],
}

/// One GPU. The methods mean what their namesakes in the CUDA driver API mean.
///
/// A handle must come from the same driver, and is not used after it has been destroyed. The
/// types that own handles see to that. Host and device share one address space.
pub(crate) trait Driver: Send + Sync {
    fn properties(&self) -> &Properties;

    fn create_stream(&self) -> Result<StreamHandle>;
    /// Destroys a stream. The work already queued on it still runs.
    fn destroy_stream(&self, stream: StreamHandle) -> Result<()>;
    fn synchronize(&self, stream: StreamHandle) -> Result<()>;
    fn wait_for(&self, stream: StreamHandle, event: EventHandle) -> Result<()>;

    fn record_event(
        &self,
        stream: StreamHandle,
        timed: bool,
        waiting: Waiting,
    ) -> Result<EventHandle>;
    /// Destroys an event. The streams that wait for it still do.
    fn destroy_event(&self, event: EventHandle) -> Result<()>;
    fn is_reached(&self, event: EventHandle) -> Result<bool>;
    fn wait_on_host(&self, event: EventHandle) -> Result<()>;
    fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration>;

    /// Device memory from a pool, aligned to 64 bytes or more, and usable in the order of `stream`.
    fn allocate(&self, stream: StreamHandle, bytes: usize) -> Result<u64>;
    /// # Safety
    /// Every use of the memory must be ordered before this point of `stream`.
    unsafe fn free(&self, stream: StreamHandle, address: u64, bytes: usize) -> Result<()>;
    fn allocate_pinned(&self, bytes: usize) -> Result<u64>;
    /// # Safety
    /// Every use of the memory must have ended.
    unsafe fn free_pinned(&self, address: u64) -> Result<()>;

    /// # Safety
    /// The range must be the stream's to write until the work has run.
    unsafe fn zero(&self, stream: StreamHandle, address: u64, bytes: usize) -> Result<()>;
    /// # Safety
    /// Both ranges must be device or pinned memory, and the stream's to use until the work has run.
    unsafe fn copy(&self, stream: StreamHandle, from: u64, to: u64, bytes: usize) -> Result<()>;

    fn tensor_map(&self, layout: &TensorLayout) -> Result<TensorMap>;

    fn load(&self, program: &Program) -> Result<FunctionHandle>;
    /// Unloads a kernel, after waiting for the launches that are still queued.
    fn unload(&self, function: FunctionHandle) -> Result<()>;
    /// # Safety
    /// All memory that the kernel touches must be the stream's to use until it has run.
    unsafe fn launch(&self, stream: StreamHandle, launch: LaunchConfig) -> Result<()>;

    /// A graph in which each launch follows the one before it.
    fn create_graph(&self, launches: &[LaunchConfig]) -> Result<GraphHandle>;
    /// Replaces one launch, in the replays that are queued from now on.
    fn update_graph(&self, graph: &GraphHandle, node: usize, launch: LaunchConfig) -> Result<()>;
    /// Destroys a graph. The replays that are already queued still run.
    fn destroy_graph(&self, graph: &GraphHandle) -> Result<()>;
    /// # Safety
    /// All memory that its kernels touch must be the stream's to use until they have run.
    unsafe fn launch_graph(&self, stream: StreamHandle, graph: &GraphHandle) -> Result<()>;
}
