//! The [`Driver`] for a real GPU, over cudarc's raw bindings.

mod context;
mod nvrtc;

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use cudarc::driver::sys::{self, CUresult};

use super::Waiting;
use super::disk_cache::DiskCache;
use super::driver::{
    Driver, EventHandle, FunctionHandle, Launch, Program, Properties, StreamHandle,
};
use crate::backend::error;
use crate::{ErrorKind, Result};
use context::{Context, check};
pub(super) use context::{count, properties};
use nvrtc::Nvrtc;

pub(super) fn open(ordinal: usize) -> Result<Box<dyn Driver>> {
    let properties = context::properties(ordinal)?;
    let compiler = Nvrtc::open(Some(context::driver_major_version()?))?;
    compiler.check_support(&properties)?;
    let context = Context::open(ordinal, &properties)?;
    Ok(Box::new(Nvidia { context, properties, compiler, cache: DiskCache::from_environment() }))
}

/// Compiles without a GPU, and past the cache.
pub(super) fn compile(program: &Program, architecture: u32) -> Result<Vec<u8>> {
    Nvrtc::open(None)?.compile(program, architecture)
}

struct Nvidia {
    context: Context,
    properties: Properties,
    compiler: Nvrtc,
    cache: DiskCache,
}

/// Calls a function of the driver in the GPU's context, and checks its result.
///
/// Safe to the extent that [`Driver`] promises: handles are live, and pointers are to locals.
macro_rules! cu {
    ($driver:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: see above.
        check(stringify!($function), $driver.context.enter(|| unsafe {
            sys::$function($($argument),*)
        }))
    };
}

impl StreamHandle {
    fn raw(self) -> sys::CUstream {
        self.0 as _
    }
}

impl EventHandle {
    fn raw(self) -> sys::CUevent {
        self.0 as _
    }
}

impl Nvidia {
    fn cubin(&self, program: &Program) -> Result<Vec<u8>> {
        let architecture = self.properties.architecture;
        let compile = || self.compiler.compile(program, architecture);
        self.cache.get_or_make(&self.compiler.recipe(program, architecture), compile)
    }

    fn find_function(&self, module: sys::CUmodule, program: &Program) -> Result<sys::CUfunction> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let entry = CString::new(&*program.entry).expect("an identifier has no NUL");
        let mut function = null_mut();
        cu!(self, cuModuleGetFunction(&mut function, module, entry.as_ptr()))?;
        cu!(self, cuFuncSetAttribute(function, limit, program.shared_bytes as i32))?;
        Ok(function)
    }

    fn allocate_from_pool(&self, stream: StreamHandle, bytes: usize) -> Result<u64> {
        let mut address = 0;
        cu!(self, cuMemAllocFromPoolAsync(&mut address, bytes, self.context.pool(), stream.raw()))?;
        Ok(address)
    }
}

impl Driver for Nvidia {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn create_stream(&self) -> Result<StreamHandle> {
        let mut stream = null_mut();
        cu!(self, cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
        Ok(StreamHandle(stream as usize))
    }

    fn destroy_stream(&self, stream: StreamHandle) -> Result<()> {
        cu!(self, cuStreamDestroy_v2(stream.raw()))
    }

    fn synchronize(&self, stream: StreamHandle) -> Result<()> {
        cu!(self, cuStreamSynchronize(stream.raw()))
    }

    fn wait_for(&self, stream: StreamHandle, event: EventHandle) -> Result<()> {
        cu!(self, cuStreamWaitEvent(stream.raw(), event.raw(), 0))
    }

    fn record_event(
        &self,
        stream: StreamHandle,
        timed: bool,
        waiting: Waiting,
    ) -> Result<EventHandle> {
        use sys::CUevent_flags::{CU_EVENT_BLOCKING_SYNC, CU_EVENT_DISABLE_TIMING};
        let timing = if timed { 0 } else { CU_EVENT_DISABLE_TIMING as u32 };
        let sleeping = if waiting == Waiting::Sleep { CU_EVENT_BLOCKING_SYNC as u32 } else { 0 };
        let mut event = null_mut();
        cu!(self, cuEventCreate(&mut event, timing | sleeping))?;
        let handle = EventHandle(event as usize);
        cu!(self, cuEventRecord(event, stream.raw()))
            .inspect_err(|_| drop(self.destroy_event(handle)))?;
        Ok(handle)
    }

