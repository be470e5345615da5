//! GPU memory that is allocated and freed in stream order: from a pool of the driver's, or from our
//! own block cache on a GPU that has no pools.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::api::{self, Device, Handle, PoolProperties};
use super::block_cache::BlockCache;
use super::context::{Context, cu};
use super::system::System;
use crate::Result;
use crate::cuda::driver::StreamHandle;
use crate::cuda::tuning::{MAX_SPARE_BLOCKS, SPARE_BLOCK_DIVISOR};

/// The source of one GPU's memory. It is never released.
pub(super) enum Pool {
    /// A pool of the driver. It is not the default pool, whose settings belong to the application.
    Native(Handle, SpareBlocks),
    /// The stand-in on a GPU without memory pools, such as many virtual ones.
    Cached(BlockCache),
}

/// The small blocks that were freed last, oldest first. A stream takes its own back without the
/// driver, whose allocation and free together cost as much as a launch.
pub(super) struct SpareBlocks {
    max_bytes: usize,
    blocks: Mutex<VecDeque<Spare>>,
}

struct Spare {
    stream: StreamHandle,
    address: u64,
    bytes: usize,
}

impl Spare {
    fn free(self, context: &Context) -> Result<()> {
        cu!(context, cuMemFreeAsync(self.address, self.stream.0))
    }
}

impl SpareBlocks {
    fn take(&self, stream: StreamHandle, bytes: usize) -> Option<u64> {
        let mut blocks = self.blocks.lock();
        let index = blocks.iter().rposition(|own| (own.stream, own.bytes) == (stream, bytes))?;
        blocks.remove(index).map(|own| own.address)
    }

    fn keep(&self, context: &Context, block: Spare) -> Result<()> {
        if block.bytes > self.max_bytes {
            return block.free(context);
        }
        // The lock keeps the oldest block's stream from being destroyed meanwhile.
        let mut blocks = self.blocks.lock();
        blocks.push_back(block);
        let oldest = (blocks.len() > MAX_SPARE_BLOCKS).then(|| blocks.pop_front());
        oldest.flatten().map_or(Ok(()), |oldest| oldest.free(context))
    }

    /// Frees the blocks of one stream, or of all.
    fn release(&self, context: &Context, stream: Option<StreamHandle>) -> Result<()> {
        let (mut blocks, released) =
            (self.blocks.lock(), |own: &Spare| stream.is_none_or(|it| it == own.stream));
        let (gone, kept): (VecDeque<_>, _) = blocks.drain(..).partition(released);
        *blocks = kept;
        gone.into_iter().try_for_each(|block| block.free(context))
    }
}

impl Pool {
    /// A pool that keeps up to `idle_bytes` that nothing uses.
    pub(super) fn new(context: &Context, device: Device, idle_bytes: usize) -> Result<Self> {
        let cached = || Ok(Self::Cached(BlockCache::new(idle_bytes)));
        if System::get()?.attribute(device, api::POOLS_SUPPORTED)? == 0 {
            return cached();
        }
        let properties = PoolProperties {
            allocation_type: api::ALLOCATION_PINNED,
            handle_types: 0,
            location_type: api::LOCATION_DEVICE,
            location: device,
            defaults: [0; 9],
        };
        let (mut pool, mut threshold) = (0, idle_bytes as u64);
        // SAFETY: both pointers are to locals.
        match context.enter(|api| unsafe { api.cuMemPoolCreate(&mut pool, &properties) }) {
            Err(failure) if failure.status == api::NOT_SUPPORTED => return cached(),
            outcome => outcome?,
        }
        let threshold = (&raw mut threshold).cast();
        cu!(context, cuMemPoolSetAttribute(pool, api::POOL_RELEASE_THRESHOLD, threshold))?;
        let max_bytes = idle_bytes / SPARE_BLOCK_DIVISOR;
        Ok(Self::Native(pool, SpareBlocks { max_bytes, blocks: Mutex::default() }))
    }

    pub(super) fn allocate(
        &self,
        context: &Context,
        stream: StreamHandle,
        bytes: usize,
    ) -> Result<u64> {
        match self {
            Self::Native(pool, spare) => {
                if let Some(address) = spare.take(stream, bytes) {
                    return Ok(address);
                }
                let mut address = 0;
                cu!(context, cuMemAllocFromPoolAsync(&mut address, bytes, *pool, stream.0))?;
                Ok(address)
            }
            Self::Cached(cache) => cache.allocate(context, stream, bytes),
        }
    }

    /// # Safety
    /// Every use of the memory must be ordered before this point of `stream`.
    pub(super) unsafe fn free(
        &self,
        context: &Context,
        stream: StreamHandle,
        address: u64,
        bytes: usize,
    ) -> Result<()> {
        match self {
            Self::Native(_, spare) => spare.keep(context, Spare { stream, address, bytes }),
            // SAFETY: the caller has ordered every use before this point of `stream`.
            Self::Cached(cache) => unsafe { cache.free(context, stream, address) },
        }
    }

    /// Frees what is kept for `stream`, which is about to be destroyed.
    pub(super) fn forget(&self, context: &Context, stream: StreamHandle) -> Result<()> {
        match self {
            Self::Native(_, spare) => spare.release(context, Some(stream)),
            Self::Cached(_) => Ok(()),
        }
    }

    /// Waits for the frees that are still queued, and returns all idle memory to the driver.
    pub(super) fn trim(&self, context: &Context) -> Result<()> {
        match self {
            Self::Native(pool, spare) => {
                spare.release(context, None)?;
                cu!(context, cuCtxSynchronize())?;
                cu!(context, cuMemPoolTrimTo(*pool, 0))
            }
            Self::Cached(cache) => cache.shrink_to(context, 0),
        }
    }
}
