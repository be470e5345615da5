//! The kernels that are loaded on one GPU.

use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::{Function, Kernel, program};
use crate::cuda::gpu::Gpu;
use crate::cuda::tuning::MAX_LOADED_KERNELS;

/// The most recently used kernels of one GPU, by the hash of their type and value.
pub(in crate::cuda) struct KernelCache(Mutex<LruCache<u64, Arc<Function>, FxBuildHasher>>);

impl KernelCache {
    pub(in crate::cuda) fn new() -> Self {
        Self(Mutex::new(LruCache::with_hasher(MAX_LOADED_KERNELS, FxBuildHasher)))
    }

    /// The function of `kernel`, which may not be loaded yet.
    pub(in crate::cuda) fn get<K: Kernel>(&self, gpu: &'static Gpu, kernel: &K) -> Arc<Function> {
        let key = FxBuildHasher.hash_one((TypeId::of::<K>(), kernel));
        match self.find(key).filter(|function| function.kernel.downcast_ref() == Some(kernel)) {
            Some(function) => function,
            None => self.insert(key, Function::new(gpu, program(kernel), Box::new(kernel.clone()))),
        }
    }

    fn find(&self, key: u64) -> Option<Arc<Function>> {
        self.0.lock().get(&key).cloned()
    }

    fn insert(&self, key: u64, function: Function) -> Arc<Function> {
        let function = Arc::new(function);
        // Unloading waits, so it comes after the lock.
        let evicted = self.0.lock().push(key, function.clone());
        drop(evicted);
        function
    }
}
