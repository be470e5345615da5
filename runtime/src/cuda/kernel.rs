//! Kernels: CUDA C++ sources, specialised by compile-time parameters, and their cache in memory.

use std::any::{Any, TypeId};
use std::hash::{BuildHasher, Hash};
use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::driver::{FunctionHandle, Program};
use super::gpu::Gpu;
use super::{Parameters, nvidia};
use crate::Result;
use crate::cuda::source;

const MAX_LOADED_KERNELS: NonZero<usize> = NonZero::new(1024).unwrap();

/// What comes before every kernel.
const HEADERS: &[Source] = &[
    source!("include/common.cuh"),
    source!("include/layout.cuh"),
    source!("include/ptx.cuh"),
    source!("include/number.cuh"),
    source!("include/nest.cuh"),
];

/// The wrappers of tensor cores and asynchronous copies, for the kernels that list them among their
/// sources.
pub const TENSOR_CORES: Source = source!("include/tensor.cuh");

/// The elementary functions, for the kernels that declare [`Parameters::vector_math`].
pub const VECTOR_MATH: Source = source!("include/math.cuh");

/// Real or complex arithmetic, for the kernels that declare [`Parameters::scalar`].
pub const SCALAR: Source = source!("include/scalar.cuh");

/// Reductions over a warp and over a block, for the kernels that list them among their sources.
pub const REDUCE: Source = source!("include/reduce.cuh");

/// One specialisation of a CUDA kernel. Equal values share their compiled code.
///
/// Its fields are what the code is specialised to: lengths, tiles, types and alignment, but never
/// the batch count or the value of a scalar.
pub trait Kernel: Clone + Eq + Hash + Send + Sync + 'static {
    /// Has the layout of `struct Arguments` in the sources, the kernel's one parameter. Its size is
    /// always checked, and [`Parameters::layout`] checks its fields.
    type Arguments: bytemuck::Pod;
    /// Compiled as one text, after the shared headers and the [`parameters`](Self::parameters).
    const SOURCES: &'static [Source];
    /// Whether the compiler may fuse a product with a sum. Not where the bits must be the CPU's.
    const CONTRACTS: bool = true;

    /// An identifier for profilers to show, after `warpmath_`.
    fn name(&self) -> String;

    /// The constants and types that the sources leave open.
    fn parameters(&self) -> Parameters;

    /// The size of a block: `THREADS` in the sources.
    fn threads(&self) -> usize {
        256
    }

    /// How many blocks must fit a multiprocessor, which limits the registers of each.
    fn min_blocks(&self) -> usize {
        1
    }

    /// The size of `shared_memory()`. It is at most the `shared_bytes` of the GPU's properties.
    fn shared_bytes(&self) -> usize {
        0
    }
}

/// A file of CUDA C++.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    file: &'static str,
    text: &'static str,
}

/// The [`Source`] in a file, whose path starts at the calling one.
#[doc(hidden)]
#[macro_export]
macro_rules! __source {
    ($file:expr) => {
        $crate::cuda::Source::new($file, include_str!($file))
    };
}

impl Source {
    /// `file` is what the compiler's messages call it.
    pub const fn new(file: &'static str, text: &'static str) -> Self {
        Self { file, text }
    }
}

fn program<K: Kernel>(kernel: &K) -> Program {
    let files = |sources: &[Source]| -> String {
        sources
            .iter()
            .map(|Source { file, text }| format!("#line 1 \"{file}\"\n{text}\n"))
            .collect()
    };
    let entry = format!("warpmath_{}", kernel.name());
    let Parameters { declarations, checks } =
        kernel.parameters().int("THREADS", kernel.threads()).int("MIN_BLOCKS", kernel.min_blocks());
    let text = format!(
        "#define KERNEL_NAME {entry}\n{}{declarations}{}#line 1 \"layouts\"\n{checks}\
         CHECK_SIZE_OF(Arguments, {});\n",
        files(HEADERS),
        files(K::SOURCES),
        size_of::<K::Arguments>(),
    );
    Program { entry, text, contracts: K::CONTRACTS, shared_bytes: kernel.shared_bytes() }
}

/// Compiles `kernel` for the first GPU of each supported generation. Needs NVRTC, but no GPU.
pub fn compile_for_every_architecture(kernel: &impl Kernel) -> Result<()> {
    let program = program(kernel);
    [75, 80, 90]
        .into_iter()
        .try_for_each(|architecture| nvidia::compile(&program, architecture).map(drop))
}

/// A loaded kernel.
pub(super) struct Function {
    gpu: &'static Gpu,
    handle: FunctionHandle,
    name: String,
    kernel: Box<dyn Any + Send + Sync>,
}

impl Function {
    pub(super) fn handle(&self) -> FunctionHandle {
        self.handle
    }

    pub(super) fn name(&self) -> &str {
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
pub(super) struct KernelCache(Mutex<LruCache<u64, Arc<Function>, FxBuildHasher>>);

impl KernelCache {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::with_hasher(MAX_LOADED_KERNELS, FxBuildHasher)))
    }

    pub(super) fn get<K: Kernel>(&self, gpu: &'static Gpu, kernel: &K) -> Result<Arc<Function>> {
        let key = FxBuildHasher.hash_one((TypeId::of::<K>(), kernel));
        let cached = self.0.lock().get(&key).cloned();
        if let Some(function) =
            cached.filter(|function| function.kernel.downcast_ref() == Some(kernel))
        {
            return Ok(function);
        }
        // Not under the lock: two threads may compile one kernel, but none waits for another's.
        let program = program(kernel);
        let handle = gpu.call(|driver| driver.load(&program))?;
        let function = Arc::new(Function {
            gpu,
            handle,
            name: program.entry,
            kernel: Box::new(kernel.clone()),
        });
        let evicted = self.0.lock().push(key, function.clone());
        drop(evicted);
        Ok(function)
    }
}
