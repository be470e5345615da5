//! Shared memory: scratch that a thread leases for its blocks.
//!
//! One pool serves every thread, so idle scratch is bounded however many threads a program has. It
//! is sharded, so that a thread gets back the scratch that is in its cache, and waits for no other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;
use parking_lot::Mutex;

use super::buffer::has_guard_pages;
use crate::tuning::{LARGE_BUFFER_BYTES, MAX_IDLE_BUFFERS, MAX_IDLE_BYTES, SCRATCH_SHARDS};
use crate::{Buffer, CACHE_LINE, Error};

/// Buffers that nobody leases, with the most recently used last.
#[repr(align(128))]
struct Shard(Mutex<Vec<Buffer>>);

static IDLE: [Shard; SCRATCH_SHARDS] = [const { Shard(Mutex::new(Vec::new())) }; _];
/// The size of the idle buffers, and of the small leased ones. Unlike that of the idle ones alone,
/// it seldom changes, so threads do not contend for it.
static POOLED_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_SHARD: usize = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        crate::threads::fork::watch();
        THREADS.fetch_add(1, Relaxed) % SCRATCH_SHARDS
    };
}

/// Replaces each shard whose lock is held by an empty one, and leaks its buffers.
///
/// # Safety
/// No thread that holds a shard's lock, or waits for it, may ever run again.
#[cfg(unix)]
pub(crate) unsafe fn abandon_locked_scratch() {
    for Shard(idle) in &IDLE {
        if idle.is_locked() {
            // SAFETY: all of a mutex is in cells, and nothing else uses this one.
            unsafe { std::ptr::from_ref(idle).cast_mut().write(Mutex::new(Vec::new())) };
        }
    }
}

/// Every shard, from the calling thread's own on.
fn shards() -> impl DoubleEndedIterator<Item = &'static Mutex<Vec<Buffer>>> + Clone {
    let own = OWN_SHARD.with(|own| *own);
    (own..own + SCRATCH_SHARDS).map(|number| &IDLE[number % SCRATCH_SHARDS].0)
}

/// Scratch memory that starts on a cache line. It holds whatever its last user left there.
#[derive(Debug)]
pub struct Shared(Buffer);

impl Shared {
    /// No scratch, and so nothing to give back.
    pub(crate) const NONE: Self = Self(Buffer::empty());

    /// At least `bytes` of scratch, from the pool if it has some of about that size.
    #[inline]
    pub fn lease(bytes: usize) -> Result<Self, Error> {
        if bytes == 0 { Ok(Self::NONE) } else { take(bytes).map(Self) }
    }

    /// Trades this lease for a larger one if it has less than `bytes`.
    #[inline]
    pub(crate) fn reserve(&mut self, bytes: usize) -> Result<(), Error> {
        if self.0.size() < bytes {
            *self = Self::lease(bytes)?;
        }
        Ok(())
    }

    /// The first byte. The pointer stays valid when the lease is moved.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.0.start()
    }

    /// The scratch as values of `T`.
    #[inline]
    pub fn values<T: Pod>(&mut self) -> &mut [T] {
        self.0.values_mut()
    }
}

impl Drop for Shared {
    #[inline]
    fn drop(&mut self) {
        if self.0.size() > 0 {
            give_back(std::mem::replace(&mut self.0, Buffer::empty()));
        }
    }
}

fn take(bytes: usize) -> Result<Buffer, Error> {
    let size = match has_guard_pages() {
        true => bytes.checked_next_multiple_of(CACHE_LINE),
        false => bytes.checked_next_power_of_two(),
    };
    let size = size.ok_or(Error::OutOfMemory(bytes))?;
    for mut idle in shards().map(Mutex::lock) {
        if let Some(found) = idle.iter().rposition(|buffer| buffer.size() == size) {
            if size >= LARGE_BUFFER_BYTES {
                POOLED_BYTES.fetch_sub(size, Relaxed);
            }
            return Ok(idle.remove(found));
        }
    }
    let buffer = Buffer::zeroed(size)?;
    if size < LARGE_BUFFER_BYTES {
        POOLED_BYTES.fetch_add(size, Relaxed);
    }
    Ok(buffer)
}

fn give_back(buffer: Buffer) {
    if buffer.size() > MAX_IDLE_BYTES {
        return;
    }
    if buffer.size() >= LARGE_BUFFER_BYTES {
        POOLED_BYTES.fetch_add(buffer.size(), Relaxed);
    }
    let mut own = IDLE[OWN_SHARD.with(|own| *own)].0.lock();
    own.push(buffer);
    if own.len() > MAX_IDLE_BUFFERS {
        free(own.remove(0));
    }
    drop(own);
    if POOLED_BYTES.load(Relaxed) > MAX_IDLE_BYTES {
        trim();
    }
}

/// Frees idle buffers until the rest are within the bound. This thread's newest go last.
#[cold]
fn trim() {
    let bytes_in =
        |shard: &Mutex<Vec<Buffer>>| shard.lock().iter().map(Buffer::size).sum::<usize>();
    let mut excess = shards().map(bytes_in).sum::<usize>().saturating_sub(MAX_IDLE_BYTES);
    for mut idle in shards().rev().map(Mutex::lock) {
        while excess > 0 && !idle.is_empty() {
            excess = excess.saturating_sub(idle[0].size());
            free(idle.remove(0));
        }
    }
}

fn free(buffer: Buffer) {
    POOLED_BYTES.fetch_sub(buffer.size(), Relaxed);
}
