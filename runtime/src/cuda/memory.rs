//! GPU and pinned memory that knows which streams are using it.
//!
//! Rust's borrows order the calls that use an array, but a call returns before its work has run.
//! So an allocation lists the work that may be pending, and new work waits for the entries that it
//! conflicts with. GPU memory that stays on one stream needs no event at all.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::capture::Capture;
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
pub(super) enum Kind {
    /// So many bytes from the driver.
    Pooled(usize),
    Pinned,
    /// GPU memory that other code frees.
    Foreign,
    /// Memory whose lender keeps it until the work on it has ended, such as a staging slot.
    Lent,
}

impl Access {
    fn conflicts_with(self, other: Self) -> bool {
        self == Self::Write || other == Self::Write
    }
}

pub(super) struct Memory {
    address: u64,
    pub kind: Kind,
    /// The stream that made it.
    pub creator: Stream,
    users: Mutex<Users>,
}

#[derive(Default)]
struct Users {
    /// The work that may still use it, oldest first. A stream has at most one read and one write.
    pending: Vec<Use>,
    /// The captures that have deferred work on it.
    holds: Vec<(Arc<Capture>, Access)>,
    /// The numbers of writes and of all uses that have begun.
    writes: u64,
    uses: u64,
    /// True if only captures and graphs keep it.
    is_abandoned: bool,
}

impl Users {
    fn count(&mut self, access: Access) {
        self.uses += 1;
        self.writes += u64::from(access == Access::Write);
    }

    /// A number that changes with each use that conflicts with `access`.
    fn stamp(&self, access: Access) -> u64 {
        if access == Access::Write { self.uses } else { self.writes }
    }

    fn hold_of(&self, capture: &Capture) -> Option<usize> {
        self.holds.iter().position(|(own, _)| std::ptr::eq(&**own, capture))
    }

    /// Makes `stream` wait for the work that conflicts with `access`.
    fn order(&mut self, stream: &Stream, access: Access) -> Result<()> {
        for earlier in &mut self.pending {
            if earlier.access.conflicts_with(access) && !earlier.precedes(stream) {
                stream.follow(earlier.end()?)?;
                earlier.followers.push(stream.id());
            }
        }
        Ok(())
    }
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

impl Memory {
    /// GPU memory with arbitrary contents.
    pub fn pooled(stream: &Stream, bytes: usize) -> Result<Arc<Self>> {
        let mut memory = Self::empty(stream, Kind::Pooled(bytes));
        if bytes > 0 {
            memory.address = stream.call(|driver, stream| driver.allocate(stream, bytes))?;
            // Until the stream gets here, the memory may still belong to something else.
            memory.after_use(stream, Access::Write);
        }
        Ok(Arc::new(memory))
    }

    /// Zeroed, page-locked host memory.
    pub fn pinned(stream: &Stream, bytes: usize) -> Result<Arc<Self>> {
        let mut memory = Self::empty(stream, Kind::Pinned);
        if bytes > 0 {
            memory.address = stream.gpu().call(|driver| driver.allocate_pinned(bytes))?;
            // SAFETY: it is new host memory of this size.
            unsafe { memory.start().write_bytes(0, bytes) };
        }
        Ok(Arc::new(memory))
    }

    /// Memory that work on `stream` may still be writing.
    pub fn borrowed(stream: &Stream, kind: Kind, address: u64) -> Arc<Self> {
        let mut memory = Self::empty(stream, kind);
        memory.address = address;
        memory.after_use(stream, Access::Write);
        Arc::new(memory)
    }

    fn empty(stream: &Stream, kind: Kind) -> Self {
        Self { address: DANGLING, kind, creator: stream.clone(), users: Mutex::default() }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }

    /// True if it has no bytes, so that no work can touch it.
    pub fn is_empty(&self) -> bool {
        self.address == DANGLING
    }

    /// The stream that wrote last.
    pub fn writer(&self) -> Stream {
        let users = self.users.lock();
        let write = users.pending.iter().rfind(|earlier| earlier.access == Access::Write);
        write.map_or(&self.creator, |write| &write.stream).clone()
    }

    /// True if an `Allocation` has it.
    pub fn is_owned(&self) -> bool {
        !self.users.lock().is_abandoned
    }

    pub fn set_owned(&self, is_owned: bool) {
        let mut users = self.users.lock();
        users.is_abandoned = !is_owned;
        users.count(Access::Write);
    }

