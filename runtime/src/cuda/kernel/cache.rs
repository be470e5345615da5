//! The kernels that are loaded on one GPU.

use std::any::{Any, TypeId};
use std::hash::BuildHasher;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::{Kernel, program};
use crate::Result;
use crate::cuda::driver::{FunctionHandle, Program};
use crate::cuda::gpu::Gpu;
use crate::cuda::tuning::MAX_LOADED_KERNELS;

/// A loaded kernel.
pub(in crate::cuda) struct Function {
    gpu: &'static Gpu,
    handle: FunctionHandle,
    name: String,
    kernel: Box<dyn Any + Send + Sync>,
}

impl Function {
    pub(in crate::cuda) fn handle(&self) -> FunctionHandle {
        self.handle
    }

    pub(in crate::cuda) fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // Only a lost GPU fails here, and it has nothing left to free.
        let _ = self.gpu.call(|driver| driver.unload(self.handle));
    }
}

/// The most recently used kernels of one GPU, by the hash of their type and value.
pub(in crate::cuda) struct KernelCache(Mutex<LruCache<u64, Arc<Function>, FxBuildHasher>>);

impl KernelCache {
    pub(in crate::cuda) fn new() -> Self {
        Self(Mutex::new(LruCache::with_hasher(MAX_LOADED_KERNELS, FxBuildHasher)))
    }

    pub(in crate::cuda) fn get<K: Kernel>(
        &self,
        gpu: &'static Gpu,
        kernel: &K,
    ) -> Result<Arc<Function>> {
        let key = FxBuildHasher.hash_one((TypeId::of::<K>(), kernel));
        match self.find(key).filter(|function| function.kernel.downcast_ref() == Some(kernel)) {
            Some(function) => Ok(function),
            None => self.load(gpu, key, program(kernel), Box::new(kernel.clone())),
        }
    }

    fn find(&self, key: u64) -> Option<Arc<Function>> {
        self.0.lock().get(&key).cloned()
    }

    fn load(
        &self,
        gpu: &'static Gpu,
        key: u64,
        program: Program,
        kernel: Box<dyn Any + Send + Sync>,
    ) -> Result<Arc<Function>> {
        // Not under the lock: two threads may compile one kernel, but none waits for another's.
        let handle = gpu.call(|driver| driver.load(&program))?;
        let function = Arc::new(Function { gpu, handle, name: program.entry, kernel });
        let evicted = self.0.lock().push(key, function.clone());
        drop(evicted);
        Ok(function)
    }
}
