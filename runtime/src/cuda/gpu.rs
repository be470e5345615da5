//! What all streams of one GPU share.

use std::fmt;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::driver::{Driver, Properties};
use super::kernel::KernelCache;
use super::nvidia;
use super::staging::StagingPools;
use crate::backend::error;
use crate::{ErrorKind, Result};

/// Which driver a GPU has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Make {
    Nvidia,
    Emulated,
}

/// Opened once and kept to the end of the process, like the primary context under it.
pub(crate) struct Gpu {
    make: Make,
    ordinal: usize,
    driver: Box<dyn Driver>,
    /// The message of the fault that ended the context.
    lost: OnceLock<String>,
    pub(super) kernels: KernelCache,
    pub(super) staging: StagingPools,
}

impl Gpu {
    pub(super) fn open(make: Make, ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock();
        if let Some(gpu) = open.iter().find(|gpu| (gpu.make, gpu.ordinal) == (make, ordinal)) {
            return Ok(gpu);
        }
        let driver = match make {
            Make::Nvidia => nvidia::open(ordinal),
            #[cfg(feature = "emulator")]
            Make::Emulated => super::emulator::open(ordinal),
            #[cfg(not(feature = "emulator"))]
            Make::Emulated => Err(error!(
                Unavailable,
                "warpmath was built without the emulator; turn on its `emulator` feature"
            )),
        }?;
        let gpu = Box::leak(Box::new(Self {
            make,
            ordinal,
            driver,
            lost: OnceLock::new(),
            kernels: KernelCache::new(),
            staging: StagingPools::new(),
        }));
        open.push(gpu);
        Ok(gpu)
    }

    /// Whether this GPU's driver can wait for the events of `other`.
    pub(crate) fn shares_events_with(&self, other: &Self) -> bool {
        self.make == other.make && other.lost.get().is_none()
    }

    pub(super) fn ordinal(&self) -> usize {
        self.ordinal
    }

    pub(super) fn properties(&self) -> &Properties {
        self.driver.properties()
    }

    /// Calls the driver, unless the GPU is lost: the first fault is the answer from then on.
    #[inline]
    pub(super) fn call<T>(&self, call: impl FnOnce(&dyn Driver) -> Result<T>) -> Result<T> {
        if let Some(fault) = self.lost.get() {
            return Err(error!(DeviceLost, "{self} is unusable until the process ends: {fault}"));
        }
        call(&*self.driver).inspect_err(|cause| {
            if cause.kind() == ErrorKind::DeviceLost {
                self.lost.get_or_init(|| cause.to_string());
            }
        })
    }
}

impl PartialEq for Gpu {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let make = if self.make == Make::Nvidia { "cuda" } else { "emulator" };
        write!(f, "{make}:{}", self.ordinal)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self} ({})", self.properties().name)
    }
}
