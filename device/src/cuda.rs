//! The CUDA runtime: streams, memory and kernels over a [`driver::Driver`].

mod allocation;
mod driver;
mod gpu;
pub(crate) mod kernel;
#[cfg(feature = "cuda")]
mod nvidia;
#[cfg(not(feature = "cuda"))]
#[path = "cuda/no_nvidia.rs"]
mod nvidia;
mod staging;
mod stream;

pub(crate) use allocation::{Access, Allocation};
pub use driver::Properties;
pub(crate) use stream::Marker;
pub use stream::Stream;

use crate::backend::Backend;
use crate::device::sealed;
use crate::{AnyDevice, Device, DeviceInfo, Result};
use gpu::Gpu;

/// An NVIDIA GPU of compute capability 7.5 or later, and a stream on it.
///
/// Kernels are compiled by NVRTC when they are first needed, and kept in memory and on disk.
#[derive(Clone, Debug)]
pub struct Cuda(Stream);

impl Cuda {
    /// Opens a new stream on GPU number `ordinal`, in its primary context.
    ///
    /// Without a GPU, NVRTC or the `cuda` feature this returns
    /// [`Unavailable`](crate::ErrorKind::Unavailable), with the cause and the cure.
    pub fn new(ordinal: usize) -> Result<Self> {
        Stream::new(Gpu::open(ordinal)?).map(Self)
    }

    pub(crate) fn first_usable() -> Option<Self> {
        (0..nvidia::count().ok()?).find_map(|ordinal| Self::new(ordinal).ok())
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
        DeviceInfo { name: self.0.properties().name.clone() }
    }

    fn to_any(&self) -> AnyDevice {
        self.clone().into()
    }

    fn new_stream(&self) -> Result<Self> {
        Stream::new(self.0.gpu()).map(Self)
    }
}