    fn destroy_event(&self, event: EventHandle) -> Result<()> {
        cu!(self, cuEventDestroy_v2(event.raw()))
    }

    fn is_reached(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        match self.context.enter(|| unsafe { sys::cuEventQuery(event.raw()) }) {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => check("cuEventQuery", status).map(|()| true),
        }
    }

    fn wait_on_host(&self, event: EventHandle) -> Result<()> {
        cu!(self, cuEventSynchronize(event.raw()))
    }

    fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // The function's name depends on cudarc's version feature, and this wrapper knows it.
        let status = self.context.enter(|| {
            // SAFETY: both events are live.
            let elapsed = unsafe { cudarc::driver::result::event::elapsed(start.raw(), end.raw()) };
            elapsed
                .map(|value| milliseconds = value)
                .map_or_else(|cause| cause.0, |()| CUresult::CUDA_SUCCESS)
        });
        check("cuEventElapsedTime", status)?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds).max(0.0) / 1e3))
    }

    fn allocate(&self, stream: StreamHandle, bytes: usize) -> Result<u64> {
        let memory = self.properties.memory_bytes;
        let refusal =
            || error!(OutOfMemory, "cannot allocate {bytes} bytes on a GPU that has {memory}");
        if bytes > memory {
            return Err(refusal());
        }
        match self.allocate_from_pool(stream, bytes) {
            Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {
                // Frees that are still queued on other streams may make room.
                cu!(self, cuCtxSynchronize())?;
                cu!(self, cuMemPoolTrimTo(self.context.pool(), 0))?;
                let retried = self.allocate_from_pool(stream, bytes);
                retried.map_err(|cause| {
                    if cause.kind() == ErrorKind::OutOfMemory { refusal() } else { cause }
                })
            }
            outcome => outcome,
        }
    }

    unsafe fn free(&self, stream: StreamHandle, address: u64) -> Result<()> {
        cu!(self, cuMemFreeAsync(address, stream.raw()))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<u64> {
        let mut start = null_mut();
        match cu!(self, cuMemHostAlloc(&mut start, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)) {
            Ok(()) => Ok(start.expose_provenance() as u64),
            Err(cause) if cause.kind() == ErrorKind::DeviceLost => Err(cause),
            Err(cause) => {
                Err(error!(OutOfMemory, "cannot pin {bytes} bytes of host memory: {cause}"))
            }
        }
    }

    unsafe fn free_pinned(&self, address: u64) -> Result<()> {
        cu!(self, cuMemFreeHost(address as *mut c_void))
    }

    unsafe fn zero(&self, stream: StreamHandle, address: u64, bytes: usize) -> Result<()> {
        cu!(self, cuMemsetD8Async(address, 0, bytes, stream.raw()))
    }

    unsafe fn copy(&self, stream: StreamHandle, from: u64, to: u64, bytes: usize) -> Result<()> {
        cu!(self, cuMemcpyAsync(to, from, bytes, stream.raw()))
    }

    fn load(&self, program: &Program) -> Result<FunctionHandle> {
        let cubin = self.cubin(program)?;
        let mut module = null_mut();
        cu!(self, cuModuleLoadData(&mut module, cubin.as_ptr().cast()))?;
        let function = self
            .find_function(module, program)
            .inspect_err(|_| drop(cu!(self, cuModuleUnload(module))))?;
        Ok(FunctionHandle { module: module as usize, function: function as usize })
    }

    fn unload(&self, function: FunctionHandle) -> Result<()> {
        cu!(self, cuCtxSynchronize())?;
        cu!(self, cuModuleUnload(function.module as _))
    }

    unsafe fn launch(&self, stream: StreamHandle, launch: Launch) -> Result<()> {
        let Launch { function, blocks, threads, shared_bytes, arguments } = launch;
        let mut parameters = [arguments.as_ptr().cast_mut().cast::<c_void>()];
        let (function, parameters) =
            (function.function as sys::CUfunction, parameters.as_mut_ptr());
        cu!(
            self,
            cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream.raw(),
                parameters,
                null_mut()
            )
        )
    }
}
