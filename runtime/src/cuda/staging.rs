//! Transfers between ordinary host memory and a GPU.
//!
//! The bus needs pinned memory, and one thread cannot fill that as fast as the bus drains it. So
//! several threads each move chunks through pinned slots. The driver never sees the caller's
//! memory, which is therefore free when the call returns, even if it happens to be pinned.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{Ordering::Acquire, fence};
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use warpmath_simt::{Grid, ThreadPool};

use super::allocation::Allocation;
use super::gpu::Gpu;
use super::memory::Kind;
use super::stream::{GpuEvent, Stream};
use super::tuning::{
    MAX_POLLING, MAX_SLOTS, MAX_SMALL_SLOTS, MAX_STAGING_THREADS, SLOT_BYTES, SMALL_SLOT_BYTES,
};
use crate::raw::MemorySpace;
use crate::{ElementType, Layout, RawView, RawViewMut, Result};

/// The threads that fill and drain slots. They are not the caller's pool, whose threads may all be
/// busy. If they cannot start, the caller moves the chunks with whatever help its pool can give.
static THREADS: LazyLock<ThreadPool> = LazyLock::new(|| {
    let count =
        std::thread::available_parallelism().map_or(1, usize::from).min(MAX_STAGING_THREADS);
    ThreadPool::with_threads(count).unwrap_or(ThreadPool::ambient())
});

/// Fills a slot until its value arrives. A value made of these bytes only takes longer to notice.
const UNWRITTEN: u8 = 0xa7;

/// The slots of one GPU.
pub(super) struct StagingPools([SlotPool; 2]);

struct SlotPool {
    slot_bytes: usize,
    max_slots: usize,
    /// Slots that no thread holds, oldest first.
    idle: Mutex<VecDeque<Slot>>,
}

struct Slot {
    gpu: &'static Gpu,
    address: u64,
    size: usize,
    /// The stream that used it last.
    stream: u64,
    /// The end of the last transfer through it.
    busy_until: Option<GpuEvent>,
}

impl StagingPools {
    pub(super) fn new() -> Self {
        let sizes = [(SMALL_SLOT_BYTES, MAX_SMALL_SLOTS), (SLOT_BYTES, MAX_SLOTS)];
        Self(sizes.map(|(slot_bytes, max_slots)| SlotPool {
            slot_bytes,
            max_slots,
            idle: Mutex::default(),
        }))
    }
}

impl SlotPool {
    /// Lends `work` a slot that the GPU has finished with.
    fn with_slot(&self, stream: &Stream, work: impl FnOnce(&mut Slot) -> Result<()>) -> Result<()> {
        let (gpu, size) = (stream.gpu(), self.slot_bytes);
        let mut slot = match self.reusable(stream)? {
            Some(slot) => slot,
            None => {
                let address = gpu.call(|driver| driver.allocate_pinned(size))?;
                Slot { gpu, address, size, stream: stream.id(), busy_until: None }
            }
        };
        slot.wait()?;
        slot.stream = stream.id();
        work(&mut slot)?;
        let mut idle = self.idle.lock();
        idle.push_back(slot);
        let surplus = (idle.len() > 2 * self.max_slots).then(|| idle.pop_front());
        // Freeing waits, so it comes after the lock.
        drop((idle, surplus));
        Ok(())
    }

    fn reusable(&self, stream: &Stream) -> Result<Option<Slot>> {
        let mut idle = self.idle.lock();
        // A stream's slots come free in order, so only its oldest is worth asking about.
        let mut busy_streams = Vec::new();
        for index in 0..idle.len() {
            let slot = &idle[index];
            if slot.busy_until.is_none() || !busy_streams.contains(&slot.stream) {
                if slot.busy_until.as_ref().map_or(Ok(true), GpuEvent::is_reached)? {
                    return Ok(idle.remove(index));
                }
                busy_streams.push(slot.stream);
            }
        }
        let own = idle.iter().position(|slot| slot.stream == stream.id());
        Ok(own.filter(|_| idle.len() >= self.max_slots).and_then(|index| idle.remove(index)))
    }
}

impl Slot {
    fn wait(&mut self) -> Result<()> {
        self.busy_until.take().map_or(Ok(()), |end| end.wait_on_host())
    }

    /// The first `len` bytes, once the GPU has finished with them.
    fn bytes(&mut self, len: usize) -> Result<&mut [u8]> {
        self.wait()?;
        let start = std::ptr::with_exposed_provenance_mut(self.address as usize);
        // SAFETY: the slot owns this much host memory, and the GPU is not using it.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, len.min(self.size)) })
    }

    /// Watches for a while, and returns true once each part of the first `element` is written. A
    /// value shows here some microseconds before the driver learns that its kernel has ended.
    fn poll(&self, element: ElementType) -> bool {
        let (start, size) = (self.address as usize, element.real().size());
        let has_changed = |offset: usize| {
            let byte = std::ptr::with_exposed_provenance::<u8>(start + offset);
            // SAFETY: the slot owns this memory. Only a GPU writes it now, a whole part at a time.
            unsafe { byte.read_volatile() != UNWRITTEN }
        };
        let deadline = Instant::now() + MAX_POLLING;
        while !(0..element.parts()).all(|part| (part * size..(part + 1) * size).any(has_changed)) {
            if Instant::now() > deadline {
                return false;
            }
            std::hint::spin_loop();
        }
        fence(Acquire);
        true
    }

