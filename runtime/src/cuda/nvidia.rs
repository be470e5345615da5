//! The [`Driver`] for a real GPU.

mod api;
mod block_cache;
mod context;
mod graph;
mod nvrtc;
mod pool;
mod system;

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use super::disk_cache::DiskCache;
use super::driver::{
    Driver, EventHandle, FunctionHandle, GraphHandle, LaunchConfig, PORTABLE_CLUSTER, Program,
    Properties, StreamHandle,
};
use super::tuning::IDLE_MEMORY_DIVISOR;
use super::{TensorLayout, TensorMap, Waiting};
use crate::{Error, ErrorKind, Result, ensure, error};
use api::{Handle, KernelLaunch, LaunchAttribute};
use context::{Context, cu};
use nvrtc::{Nvrtc, Target};
use pool::Pool;
use system::System;
pub use system::{count, properties};

const OLDEST_ARCHITECTURE: u32 = 75;
/// The first architecture whose code can wait for the kernel before it.
const DEPENDENT_LAUNCH_ARCHITECTURE: u32 = 90;

pub(super) fn open(ordinal: usize) -> Result<Box<dyn Driver>> {
    Ok(Box::new(Nvidia::open(ordinal)?))
}

/// Compiles without a GPU, and without the disk cache.
pub(super) fn compile(program: &Program, architecture: u32) -> Result<Vec<u8>> {
    Nvrtc::open(None)?.compile(program, Target::Cubin(architecture))
}

struct Nvidia {
    context: Context,
    pool: Pool,
    properties: Properties,
    compiler: Nvrtc,
    target: Target,
    cache: DiskCache,
}

impl Nvidia {
    fn open(ordinal: usize) -> Result<Self> {
        let (system, properties) = (System::get()?, properties(ordinal)?);
        let (device, Properties { name, architecture, .. }) =
            (system.device(ordinal)?, &properties);
        ensure!(
            *architecture >= OLDEST_ARCHITECTURE,
            Unavailable,
            "{name} is sm_{architecture}; use a GPU of sm_{OLDEST_ARCHITECTURE} or later, or the \
             CPU"
        );
        let compiler = Nvrtc::open(Some(system.cuda_major))?;
        let target = compiler.target(&properties)?;
        let refusal = |cause| {
            error!(
                Unavailable,
                "cannot open {name} ({cause}); see whether another process holds it or its memory"
            )
        };
        let context = Context::retain(system.api, device).map_err(refusal)?;
        let pool = Pool::new(&context, device, properties.memory_bytes / IDLE_MEMORY_DIVISOR)
            .map_err(refusal)?;
        let cache = DiskCache::from_environment();
        // Code for an older architecture has no clusters.
        let (Target::Cubin(compiled) | Target::Ptx(compiled)) = target;
        let properties = Properties {
            max_cluster: Properties::max_cluster_of(compiled, properties.multiprocessors),
            ..properties
        };
        Ok(Self { context, pool, properties, compiler, target, cache })
    }

    fn load_module(&self, program: &Program) -> Result<Handle> {
        let compile = || self.compiler.compile(program, self.target);
        let image =
            self.cache.get_or_make(&self.compiler.cache_key(program, self.target), compile)?;
        let mut module = 0;
        match cu!(self.context, cuModuleLoadData(&mut module, image.as_ptr().cast())) {
            Err(cause)
                if cause.kind() == ErrorKind::Backend && matches!(self.target, Target::Ptx(_)) =>
            {
                Err(error!(
                    Backend,
                    "the driver cannot compile PTX ({cause}); use an NVRTC that knows sm_{}",
                    self.properties.architecture
                ))
            }
            outcome => outcome.map(|()| module),
        }
    }

    fn find_function(&self, module: Handle, program: &Program) -> Result<Handle> {
        let entry = CString::new(&*program.entry).expect("an identifier has no NUL");
        let (mut function, shared_bytes) = (0, program.shared_bytes as i32);
        cu!(self.context, cuModuleGetFunction(&mut function, module, entry.as_ptr()))?;
        cu!(self.context, cuFuncSetAttribute(function, api::DYNAMIC_SHARED_LIMIT, shared_bytes))?;
        if program.cluster > PORTABLE_CLUSTER {
            cu!(self.context, cuFuncSetAttribute(function, api::NON_PORTABLE_CLUSTERS, 1))?;
        }
        Ok(function)
    }
}

