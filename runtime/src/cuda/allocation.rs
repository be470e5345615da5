//! The owner of GPU or pinned memory. A graph may keep that memory alive for longer.

use std::fmt;
use std::sync::Arc;

use super::capture::{Capture, forbid_wait};
use super::gpu::Gpu;
use super::memory::{Access, Kind, Memory};
use super::stream::Stream;
use crate::Result;

pub(crate) struct Allocation(pub(super) Arc<Memory>);

impl Allocation {
    /// GPU memory with arbitrary contents.
    pub(crate) fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        match Capture::of(stream)? {
            Some(capture) => capture.allocate(bytes).map(Self),
            None => Memory::pooled(stream, bytes).map(Self),
        }
    }

    /// Zeroed, page-locked host memory.
    pub(crate) fn pinned(stream: &Stream, bytes: usize) -> Result<Self> {
        Memory::pinned(stream, bytes).map(Self)
    }

    /// Memory that work on `stream` may still be writing, and that other code frees.
    pub(super) fn borrowed(stream: &Stream, kind: Kind, address: u64) -> Self {
        Self(Memory::borrowed(stream, kind, address))
    }

    #[inline]
    pub(crate) fn start(&self) -> *mut u8 {
        self.0.start()
    }

    #[inline]
    pub(crate) fn is_pinned(&self) -> bool {
        self.0.kind == Kind::Pinned
    }

    #[inline]
    pub(crate) fn gpu(&self) -> &'static Gpu {
        self.0.creator.gpu()
    }

    /// The stream on which a read waits least: the one that wrote last.
    pub(crate) fn writer(&self) -> Stream {
        self.0.writer()
    }

    /// Waits for the work that conflicts with `access` by the host. Errors name `routine`.
    pub(crate) fn wait_on_host(&self, routine: &str, access: Access) -> Result<()> {
        forbid_wait(routine)?;
        self.0.wait_on_host(access)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.0.kind == Kind::Foreign {
            // Only a lost GPU fails here, and it runs no more work.
            let _ = self.0.wait_on_host(Access::Write);
        }
        self.0.set_owned(false);
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.is_pinned() { "pinned memory" } else { "memory" };
        write!(f, "the {kind} of {}", self.gpu())
    }
}
