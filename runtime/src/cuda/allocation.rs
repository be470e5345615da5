//! GPU and pinned memory that knows which streams are using it.
//!
//! Rust's borrows order the calls that use an array, but a call returns before its work has run.
//! So an allocation lists the work that may be pending, and new work waits for the entries that it
//! conflicts with. GPU memory that stays on one stream needs no event at all.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::gpu::Gpu;
use super::stream::{GpuEvent, Stream};
use super::tuning::MAX_UNCHECKED_USES;
use crate::Result;

/// Where an allocation of no bytes points. It is aligned like any other.
const DANGLING: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Pooled,
    Pinned,
    /// GPU memory that other code frees.
    Foreign,
}

pub(crate) struct Allocation {
    address: u64,
    kind: Kind,
    /// The stream that made it.
    creator: Stream,
    /// The work that may still use it, oldest first. A stream has at most one read and one write.
    pending: Mutex<Vec<Use>>,
}

/// The latest read or write by one stream.
struct Use {
    stream: Stream,
    access: Access,
    /// A point at or after the end of the work. Recorded when somebody first has to wait.
    end: Option<Arc<GpuEvent>>,
    /// The streams that have been made to wait for `end`.
    followers: Vec<u64>,
}

impl Use {
    fn conflicts_with(&self, access: Access) -> bool {
        self.access == Access::Write || access == Access::Write
    }

    fn precedes(&self, stream: &Stream) -> bool {
        self.stream.id() == stream.id() || self.followers.contains(&stream.id())
    }

    fn end(&mut self) -> Result<&Arc<GpuEvent>> {
        let end = self.end.take().map_or_else(|| self.stream.record().map(Arc::new), Ok)?;
        Ok(self.end.insert(end))
    }

    fn has_ended(&mut self) -> bool {
        self.end().and_then(|end| end.is_reached()).unwrap_or(false)
    }
}