impl Driver for Nvidia {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn create_stream(&self) -> Result<StreamHandle> {
        let mut stream = 0;
        cu!(self.context, cuStreamCreate(&mut stream, api::STREAM_NON_BLOCKING))?;
        Ok(StreamHandle(stream))
    }

    fn destroy_stream(&self, stream: StreamHandle) -> Result<()> {
        self.pool.forget(&self.context, stream)?;
        cu!(self.context, cuStreamDestroy_v2(stream.0))
    }

    fn synchronize(&self, stream: StreamHandle) -> Result<()> {
        cu!(self.context, cuStreamSynchronize(stream.0))
    }

    fn wait_for(&self, stream: StreamHandle, event: EventHandle) -> Result<()> {
        cu!(self.context, cuStreamWaitEvent(stream.0, event.0, 0))
    }

    fn record_event(
        &self,
        stream: StreamHandle,
        timed: bool,
        waiting: Waiting,
    ) -> Result<EventHandle> {
        self.context.record_event(stream, timed, waiting)
    }

    fn destroy_event(&self, event: EventHandle) -> Result<()> {
        cu!(self.context, cuEventDestroy_v2(event.0))
    }

    fn is_reached(&self, event: EventHandle) -> Result<bool> {
        self.context.is_reached(event)
    }

    fn wait_on_host(&self, event: EventHandle) -> Result<()> {
        cu!(self.context, cuEventSynchronize(event.0))
    }

    fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        let mut milliseconds = 0.0;
        cu!(self.context, cuEventElapsedTime(&mut milliseconds, start.0, end.0))?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds).max(0.0) / 1e3))
    }

    fn allocate(&self, stream: StreamHandle, bytes: usize) -> Result<u64> {
        let memory = self.properties.memory_bytes;
        let refusal =
            || error!(OutOfMemory, "cannot allocate {bytes} bytes on a GPU that has {memory}");
        if bytes > memory {
            return Err(refusal());
        }
        let is_full = |cause: &Error| cause.kind() == ErrorKind::OutOfMemory;
        match self.pool.allocate(&self.context, stream, bytes) {
            Err(cause) if is_full(&cause) => {
                // Frees that are still queued on other streams may make room.
                self.pool.trim(&self.context)?;
                let retried = self.pool.allocate(&self.context, stream, bytes);
                retried.map_err(|cause| if is_full(&cause) { refusal() } else { cause })
            }
            outcome => outcome,
        }
    }

    unsafe fn free(&self, stream: StreamHandle, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller has ordered every use before this point of `stream`.
        unsafe { self.pool.free(&self.context, stream, address, bytes) }
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<u64> {
        let mut start = null_mut();
        match cu!(self.context, cuMemHostAlloc(&mut start, bytes, api::HOST_ALLOC_DEVICE_MAP)) {
            Ok(()) => Ok(start.expose_provenance() as u64),
            Err(cause) if cause.kind() == ErrorKind::DeviceLost => Err(cause),
            Err(cause) => {
                Err(error!(OutOfMemory, "cannot pin {bytes} bytes of host memory: {cause}"))
            }
        }
    }

    unsafe fn free_pinned(&self, address: u64) -> Result<()> {
        cu!(self.context, cuMemFreeHost(address as *mut c_void))
    }

    unsafe fn zero(&self, stream: StreamHandle, address: u64, bytes: usize) -> Result<()> {
        cu!(self.context, cuMemsetD8Async(address, 0, bytes, stream.0))
    }

    unsafe fn copy(&self, stream: StreamHandle, from: u64, to: u64, bytes: usize) -> Result<()> {
        cu!(self.context, cuMemcpyAsync(to, from, bytes, stream.0))
    }

    fn tensor_map(&self, layout: &TensorLayout) -> Result<TensorMap> {
        let &TensorLayout { start, element_bytes, lens, strides, box_rows } = layout;
        let element = if element_bytes == 2 { api::TENSOR_OF_U16 } else { api::TENSOR_OF_U64 };
        let shape = [TensorLayout::ROW_BYTES / element_bytes, box_rows, 1, 1].map(|len| len as u32);
        let (mut map, steps) = (TensorMap { words: [0; 16] }, [1; 4]);
        cu!(
            self.context,
            cuTensorMapEncodeTiled(
                &mut map,
                element,
                4,
                start,
                lens.as_ptr(),
                strides.as_ptr(),
                shape.as_ptr(),
                steps.as_ptr(),
                api::NO_INTERLEAVE,
                api::SWIZZLE_OF_128_BYTES,
                api::PROMOTION_OF_128_BYTES,
                api::FILL_WITH_ZEROS
            )
        )?;
        Ok(map)
    }

    fn load(&self, program: &Program) -> Result<FunctionHandle> {
        let module = self.load_module(program)?;
        let function = self
            .find_function(module, program)
            .inspect_err(|_| drop(cu!(self.context, cuModuleUnload(module))))?;
        let (Target::Cubin(architecture) | Target::Ptx(architecture)) = self.target;
        let starts_early = program.starts_early && architecture >= DEPENDENT_LAUNCH_ARCHITECTURE;
        Ok(FunctionHandle { module, function, starts_early })
    }

    fn unload(&self, function: FunctionHandle) -> Result<()> {
        cu!(self.context, cuCtxSynchronize())?;
        cu!(self.context, cuModuleUnload(function.module))
    }

    unsafe fn launch(&self, stream: StreamHandle, launch: LaunchConfig) -> Result<()> {
        let LaunchConfig { function, blocks, threads, shared_bytes, arguments } = launch;
        let mut parameters = [arguments.as_ptr().cast_mut().cast::<c_void>()];
        let attribute = LaunchAttribute::flag(api::PROGRAMMATIC_SERIALIZATION);
        let config = KernelLaunch {
            grid: [blocks, 1, 1],
            block: [threads, 1, 1],
            shared_bytes,
            stream: stream.0,
            attributes: &attribute,
            attribute_count: function.starts_early.into(),
        };
        cu!(
            self.context,
            cuLaunchKernelEx(&config, function.function, parameters.as_mut_ptr(), null_mut())
        )
    }

    fn create_graph(&self, launches: &[LaunchConfig]) -> Result<GraphHandle> {
        graph::create(&self.context, launches)
    }

    fn update_graph(&self, graph: &GraphHandle, node: usize, launch: LaunchConfig) -> Result<()> {
        graph::update(&self.context, graph, node, launch)
    }

    fn destroy_graph(&self, graph: &GraphHandle) -> Result<()> {
        graph::destroy(&self.context, graph)
    }

    unsafe fn launch_graph(&self, stream: StreamHandle, graph: &GraphHandle) -> Result<()> {
        cu!(self.context, cuGraphLaunch(graph.executable, stream.0))
    }
}

