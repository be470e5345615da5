//! A caching allocator over `cuMemAlloc`, for a GPU without memory pools.
//!
//! `cuMemFree` takes no stream, and may stall the whole GPU. So a freed block is kept, with an event
//! that follows its last use. It is used again, or returned to the driver, only after that event.

use std::collections::VecDeque;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::context::{Context, cu};
use crate::Result;
use crate::cuda::Waiting;
use crate::cuda::driver::{EventHandle, StreamHandle};
use crate::cuda::tuning::{BLOCK_GRANULE_BYTES, BLOCK_WASTE_DIVISOR, MAX_IDLE_BLOCKS};

pub(super) struct BlockCache {
    max_idle_bytes: usize,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    /// The sizes of the blocks in use, by address.
    sizes: FxHashMap<u64, usize>,
    /// The freed blocks, oldest first.
    idle: VecDeque<IdleBlock>,
    idle_bytes: usize,
}

struct IdleBlock {
    address: u64,
    bytes: usize,
    /// The stream that freed it.
    stream: StreamHandle,
    last_use: EventHandle,
}

impl BlockCache {
    pub(super) fn new(max_idle_bytes: usize) -> Self {
        Self { max_idle_bytes, blocks: Mutex::default() }
    }

    pub(super) fn allocate(
        &self,
        context: &Context,
        stream: StreamHandle,
        bytes: usize,
    ) -> Result<u64> {
        let (mut address, mut bytes) = (0, bytes.next_multiple_of(BLOCK_GRANULE_BYTES));
        let reusable = self.blocks.lock().take_reusable(context, stream, bytes)?;
        if let Some(block) = reusable {
            // Equal handles do not prove that it is the same stream: the driver reuses them.
            cu!(context, cuStreamWaitEvent(stream.0, block.last_use.0, 0))?;
            cu!(context, cuEventDestroy_v2(block.last_use.0))?;
            (address, bytes) = (block.address, block.bytes);
        } else {
            cu!(context, cuMemAlloc_v2(&mut address, bytes))?;
        }
        self.blocks.lock().sizes.insert(address, bytes);
        Ok(address)
    }

    /// # Safety
    /// Every use of the memory must be ordered before this point of `stream`.
    pub(super) unsafe fn free(
        &self,
        context: &Context,
        stream: StreamHandle,
        address: u64,
    ) -> Result<()> {
        let last_use = context.record_event(stream, false, Waiting::Sleep)?;
        let mut blocks = self.blocks.lock();
        let bytes = blocks.sizes.remove(&address).expect("the block came from `allocate`");
        let block = IdleBlock { address, bytes, stream, last_use };
        if bytes > self.max_idle_bytes {
            drop(blocks);
            return block.release(context);
        }
        blocks.idle_bytes += bytes;
        blocks.idle.push_back(block);
        drop(blocks);
        self.shrink_to(context, self.max_idle_bytes)
    }

    /// Returns the oldest idle blocks to the driver until at most `bytes` are left.
    pub(super) fn shrink_to(&self, context: &Context, bytes: usize) -> Result<()> {
        loop {
            let mut blocks = self.blocks.lock();
            if blocks.idle_bytes <= bytes && blocks.idle.len() <= MAX_IDLE_BLOCKS {
                return Ok(());
            }
            let oldest = blocks.take(0);
            // Releasing waits, so it comes after the lock.
            drop(blocks);
            oldest.release(context)?;
        }
    }
}

impl Blocks {
    /// A block with little to spare, for which `stream` need not wait for another.
    fn take_reusable(
        &mut self,
        context: &Context,
        stream: StreamHandle,
        bytes: usize,
    ) -> Result<Option<IdleBlock>> {
        for (index, block) in self.idle.iter().enumerate() {
            if (bytes..=bytes + bytes / BLOCK_WASTE_DIVISOR).contains(&block.bytes)
                && (block.stream == stream || context.is_reached(block.last_use)?)
            {
                return Ok(Some(self.take(index)));
            }
        }
        Ok(None)
    }

    fn take(&mut self, index: usize) -> IdleBlock {
        let block = self.idle.remove(index).expect("the index is that of an idle block");
        self.idle_bytes -= block.bytes;
        block
    }
}

impl IdleBlock {
    fn release(self, context: &Context) -> Result<()> {
        // The driver's manual does not promise that `cuMemFree` waits for queued work.
        cu!(context, cuEventSynchronize(self.last_use.0))?;
        cu!(context, cuEventDestroy_v2(self.last_use.0))?;
        cu!(context, cuMemFree_v2(self.address))
    }
}
