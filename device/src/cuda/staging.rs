//! Transfers between ordinary host memory and a GPU.
//!
//! The bus needs pinned memory, and one thread cannot fill that as fast as the bus drains it. So
//! several threads each move chunks through pinned slots. The driver never sees the caller's
//! memory, which is therefore free when the call returns, even if it happens to be pinned.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::LazyLock;

use parking_lot::Mutex;
use warpmath_simt::{Grid, Kernel, Processor, Shared, Warp};

use super::gpu::Gpu;
use super::stream::{Marker, Stream};
use crate::backend::{RawView, RawViewMut};
use crate::{Error, Result};

const SLOT_BYTES: usize = 2 << 20;
/// With this many slots in flight, a transfer waits for one instead of making another.
const MAX_SLOTS: usize = 32;

/// Enough threads to fill the bus.
const MAX_THREADS: usize = 12;

/// Not the caller's pool, whose threads may all be waiting for this very transfer.
static THREADS: LazyLock<Processor> = LazyLock::new(|| {
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    Processor::with_threads(count).unwrap_or(Processor::ambient())
});

/// Slots that no thread holds, oldest first.
#[derive(Default)]
pub(super) struct StagingPool(Mutex<VecDeque<Slot>>);

struct Slot {
    gpu: &'static Gpu,
    address: u64,
    /// The end of the last transfer through it.
    busy_until: Option<Marker>,
}

impl StagingPool {
    /// Lends `work` a slot that the GPU has finished with.
    fn with_slot(
        &self,
        gpu: &'static Gpu,
        work: impl FnOnce(&mut Slot) -> Result<()>,
    ) -> Result<()> {
        let mut slot = match self.reusable()? {
            Some(slot) => slot,
            None => Slot {
                gpu,
                address: gpu.call(|driver| driver.allocate_pinned(SLOT_BYTES))?,
                busy_until: None,
            },
        };
        slot.wait()?;
        work(&mut slot)?;
        let mut slots = self.0.lock();
        slots.push_back(slot);
        let surplus = (slots.len() > 2 * MAX_SLOTS).then(|| slots.pop_front());
        // Freeing waits, so it comes after the lock.
        drop((slots, surplus));
        Ok(())
    }

    fn reusable(&self) -> Result<Option<Slot>> {
        let mut slots = self.0.lock();
        for index in 0..slots.len() {
            if slots[index].busy_until.as_ref().map_or(Ok(true), Marker::is_reached)? {
                return Ok(slots.remove(index));
            }
        }
        Ok(if slots.len() >= MAX_SLOTS { slots.pop_front() } else { None })
    }
}

impl Slot {
    fn wait(&mut self) -> Result<()> {
        self.busy_until.take().map_or(Ok(()), |end| end.wait())
    }

    /// The first `len` bytes, once the GPU has finished with them.
    fn bytes(&mut self, len: usize) -> Result<&mut [u8]> {
        self.wait()?;
        let start = std::ptr::with_exposed_provenance_mut(self.address as usize);
        // SAFETY: the slot owns this much host memory, and the GPU is not using it.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, len.min(SLOT_BYTES)) })
    }

    /// Queues a copy that has this slot at one end.
    ///
    /// # Safety
    /// The other end must be reserved for `stream`.
    unsafe fn transfer(&mut self, stream: &Stream, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the slot is not used again before the marker is reached.
        stream.call(|driver, stream| unsafe { driver.copy(stream, from, to, bytes) })?;
        self.busy_until = Some(stream.mark().inspect_err(|_| drop(stream.synchronize()))?);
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

    fn for_each_chunk(&self, count: usize, size: usize, transfer: &Transfer) -> Result<()> {
        let chunks = Chunks {
            gpu: self.gpu(),
            count,
            per_chunk: SLOT_BYTES / size,
            transfer,
            failure: Mutex::new(None),
        };
        THREADS.launch(Grid::new(count.div_ceil(chunks.per_chunk), SLOT_BYTES / 8), &chunks)?;
        chunks.failure.into_inner().map_or(Ok(()), Err)
    }
}

type Transfer<'a> = dyn Fn(Range<usize>, &mut Slot) -> Result<()> + Sync + 'a;

/// Each block moves one slot's worth of elements.
struct Chunks<'a> {
    gpu: &'static Gpu,
    count: usize,
    per_chunk: usize,
    transfer: &'a Transfer<'a>,
    failure: Mutex<Option<Error>>,
}

impl Kernel for Chunks<'_> {
    fn run<W: Warp>(&self, _: W, mut blocks: Range<usize>, _: &mut Shared) {
        let outcome = blocks.try_for_each(|chunk| {
            let elements = chunk * self.per_chunk..self.count.min((chunk + 1) * self.per_chunk);
            self.gpu.staging.with_slot(self.gpu, |slot| (self.transfer)(elements, slot))
        });
        if let Err(cause) = outcome {
            self.failure.lock().get_or_insert(cause);
        }
    }
}
