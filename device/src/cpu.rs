//! The host's processor as a device.

use warpmath_runtime::{Backend, HasBackend, Token, ensure};
use warpmath_simt::{Level, ThreadPool};

use crate::{AnyDevice, Device, DeviceInfo, Result};

/// The host's processor. It works on slices and ndarray arrays in place.
///
/// The widest instruction set that it has is chosen at run time. `WARPMATH_SIMD` forces one of
/// `portable`, `avx2`, `avx512` and `neon`; if that one is absent, calls return
/// [`Unavailable`](crate::ErrorKind::Unavailable).
#[derive(Clone, Debug)]
pub struct Cpu(ThreadPool);

impl Cpu {
    /// Runs on the caller's rayon pool, which is the global one by default.
    pub fn new() -> Self {
        Self(ThreadPool::ambient())
    }

    /// Runs each call on at most `count` threads: the caller, and helpers from a pool of its own.
    pub fn with_threads(count: usize) -> Result<Self> {
        const MAX_THREADS: usize = 4096;
        ensure!(
            (1..=MAX_THREADS).contains(&count),
            InvalidArgument,
            "Cpu::with_threads: `count` is {count}; expected 1 to {MAX_THREADS}"
        );
        Ok(Self(ThreadPool::with_threads(count)?))
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

#[doc(hidden)]
impl HasBackend for Cpu {
    #[inline]
    fn backend(&self, _: Token) -> Backend<'_> {
        Backend::Cpu(&self.0)
    }
}

impl Device for Cpu {
    fn info(&self) -> DeviceInfo {
        let level = Level::active().map_or("no usable instruction set", Level::name);
        let threads = self.0.size();
        let plural = if threads == 1 { "" } else { "s" };
        DeviceInfo {
            name: format!("CPU ({level}, {threads} thread{plural})"),
            memory_bytes: None,
            passed_over: Vec::new(),
        }
    }

    fn to_any(&self) -> AnyDevice {
        self.clone().into()
    }

    fn new_stream(&self) -> Result<Self> {
        Ok(self.clone())
    }
}
