//! The CUDA runtime: streams, memory and kernels over a [`driver::Driver`].

mod allocation;
#[cfg(feature = "cuda-unversioned")]
mod disk_cache;
mod driver;
#[cfg(feature = "emulator")]
mod emulator;
mod gpu;
mod interop;
pub(crate) mod kernel;
#[cfg(feature = "cuda-unversioned")]
mod nvidia;
#[cfg(not(feature = "cuda-unversioned"))]
#[path = "cuda/no_nvidia.rs"]
mod nvidia;
mod parameters;
mod shared_types;
mod staging;
mod stream;

pub(crate) use allocation::{Access, Allocation};
pub use driver::Properties;
pub use interop::{Foreign, Loan};
pub(crate) use stream::Marker;
pub use stream::Stream;

use crate::backend::Backend;
use crate::device::sealed;
pub use crate::{__cuda_enum as cuda_enum, __cuda_struct as cuda_struct, __source as source};
use crate::{AnyDevice, Device, DeviceInfo, ErrorKind, Result};
use gpu::{Gpu, Make};
pub use kernel::{
    Kernel, REDUCE, SCALAR, Source, TENSOR_CORES, VECTOR_MATH, compile_for_every_architecture,
};
pub use parameters::{Call, Parameters};
pub use shared_types::{CudaEnum, CudaLayout, LayoutChecks};

/// An NVIDIA GPU of compute capability 7.5 or later, and a stream on it.
///
/// Kernels are compiled by NVRTC when they are first needed, and kept in memory and on disk.
#[derive(Clone, Debug)]
pub struct Cuda(Stream);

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

impl Cuda {
    /// Opens a new stream on GPU number `ordinal`, in its primary context.
    ///
    /// Without a GPU, NVRTC or the `cuda` feature this returns
    /// [`Unavailable`](crate::ErrorKind::Unavailable), with the cause and the cure.
    pub fn new(ordinal: usize) -> Result<Self> {
        Self::open(Make::Nvidia, ordinal)
    }

    pub(crate) fn emulated(ordinal: usize) -> Result<Self> {
        Self::open(Make::Emulated, ordinal)
    }

    fn open(make: Make, ordinal: usize) -> Result<Self> {
        Stream::new(Gpu::open(make, ordinal)?, Waiting::default()).map(Self)
    }

    /// Describes each GPU that `CUDA_VISIBLE_DEVICES` lets the process see, by ordinal.
    ///
    /// The list is empty without a driver. It needs no NVRTC, and opens no context.
    pub fn list() -> Result<Vec<DeviceInfo>> {
        (0..nvidia::count().unwrap_or(0))
            .map(|ordinal| Ok(describe(&nvidia::properties(ordinal)?)))
            .collect()
    }

    /// The number that [`new`](Self::new) took.
    pub fn ordinal(&self) -> usize {
        self.0.gpu().ordinal()
    }

    /// The same stream, with another way to wait for the work queued through the new handle.
    ///
    /// That covers `synchronize`, its events, downloads, and `host` on pinned arrays. Its new
    /// streams inherit the choice.
    #[must_use]
    pub fn with_waiting(self, waiting: Waiting) -> Self {
        Self(self.0.with_waiting(waiting))
    }

    /// The first GPU that opens, and for each one before it the cause and the cure.
    pub(crate) fn first_usable() -> (Option<Self>, Vec<String>) {
        let count = match nvidia::count() {
            Ok(count) => count,
            Err(cause) => return (None, vec![cause.to_string()]),
        };
        let mut passed_over = Vec::new();
        for ordinal in 0..count {
            passed_over.push(match Self::new(ordinal) {
                Ok(cuda) => return (Some(cuda), passed_over),
                Err(cause) if cause.kind() == ErrorKind::Unavailable => {
                    format!("cuda:{ordinal}: {cause}")
                }
                // Only the errors of the kind `Unavailable` come with a cure.
                Err(cause) => format!("cuda:{ordinal}: {cause}; check the GPU with nvidia-smi"),
            });
        }
        (None, passed_over)
    }
}

impl sealed::Device for Cuda {
    #[inline]
    fn backend(&self) -> Backend<'_> {
        Backend::Cuda(&self.0)
    }
}

impl Device for Cuda {
    fn info(&self) -> DeviceInfo {
        describe(self.0.properties())
    }

    fn to_any(&self) -> AnyDevice {
        self.clone().into()
    }

    fn new_stream(&self) -> Result<Self> {
        self.0.sibling().map(Self)
    }
}

fn describe(properties: &Properties) -> DeviceInfo {
    DeviceInfo {
        name: properties.name.clone(),
        memory_bytes: Some(properties.memory_bytes),
        passed_over: Vec::new(),
    }
}

/// The threads of a warp.
pub const WARP: usize = 32;
/// The most that a thread moves in one access.
pub const VECTOR_BYTES: usize = 16;
