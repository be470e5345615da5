//! The functions and constants of the CUDA driver API, resolved from our own handle of the driver.
//!
//! Statuses and enumerations are plain integers, since a newer driver can return any value.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fmt;
use std::ptr::null;

use libloading::Library;

use crate::cuda::TensorMap;
use crate::{Error, ErrorKind};

/// The driver's library. It is never `libcuda.so`, which can be the toolkit's stub for linking.
pub(super) const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// A `CUdevice`.
pub(super) type Device = c_int;
/// An opaque pointer: a context, stream, event, pool, module, function, graph or node.
pub(super) type Handle = usize;
/// A `CUresult`.
pub(super) type Status = c_uint;

/// `CUmemPoolProps`.
#[repr(C)]
pub(super) struct PoolProperties {
    pub allocation_type: c_uint,
    pub handle_types: c_uint,
    pub location_type: c_uint,
    pub location: Device,
    /// Fields whose meaning depends on the version, and for which zero is the default.
    pub defaults: [u64; 9],
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: Handle,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
    /// A kernel and a context, which are read only if there is no function.
    pub unused: [Handle; 2],
}

/// `CUlaunchConfig`.
#[repr(C)]
pub(super) struct KernelLaunch {
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: c_uint,
}

/// `CUlaunchAttribute`.
#[repr(C)]
pub(super) struct LaunchAttribute {
    id: c_uint,
    /// A union, whose flags are its first four bytes.
    value: [u64; 8],
}

impl LaunchAttribute {
    pub(super) fn flag(id: c_uint) -> Self {
        Self { id, value: [1, 0, 0, 0, 0, 0, 0, 0] }
    }
}

/// Declares constants, each with its path in cudarc's bindings, which a test compares it with.
macro_rules! constants {
    ($($name:ident = $value:literal as $($binding:ident)::+;)*) => {
        $(pub(super) const $name: c_uint = $value;)*

        #[cfg(test)]
        #[test]
        fn constants_match_the_bindings_of_cudarc() {
            $(assert_eq!($name, cudarc::driver::sys::$($binding)::+ as c_uint, stringify!($name));)*
        }
    };
}

constants! {
    OUT_OF_MEMORY = 2 as CUresult::CUDA_ERROR_OUT_OF_MEMORY;
    STUB_LIBRARY = 34 as CUresult::CUDA_ERROR_STUB_LIBRARY;
    NO_DEVICE = 100 as CUresult::CUDA_ERROR_NO_DEVICE;
    NOT_FOUND = 500 as CUresult::CUDA_ERROR_NOT_FOUND;
    NOT_READY = 600 as CUresult::CUDA_ERROR_NOT_READY;
    NOT_SUPPORTED = 801 as CUresult::CUDA_ERROR_NOT_SUPPORTED;

    MULTIPROCESSOR_COUNT = 16 as CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
    L2_BYTES = 38 as CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
    CAPABILITY_MAJOR = 75 as CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    CAPABILITY_MINOR = 76 as CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
    MAX_SHARED_BYTES = 97
        as CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
    POOLS_SUPPORTED = 115 as CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
    DYNAMIC_SHARED_LIMIT = 8
        as CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    NON_PORTABLE_CLUSTERS = 14
        as CUfunction_attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
    PROGRAMMATIC_SERIALIZATION = 6
        as CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;

    STREAM_NON_BLOCKING = 1 as CUstream_flags::CU_STREAM_NON_BLOCKING;
    EVENT_BLOCKING_SYNC = 1 as CUevent_flags::CU_EVENT_BLOCKING_SYNC;
    EVENT_DISABLE_TIMING = 2 as CUevent_flags::CU_EVENT_DISABLE_TIMING;
    HOST_ALLOC_DEVICE_MAP = 2 as CU_MEMHOSTALLOC_DEVICEMAP;
    ALLOCATION_PINNED = 1 as CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    LOCATION_DEVICE = 1 as CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    POOL_RELEASE_THRESHOLD = 4 as CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;

    TENSOR_OF_U16 = 1 as CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT16;
    TENSOR_OF_U64 = 4 as CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT64;
    NO_INTERLEAVE = 0 as CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE;
    SWIZZLE_OF_128_BYTES = 3 as CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B;
    PROMOTION_OF_128_BYTES = 2 as CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    FILL_WITH_ZEROS = 0 as CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
}

