//! What all streams of one GPU share.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use super::driver::{Driver, Properties};
use super::kernel::KernelCache;
use super::nvidia;
use super::staging::StagingPools;
use crate::{ErrorKind, Result, error};

/// Which driver a GPU has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DriverKind {
    Nvidia,
    Emulated,
}

/// A GPU is opened once and kept to the end of the process, like its primary context.
pub(crate) struct Gpu {
    kind: DriverKind,
    ordinal: usize,
    driver: Box<dyn Driver>,
    /// The message of the fault that ended the context.
    lost: OnceLock<String>,
    /// How often any thread has queued work on an array.
    pub(super) submissions: AtomicU64,
    pub(super) kernels: KernelCache,
    pub(super) staging: StagingPools,
}

impl Gpu {
    pub(super) fn open(kind: DriverKind, ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock();
        if let Some(gpu) = open.iter().find(|gpu| (gpu.kind, gpu.ordinal) == (kind, ordinal)) {
            return Ok(gpu);
        }
        let driver = match kind {
            DriverKind::Nvidia => nvidia::open(ordinal),
            #[cfg(feature = "emulator")]
            DriverKind::Emulated => super::emulator::open(ordinal),
            #[cfg(not(feature = "emulator"))]
            DriverKind::Emulated => Err(error!(
                Unavailable,
                "warpmath was built without the emulator; turn on its `emulator` feature"
            )),
        }?;
        let gpu = Box::leak(Box::new(Self {
            kind,
            ordinal,
            driver,
            lost: OnceLock::new(),
            submissions: AtomicU64::new(0),
            kernels: KernelCache::new(),
            staging: StagingPools::new(),
        }));
        open.push(gpu);
        Ok(gpu)
    }

    /// True if this GPU's driver can wait for the events of `other`.
    pub(crate) fn shares_events_with(&self, other: &Self) -> bool {
        self.kind == other.kind && other.lost.get().is_none()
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
        let kind = if self.kind == DriverKind::Nvidia { "cuda" } else { "emulator" };
        write!(f, "{kind}:{}", self.ordinal)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self} ({})", self.properties().name)
    }
}
