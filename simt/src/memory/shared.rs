//! Shared memory: scratch that a thread leases for its blocks.
//!
//! One pool serves every thread, so idle scratch is bounded however many threads a program has.

use bytemuck::Pod;
use parking_lot::Mutex;

use super::buffer::has_guard_pages;
use crate::tuning::{MAX_IDLE_BUFFERS, MAX_IDLE_BYTES};
use crate::{Buffer, CACHE_LINE, Error};

/// The buffers that nobody leases, with the most recently used last.
static IDLE: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());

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
    let mut idle = IDLE.lock();
    if let Some(found) = idle.iter().rposition(|buffer| buffer.size() == size) {
        return Ok(idle.remove(found));
    }
    drop(idle);
    Buffer::zeroed(size)
}

fn give_back(buffer: Buffer) {
    if buffer.size() > MAX_IDLE_BYTES {
        return;
    }
    let mut idle = IDLE.lock();
    idle.push(buffer);
    while idle.len() > MAX_IDLE_BUFFERS
        || idle.iter().map(Buffer::size).sum::<usize>() > MAX_IDLE_BYTES
    {
        idle.remove(0);
    }
}