/// Declares [`Api`] with a method for each exported symbol.
macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        /// The driver's functions. One that the library lacks fails with [`NOT_FOUND`], so a driver
        /// that is too old can still tell its version.
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $($name: Option<unsafe extern "system" fn($($type),*) -> Status>,)*
            _library: Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Api {
            pub(super) fn load() -> Result<Self, libloading::Error> {
                // SAFETY: opening the driver has no precondition. The signatures are those of
                // `cuda.h`, and the library stays open as long as the pointers are kept.
                unsafe {
                    let library = Library::new(LIBRARY)?;
                    Ok(Self {
                        $($name: library.get(stringify!($name)).ok().map(|symbol| *symbol),)*
                        _library: library,
                    })
                }
            }

            $(
                /// # Safety
                /// The arguments must be valid for the function of this name in `cuda.h`.
                #[inline]
                pub(super) unsafe fn $name(&'static self, $($argument: $type),*) -> Outcome {
                    // SAFETY: the symbol has this signature, and the caller vouches for the values.
                    match self.$name.map_or(NOT_FOUND, |call| unsafe { call($($argument),*) }) {
                        0 => Ok(()),
                        status => Err(Failure { api: self, function: stringify!($name), status }),
                    }
                }
            )*
        }

        #[cfg(test)]
        #[test]
        fn symbols_and_argument_sizes_match_the_bindings_of_cudarc() {
            fn size<T>(_: Option<T>) -> usize {
                size_of::<T>()
            }
            $({
                // The call is never made. It only gives each argument the type that cudarc has.
                $(let $argument = None;)*
                // SAFETY: the closure is not called.
                let _ = || unsafe { cudarc::driver::sys::$name($($argument.unwrap()),*) };
                $(assert_eq!(size($argument), size_of::<$type>(), stringify!($name, $argument));)*
            })*
            assert_eq!(size_of::<PoolProperties>(), size_of::<cudarc::driver::sys::CUmemPoolProps>());
            assert_eq!(size_of::<KernelLaunch>(), size_of::<cudarc::driver::sys::CUlaunchConfig>());
            assert_eq!(size_of::<LaunchAttribute>(), size_of::<cudarc::driver::sys::CUlaunchAttribute>());
            assert_eq!(size_of::<KernelNode>(), size_of::<cudarc::driver::sys::CUDA_KERNEL_NODE_PARAMS>());
        }
    };
}

// These are the symbols that `cuda.h` of CUDA 12.0 calls, which later drivers keep. Where a name has
// `_v2`, the one without it is exported too, with the 32-bit sizes or the semantics of CUDA 3.
functions! {
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuGetErrorString(status: Status, text: *mut *const c_char);

    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut Device, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: Device);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: Device);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: Device);

    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: Device);
    fn cuCtxGetCurrent(context: *mut Handle);
    fn cuCtxSetCurrent(context: Handle);
    fn cuCtxSynchronize();

    fn cuStreamCreate(stream: *mut Handle, flags: c_uint);
    fn cuStreamDestroy_v2(stream: Handle);
    fn cuStreamSynchronize(stream: Handle);
    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint);

    fn cuEventCreate(event: *mut Handle, flags: c_uint);
    fn cuEventDestroy_v2(event: Handle);
    fn cuEventRecord(event: Handle, stream: Handle);
    fn cuEventQuery(event: Handle);
    fn cuEventSynchronize(event: Handle);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);

    fn cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties);
    fn cuMemPoolSetAttribute(pool: Handle, attribute: c_uint, value: *mut c_void);
    fn cuMemPoolTrimTo(pool: Handle, kept_bytes: usize);
    fn cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize, pool: Handle, stream: Handle);
    fn cuMemFreeAsync(address: u64, stream: Handle);
    fn cuMemAlloc_v2(address: *mut u64, bytes: usize);
    fn cuMemFree_v2(address: u64);
    fn cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemFreeHost(start: *mut c_void);
    fn cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle);
    fn cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle);

    fn cuModuleLoadData(module: *mut Handle, image: *const c_void);
    fn cuModuleUnload(module: Handle);
    fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    fn cuFuncSetAttribute(function: Handle, attribute: c_uint, value: c_int);
    fn cuLaunchKernelEx(
        config: *const KernelLaunch,
        function: Handle,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void
    );

    fn cuTensorMapEncodeTiled(
        map: *mut TensorMap,
        element: c_uint,
        rank: u32,
        start: u64,
        lens: *const usize,
        strides: *const usize,
        box_lens: *const u32,
        steps: *const u32,
        interleave: c_uint,
        swizzle: c_uint,
        promotion: c_uint,
        fill: c_uint
    );

    fn cuGraphCreate(graph: *mut Handle, flags: c_uint);
    fn cuGraphDestroy(graph: Handle);
    fn cuGraphAddKernelNode_v2(
        node: *mut Handle,
        graph: Handle,
        dependencies: *const Handle,
        count: usize,
        launch: *const KernelNode
    );
    fn cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64);
    fn cuGraphExecDestroy(executable: Handle);
    fn cuGraphExecKernelNodeSetParams_v2(executable: Handle, node: Handle, launch: *const KernelNode);
    fn cuGraphLaunch(executable: Handle, stream: Handle);
}

/// What a function of the driver returns.
pub(super) type Outcome = Result<(), Failure>;

/// A status other than success.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    api: &'static Api,
    function: &'static str,
    pub status: Status,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = null();
        // SAFETY: the driver leaves `text` null, or points it to a static string.
        let text = unsafe {
            let is_known = self.api.cuGetErrorString(self.status, &mut text).is_ok();
            if is_known && !text.is_null() { CStr::from_ptr(text) } else { c"unknown error" }
        };
        write!(f, "{} failed with code {}: {}", self.function, self.status, text.to_string_lossy())
    }
}

impl From<Failure> for Error {
    #[cold]
    fn from(failure: Failure) -> Self {
        let kind = match failure.status {
            OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            // The codes after which the driver's manual says that the process must be restarted,
            // and those for hardware faults and a destroyed context.
            214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911 => {
                ErrorKind::DeviceLost
            }
            _ => ErrorKind::Backend,
        };
        Self::new(kind, failure.to_string())
    }
}