#[cfg(test)]
mod tests {
    use super::block_cache::BlockCache;
    use super::*;

    /// Any real GPU can take the paths of one that lacks memory pools and is newer than its NVRTC.
    #[test]
    #[ignore = "needs a GPU"]
    fn ptx_and_the_block_cache_work_on_a_gpu() -> Result<()> {
        let gpu = Nvidia::open(0)?;
        let pool = Pool::Cached(BlockCache::new(4096));
        let gpu = Nvidia { pool, target: Target::Ptx(OLDEST_ARCHITECTURE), ..gpu };
        // The product is 1 - 2^-26, so a driver that fuses it with the sum does not give 0.
        let text = r#"extern "C" __global__ void add(float* x) { x[3] += x[0] * x[1] + x[2]; }"#;
        let (entry, text) = ("add".into(), text.into());
        let function = gpu.load(&Program {
            entry,
            text,
            contracts: false,
            starts_early: false,
            cluster: 1,
            shared_bytes: 0,
        })?;
        let (stream, pinned) = (gpu.create_stream()?, gpu.allocate_pinned(16)?);
        let values = std::ptr::with_exposed_provenance_mut::<[f32; 4]>(pinned as usize);
        let small = 2f32.powi(-13);
        for (bytes, addend, expected) in [(16, -1.0, 0.0), (16, 2.0, 3.0), (8192, 4.0, 5.0)] {
            let address = gpu.allocate(stream, bytes)?;
            let arguments = &address.to_ne_bytes();
            // SAFETY: both allocations hold four values, and the host waits before it reads them.
            let sum = unsafe {
                values.write([1.0 + small, 1.0 - small, addend, 0.0]);
                gpu.copy(stream, pinned, address, 16)?;
                let launch =
                    LaunchConfig { function, blocks: 1, threads: 1, shared_bytes: 0, arguments };
                gpu.launch(stream, launch)?;
                gpu.copy(stream, address, pinned, 16)?;
                gpu.free(stream, address, bytes)?;
                gpu.synchronize(stream)?;
                values.read()[3]
            };
            assert_eq!(sum, expected);
        }
        gpu.pool.trim(&gpu.context)
    }
}