    /// Queues a copy that has this slot at one end.
    ///
    /// # Safety
    /// The other end must be reserved for `stream`.
    unsafe fn transfer(&mut self, stream: &Stream, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the slot is not used again before the event is reached.
        stream.call(|driver, stream| unsafe { driver.copy(stream, from, to, bytes) })?;
        self.busy_until = Some(stream.record().inspect_err(|_| drop(stream.synchronize()))?);
        Ok(())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: it is freed only once its last transfer has ended.
        let _ = self
            .wait()
            .and_then(|()| self.gpu.call(|driver| unsafe { driver.free_pinned(self.address) }));
    }
}

/// Writes the given elements of a transfer, packed, to the bytes of a slot.
type Pack<'a> = dyn Fn(Range<usize>, &mut [u8]) + Sync + 'a;
/// Takes the given elements of a transfer from the bytes of a slot.
type Unpack<'a> = dyn Fn(Range<usize>, &[u8]) + Sync + 'a;

impl Stream {
    /// Fills the contiguous `to` with what `pack` writes.
    pub(crate) fn upload(&self, to: &mut RawViewMut, pack: &Pack) -> Result<()> {
        let (address, count, size) = (to.address(), to.layout().count(), to.element().size());
        let _span = tracing::debug_span!("upload", bytes = count * size).entered();
        self.ordered(&[], &[to], &mut || {
            self.wait_if_more_than(MAX_SLOTS * SLOT_BYTES, count * size)?;
            self.for_each_chunk(count, size, &|elements, slot| {
                let (target, bytes) =
                    (address + (elements.start * size) as u64, elements.len() * size);
                pack(elements, slot.bytes(bytes)?);
                // SAFETY: the target is a part of `to`, which `ordered` reserves.
                unsafe { slot.transfer(self, slot.address, target, bytes) }
            })
        })
    }

    /// Hands every element of the contiguous `from` to `unpack`.
    pub(crate) fn download(&self, from: &RawView, unpack: &Unpack) -> Result<()> {
        let (address, count, size) = (from.address(), from.layout().count(), from.element().size());
        let _span = tracing::debug_span!("download", bytes = count * size).entered();
        self.ordered(&[from], &[], &mut || {
            self.wait_if_more_than(SLOT_BYTES, count * size)?;
            self.for_each_chunk(count, size, &|elements, slot| {
                let (source, bytes) =
                    (address + (elements.start * size) as u64, elements.len() * size);
                // SAFETY: the source is a part of `from`, which `ordered` reserves.
                unsafe { slot.transfer(self, source, slot.address, bytes) }?;
                unpack(elements, slot.bytes(bytes)?);
                Ok(())
            })
        })
    }

    /// Waits for the one `element` that `compute` writes, whose bytes go to `value`. It is written
    /// straight to a slot, which saves a copy. It must be written once, after all other work.
    pub(crate) fn fetch(
        &self,
        routine: &str,
        element: ElementType,
        value: &mut [u8],
        compute: impl FnOnce(RawViewMut) -> Result<()>,
    ) -> Result<()> {
        super::forbid_wait(routine)?;
        self.gpu().staging.0[0].with_slot(self, |slot| {
            slot.bytes(value.len())?.fill(UNWRITTEN);
            let memory = Allocation::borrowed(self, Kind::Lent, slot.address);
            let space = MemorySpace::Cuda(&memory);
            // SAFETY: the slot is this call's, is mapped to the GPU, and has room for any element.
            let outcome = compute(unsafe {
                RawViewMut::new(RawView::new(memory.start(), Layout::SCALAR, element, space))
            });
            if !(outcome.is_ok() && self.spins() && slot.poll(element)) {
                self.synchronize().and(outcome)?;
            }
            value.copy_from_slice(slot.bytes(value.len())?);
            Ok(())
        })
    }

    /// A transfer that cannot end before the stream's earlier work waits for that on the caller's
    /// thread, and leaves the shared ones to other streams.
    fn wait_if_more_than(&self, limit: usize, bytes: usize) -> Result<()> {
        if bytes > limit { self.synchronize() } else { Ok(()) }
    }

    fn for_each_chunk(&self, count: usize, size: usize, transfer: &Transfer) -> Result<()> {
        let [small, large] = &self.gpu().staging.0;
        let pool = if count * size <= small.slot_bytes { small } else { large };
        let per_chunk = pool.slot_bytes / size;
        let failure = OnceLock::new();
        // Each block moves one slot's worth of elements.
        let grid = Grid::new(count.div_ceil(per_chunk), SLOT_BYTES / 8);
        THREADS.launch_scalar(grid, &|mut chunks, _| {
            let outcome = chunks.try_for_each(|chunk| {
                let elements = chunk * per_chunk..count.min((chunk + 1) * per_chunk);
                pool.with_slot(self, |slot| transfer(elements, slot))
            });
            if let Err(cause) = outcome {
                failure.get_or_init(|| cause);
            }
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Moves the given elements of a transfer through a slot.
type Transfer<'a> = dyn Fn(Range<usize>, &mut Slot) -> Result<()> + Sync + 'a;
