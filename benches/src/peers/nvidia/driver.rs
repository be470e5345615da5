//! NVIDIA's driver, called directly.

use anyhow::Result;
use warpmath::{Cuda, Device};

use crate::peers::foreign::{Library, call, check, function};

const EMPTY_KERNEL: &std::ffi::CStr =
    c".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }";

type LaunchKernel =
    unsafe extern "C" fn(usize, u32, u32, u32, u32, u32, u32, u32, usize, usize, usize) -> i32;

pub(crate) struct Driver {
    cuda: Cuda,
    empty: usize,
    launch: LaunchKernel,
    copy: unsafe extern "C" fn(usize, usize, usize, usize) -> i32,
}

impl Driver {
    /// Works on the stream of `cuda`, from the calling thread.
    pub fn open(cuda: &Cuda) -> Result<Self> {
        // Makes the context current.
        cuda.synchronize()?;
        let (driver, mut module, mut empty) = (Library::open(&["libcuda.so.1"])?, 0usize, 0usize);
        // SAFETY: the signatures are those of cuda.h.
        unsafe {
            call!(driver, "cuModuleLoadData", &raw mut module, EMPTY_KERNEL.as_ptr());
            call!(driver, "cuModuleGetFunction", &raw mut empty, module, c"empty".as_ptr());
            let copy = function!(driver, "cuMemcpyAsync", fn(usize, usize, usize, usize) -> i32);
            Ok(Self { cuda: cuda.clone(), empty, launch: driver.function("cuLaunchKernel")?, copy })
        }
    }

    /// Looks up the values of `CUdevice_attribute` for the GPU of `cuda`.
    pub fn attributes(cuda: &Cuda) -> Result<impl Fn(i32) -> Result<f64> + use<>> {
        let (driver, mut device) = (Library::open(&["libcuda.so.1"])?, 0i32);
        // SAFETY: the signatures are those of cuda.h.
        unsafe {
            call!(driver, "cuInit", 0u32);
            call!(driver, "cuDeviceGet", &raw mut device, cuda.ordinal() as i32);
        }
        Ok(move |attribute: i32| {
            let mut value = 0i32;
            // SAFETY: the signature is that of cuda.h.
            unsafe { call!(driver, "cuDeviceGetAttribute", &raw mut value, attribute, device) };
            Ok(value.into())
        })
    }

    /// One thread of a kernel that has no argument and does nothing.
    pub fn launch_empty(&self) -> Result<()> {
        let stream = self.cuda.raw_stream() as usize;
        // SAFETY: the kernel touches no memory.
        check("cuLaunchKernel", unsafe {
            (self.launch)(self.empty, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)
        })
    }

    /// # Safety
    /// Both ranges must be the stream's to use until the copy has ended.
    pub unsafe fn copy(&self, from: usize, to: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller has reserved both ranges for this stream.
        check("cuMemcpyAsync", unsafe {
            (self.copy)(to, from, bytes, self.cuda.raw_stream() as usize)
        })
    }
}
