//! NVIDIA's GPUs as devices.

use warpmath_runtime::cuda::{Properties, Stream, gpu_count, gpu_properties};
use warpmath_runtime::{Backend, HasBackend, Token};

use crate::{AnyDevice, Device, DeviceInfo, ErrorKind, Result, Waiting};

/// An NVIDIA GPU of compute capability 7.5 or later, and a stream on it.
///
/// Kernels are compiled by NVRTC when they are first needed, and kept in memory and on disk.
#[derive(Clone, Debug)]
pub struct Cuda(pub(crate) Stream);

impl Cuda {
    /// Opens a new stream on GPU number `ordinal`, in its primary context.
    ///
    /// Without a GPU, NVRTC or the `cuda` feature this returns
    /// [`Unavailable`](crate::ErrorKind::Unavailable), with the cause and the cure.
    pub fn new(ordinal: usize) -> Result<Self> {
        Stream::open(ordinal).map(Self)
    }

    pub(crate) fn emulated(ordinal: usize) -> Result<Self> {
        Stream::open_emulated(ordinal).map(Self)
    }

    /// Describes each GPU that `CUDA_VISIBLE_DEVICES` lets the process see, by ordinal.
    ///
    /// The list is empty without a driver. It needs no NVRTC, and opens no context.
    pub fn list() -> Result<Vec<DeviceInfo>> {
        (0..gpu_count().unwrap_or(0))
            .map(|ordinal| Ok(describe(&gpu_properties(ordinal)?)))
            .collect()
    }

    /// The number that [`new`](Self::new) took.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal()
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
        let count = match gpu_count() {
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

#[doc(hidden)]
impl HasBackend for Cuda {
    #[inline]
    fn backend(&self, _: Token) -> Backend<'_> {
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
