//! Launches that are kept for later, and the CUDA graph that is made of them.

use std::sync::Arc;

use super::driver::{GraphHandle, LaunchConfig};
use super::gpu::Gpu;
use super::kernel::Function;
use super::stream::Stream;
use crate::Result;

/// A launch without its arguments.
#[derive(Clone, PartialEq)]
pub(super) struct Launch {
    pub function: Arc<Function>,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
}

impl Launch {
    /// Waits until the kernel is compiled.
    pub fn config<'a>(&self, arguments: &'a [u8]) -> Result<LaunchConfig<'a>> {
        let Self { blocks, threads, shared_bytes, .. } = *self;
        let function = self.function.handle()?;
        Ok(LaunchConfig { function, blocks, threads, shared_bytes, arguments })
    }
}

/// Launches in order.
#[derive(Default, PartialEq)]
pub(super) struct Sequence {
    /// Each launch, and where its arguments start and end.
    launches: Vec<(Launch, [usize; 2])>,
    arguments: Vec<u8>,
}

impl Sequence {
    pub fn len(&self) -> usize {
        self.launches.len()
    }

    pub fn push(&mut self, launch: Launch, arguments: &[u8]) {
        let start = self.arguments.len();
        self.arguments.extend_from_slice(arguments);
        self.launches.push((launch, [start, self.arguments.len()]));
    }

    pub fn clear(&mut self) {
        self.launches.clear();
        self.arguments.clear();
    }

    fn iter(&self) -> impl Iterator<Item = (&Launch, &[u8])> {
        self.launches.iter().map(|(launch, [start, end])| (launch, &self.arguments[*start..*end]))
    }

    /// Queues the launches one by one.
    ///
    /// # Safety
    /// Their memory must be reserved for `stream`.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        self.iter().try_for_each(|(launch, arguments)| {
            let config = launch.config(arguments)?;
            // SAFETY: the caller has reserved the memory.
            stream.call(|driver, stream| unsafe { driver.launch(stream, config) })
        })
    }
}

/// A graph that the driver has instantiated.
pub(super) struct Executable {
    gpu: &'static Gpu,
    handle: GraphHandle,
    /// The kernels that it was made with. The driver's graph names them even after an update.
    _functions: Vec<Arc<Function>>,
}

impl Executable {
    pub fn new(gpu: &'static Gpu, sequence: &Sequence) -> Result<Self> {
        let _span = tracing::debug_span!("instantiate", kernels = sequence.len()).entered();
        let configs = sequence.iter().map(|(launch, arguments)| launch.config(arguments));
        let configs = configs.collect::<Result<Vec<_>>>()?;
        let handle = gpu.call(|driver| driver.create_graph(&configs))?;
        let _functions = sequence.iter().map(|(launch, _)| launch.function.clone()).collect();
        Ok(Self { gpu, handle, _functions })
    }

    /// Replaces the launches of `old`, which it has now, with as many `new` ones.
    pub fn update(&self, old: &Sequence, new: &Sequence) -> Result<()> {
        let pairs = old.iter().zip(new.iter()).enumerate();
        pairs.filter(|(_, (old, new))| old != new).try_for_each(
            |(node, (_, (launch, arguments)))| {
                let config = launch.config(arguments)?;
                self.gpu.call(|driver| driver.update_graph(&self.handle, node, config))
            },
        )
    }

    /// # Safety
    /// The memory of its launches must be reserved for `stream`, and their kernels still loaded.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        let _span = tracing::debug_span!("replay", kernels = self.handle.nodes.len()).entered();
        // SAFETY: the caller vouches for the memory and the kernels.
        stream.call(|driver, stream| unsafe { driver.launch_graph(stream, &self.handle) })
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // Only a lost GPU fails here, and it has nothing left to free.
        let _ = self.gpu.call(|driver| driver.destroy_graph(&self.handle));
    }
}