    /// Begins a use, after flushing each capture but `own` whose deferred work conflicts with it.
    pub fn claim(&self, access: Access, own: Option<&Arc<Capture>>) {
        drop(self.claimed(access, own));
    }

    fn claimed(&self, access: Access, own: Option<&Arc<Capture>>) -> MutexGuard<'_, Users> {
        loop {
            let mut users = self.users.lock();
            let rival = users.holds.iter().find(|(capture, held)| {
                held.conflicts_with(access) && own.is_none_or(|own| !Arc::ptr_eq(own, capture))
            });
            let Some((rival, _)) = rival.cloned() else {
                users.count(access);
                return users;
            };
            drop(users);
            rival.flush();
        }
    }

    /// Notes deferred work of `capture`, and returns true if it is the first.
    pub fn hold(&self, capture: &Arc<Capture>, access: Access) -> bool {
        let mut users = self.users.lock();
        let known = users.hold_of(capture);
        match known {
            None => users.holds.push((capture.clone(), access)),
            Some(index) if access == Access::Write => users.holds[index].1 = access,
            Some(_) => {}
        }
        known.is_none()
    }

    /// Begins a use and holds the memory for it, if its stamp is still the one that
    /// [`release`](Self::release) gave.
    pub fn hold_unchanged(&self, capture: &Arc<Capture>, (access, stamp): (Access, u64)) -> bool {
        let mut users = self.users.lock();
        let is_unchanged = users.stamp(access) == stamp;
        if is_unchanged {
            users.count(access);
            users.holds.push((capture.clone(), access));
        }
        is_unchanged
    }

    /// Makes the stream of `capture` wait for the work that conflicts with what it has deferred.
    pub fn before_held_use(&self, capture: &Capture) -> Result<()> {
        let mut users = self.users.lock();
        let (_, access) = users.holds[users.hold_of(capture).expect("the capture holds it")];
        users.order(&capture.stream, access)
    }

    /// Lists the deferred work of `capture`, which has just been queued, and ends its hold. Returns
    /// its access, and a stamp that changes with each later use that conflicts with it.
    pub fn release(&self, capture: &Capture) -> (Access, u64) {
        let mut users = self.users.lock();
        let index = users.hold_of(capture).expect("the capture holds it");
        let (_, access) = users.holds.swap_remove(index);
        self.list(&mut users.pending, &capture.stream, access);
        (access, users.stamp(access))
    }

    /// Makes `stream` wait for the work that conflicts with `access`.
    pub fn before_use(&self, stream: &Stream, access: Access) -> Result<()> {
        self.claimed(access, None).order(stream, access)
    }

    /// Lists work that has just been queued on `stream`.
    ///
    /// Listing it any sooner would let a thread that writes another part of the same array record
    /// its end before it is queued.
    pub fn after_use(&self, stream: &Stream, access: Access) {
        self.list(&mut self.users.lock().pending, stream, access);
    }

    fn list(&self, pending: &mut Vec<Use>, stream: &Stream, access: Access) {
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
        let end = (self.kind == Kind::Pinned).then(|| stream.record().map(Arc::new).ok()).flatten();
        pending.push(Use { stream: stream.clone(), access, end, followers: Vec::new() });
    }

    /// Waits for the work that conflicts with `access` by the host.
    pub fn wait_on_host(&self, access: Access) -> Result<()> {
        let ends: Vec<_> = (self.claimed(access, None).pending.iter_mut())
            .filter(|earlier| earlier.access.conflicts_with(access))
            .map(|earlier| earlier.end().cloned())
            .collect::<Result<_>>()?;
        ends.iter().try_for_each(|end| end.wait_on_host())
    }

    fn free(&mut self) -> Result<()> {
        match self.kind {
            Kind::Pooled(bytes) => {
                let users = self.users.get_mut();
                let last = users.pending.last().map_or(&self.creator, |last| &last.stream).clone();
                users.order(&last, Access::Write)?;
                // SAFETY: the stream now follows every use.
                last.call(|driver, stream| unsafe { driver.free(stream, self.address, bytes) })
            }
            Kind::Pinned => {
                self.wait_on_host(Access::Write)?;
                // SAFETY: every use has ended.
                self.creator.gpu().call(|driver| unsafe { driver.free_pinned(self.address) })
            }
            Kind::Foreign | Kind::Lent => Ok(()),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !self.is_empty() {
            // Memory that cannot be freed safely is leaked.
            let _ = self.free();
        }
    }
}
