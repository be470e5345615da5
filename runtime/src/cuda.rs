//! The CUDA runtime: streams, memory and kernels over a driver, which is NVIDIA's or the emulator.

mod allocation;
mod capture;
#[cfg(feature = "cuda-unversioned")]
mod disk_cache;
mod driver;
#[cfg(feature = "emulator")]
mod emulator;
mod gpu;
mod graph;
mod interop;
mod kernel;
mod memory;
#[cfg(feature = "cuda-unversioned")]
mod nvidia;
#[cfg(not(feature = "cuda-unversioned"))]
#[path = "cuda/no_nvidia.rs"]
mod nvidia;
mod scratch;
mod sequence;
mod staging;
mod stream;
mod tensor_map;
mod tuning;

pub(crate) use allocation::Allocation;
pub(crate) use capture::is_recording;
pub use capture::{compiling_in_parallel, forbid_wait, unrecorded};
pub use driver::Properties;
pub use graph::Graph;
pub use interop::{RawForeign, RawLoan};
pub(crate) use memory::Access;
pub use nvidia::{count as gpu_count, properties as gpu_properties};
pub use scratch::GridScratch;
pub use stream::{GpuEvent, Stream};
pub use tensor_map::{TensorLayout, TensorMap};

pub use crate::{__cuda_enum as cuda_enum, __cuda_struct as cuda_struct, __source as source};
pub use kernel::{
    Call, CudaEnum, CudaLayout, Kernel, LayoutChecks, Parameters, REDUCE, SCALAR, Source,
    TASK_GRAPH, TENSOR_CORES, TMA, VECTOR_MATH, compile_for_every_architecture,
};

/// What a host thread does while it waits for a GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Waiting {
    /// It keeps its core busy, and goes on within microseconds.
    #[default]
    Spin,
    /// It gives up its core, and wakes a little later.
    Sleep,
}

/// The threads of a warp.
pub const WARP: usize = 32;
/// The most that a thread moves in one access.
pub const VECTOR_BYTES: usize = 16;