impl Allocation {
    /// GPU memory with arbitrary contents.
    pub(crate) fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        let mut allocation = Self::empty(stream, Kind::Pooled);
        if bytes > 0 {
            allocation.address = stream.call(|driver, stream| driver.allocate(stream, bytes))?;
            // Until the stream gets here, the memory may still belong to something else.
            allocation.after_use(stream, Access::Write);
        }
        Ok(allocation)
    }

    pub(crate) fn zeroed(stream: &Stream, bytes: usize) -> Result<Self> {
        let allocation = Self::new(stream, bytes)?;
        if bytes > 0 {
            stream.call(|driver, stream| {
                // SAFETY: the memory is new, and this write is listed with its allocation: nobody
                // can have recorded the end of that yet.
                unsafe { driver.zero(stream, allocation.address, bytes) }
            })?;
        }
        Ok(allocation)
    }

    /// Zeroed, page-locked host memory.
    pub(crate) fn pinned(stream: &Stream, bytes: usize) -> Result<Self> {
        let mut allocation = Self::empty(stream, Kind::Pinned);
        if bytes > 0 {
            allocation.address = stream.gpu().call(|driver| driver.allocate_pinned(bytes))?;
            // SAFETY: it is new host memory of this size.
            unsafe { allocation.start().write_bytes(0, bytes) };
        }
        Ok(allocation)
    }

    /// Memory that work on `stream` may still be writing.
    pub(super) fn foreign(stream: &Stream, address: u64) -> Self {
        let mut allocation = Self::empty(stream, Kind::Foreign);
        allocation.address = address;
        allocation.after_use(stream, Access::Write);
        allocation
    }

    fn empty(stream: &Stream, kind: Kind) -> Self {
        Self { address: DANGLING, kind, creator: stream.clone(), pending: Mutex::default() }
    }

    #[inline]
    pub(crate) fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }

    #[inline]
    pub(crate) fn is_pinned(&self) -> bool {
        self.kind == Kind::Pinned
    }

    #[inline]
    pub(crate) fn gpu(&self) -> &'static Gpu {
        self.creator.gpu()
    }

    /// The stream on which a read waits least: the one that wrote last.
    pub(crate) fn writer(&self) -> Stream {
        let pending = self.pending.lock();
        let write = pending.iter().rfind(|earlier| earlier.access == Access::Write);
        write.map_or(&self.creator, |write| &write.stream).clone()
    }

    /// Makes `stream` wait for the work that conflicts with `access`.
    pub(super) fn before_use(&self, stream: &Stream, access: Access) -> Result<()> {
        for earlier in self.pending.lock().iter_mut() {
            if earlier.conflicts_with(access) && !earlier.precedes(stream) {
                stream.wait_for(earlier.end()?)?;
                earlier.followers.push(stream.id());
            }
        }
        Ok(())
    }

    /// Lists work that has just been queued on `stream`.
    ///
    /// Listing it any sooner would let a thread that writes another part of the same array record
    /// its end before it is queued.
    pub(super) fn after_use(&self, stream: &Stream, access: Access) {
        // No work can touch an allocation of no bytes.
        if self.address == DANGLING {
            return;
        }
        let mut pending = self.pending.lock();
        // An entry of this stream and access also covers the new work, unless its end is already
        // recorded. A write can reuse only a lone entry, since it must drop the others.
        let is_open = |earlier: &Use| {
            earlier.access == access && earlier.stream.id() == stream.id() && earlier.end.is_none()
        };
        if pending.iter().any(is_open) && (access == Access::Read || pending.len() == 1) {
            return;
        }
        let is_new_stream = pending.iter().all(|earlier| earlier.stream.id() != stream.id());
        // Whoever waits for a write has waited for all that the write followed.
        pending.retain(|earlier| match access {
            Access::Write => !earlier.precedes(stream),
            Access::Read => earlier.access == Access::Write || earlier.stream.id() != stream.id(),
        });
        // Dropping what has ended keeps the list short when streams come and go.
        let has_many_followers = |earlier: &Use| earlier.followers.len() > MAX_UNCHECKED_USES;
        if is_new_stream
            && (pending.len() > MAX_UNCHECKED_USES || pending.iter().any(has_many_followers))
        {
            pending.retain_mut(|earlier| !earlier.has_ended());
        }
        // The host waits for pinned memory, and must not wait for later work too. If this fails,
        // the end is recorded when it is needed.
        let end = self.is_pinned().then(|| stream.record().map(Arc::new).ok()).flatten();
        pending.push(Use { stream: stream.clone(), access, end, followers: Vec::new() });
    }

    /// Waits for the work that conflicts with `access` by the host.
    pub(crate) fn wait_on_host(&self, access: Access) -> Result<()> {
        let ends: Vec<_> = (self.pending.lock().iter_mut())
            .filter(|earlier| earlier.conflicts_with(access))
            .map(|earlier| earlier.end().cloned())
            .collect::<Result<_>>()?;
        ends.iter().try_for_each(|end| end.wait())
    }

    fn free(&mut self) -> Result<()> {
        match self.kind {
            Kind::Pooled => {
                let last = self
                    .pending
                    .get_mut()
                    .last()
                    .map_or(&self.creator, |last| &last.stream)
                    .clone();
                self.before_use(&last, Access::Write)?;
                // SAFETY: the stream now follows every use.
                last.call(|driver, stream| unsafe { driver.free(stream, self.address) })
            }
            Kind::Pinned => {
                self.wait_on_host(Access::Write)?;
                // SAFETY: every use has ended.
                self.gpu().call(|driver| unsafe { driver.free_pinned(self.address) })
            }
            Kind::Foreign => self.wait_on_host(Access::Write),
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.address != DANGLING {
            // Memory that cannot be freed safely is leaked.
            let _ = self.free();
        }
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.is_pinned() { "pinned memory" } else { "memory" };
        write!(f, "the {kind} of {}", self.gpu())
    }
}
