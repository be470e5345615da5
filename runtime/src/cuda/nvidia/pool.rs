//! GPU memory that is allocated and freed in stream order: from a pool of the driver's, or from our
//! own block cache on a GPU that has no pools.

use super::api::{self, Device, Handle, PoolProperties};
use super::block_cache::BlockCache;
use super::context::{Context, cu};
use super::system::System;
use crate::Result;
use crate::cuda::driver::StreamHandle;

/// The source of one GPU's memory. It is never released.
pub(super) enum Pool {
    /// A pool of the driver. It is not the default pool, whose settings belong to the application.
    Native(Handle),
    /// The stand-in on a GPU without memory pools, such as many virtual ones.
    Cached(BlockCache),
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
        Ok(Self::Native(pool))
    }

    pub(super) fn allocate(
        &self,
        context: &Context,
        stream: StreamHandle,
        bytes: usize,
    ) -> Result<u64> {
        match self {
            Self::Native(pool) => {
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
    ) -> Result<()> {
        match self {
            Self::Native(_) => cu!(context, cuMemFreeAsync(address, stream.0)),
            // SAFETY: the caller has ordered every use before this point of `stream`.
            Self::Cached(cache) => unsafe { cache.free(context, stream, address) },
        }
    }

    /// Waits for the frees that are still queued, and returns all idle memory to the driver.
    pub(super) fn trim(&self, context: &Context) -> Result<()> {
        match self {
            Self::Native(pool) => {
                cu!(context, cuCtxSynchronize())?;
                cu!(context, cuMemPoolTrimTo(*pool, 0))
            }
            Self::Cached(cache) => cache.shrink_to(context, 0),
        }
    }
}
