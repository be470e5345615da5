//! Kernels: CUDA C++ sources, specialised by compile-time parameters, and their cache in memory.

use std::any::{Any, TypeId};
use std::fmt::Write;
use std::hash::{BuildHasher, Hash};
use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use warpmath_simt::math;

use super::driver::{FunctionHandle, Program};
use super::gpu::Gpu;
use super::nvidia;
use crate::Result;
use crate::backend::ElementType;
use crate::cuda::source;

const MAX_LOADED_KERNELS: NonZero<usize> = NonZero::new(1024).unwrap();

/// What comes before every kernel.
const HEADERS: &[Source] = &[
    source!("include/common.cuh"),
    source!("include/ptx.cuh"),
    source!("include/number.cuh"),
    source!("include/nest.cuh"),
];

/// The wrappers of tensor cores and asynchronous copies, for the kernels that list them among their
/// sources.
pub const TENSOR_CORES: Source = source!("include/tensor.cuh");

/// The elementary functions, for the kernels that declare [`Parameters::vector_math`].
pub const VECTOR_MATH: Source = source!("include/math.cuh");

/// One specialisation of a CUDA kernel. Equal values share their compiled code.
///
/// Its fields are what the code is specialised to: lengths, tiles, types and alignment, but never
/// the batch count or the value of a scalar.
pub trait Kernel: Clone + Eq + Hash + Send + Sync + 'static {
    /// Has the layout of `struct Arguments` in the sources, the kernel's one parameter.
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

/// C++ declarations. Only numbers, types and static names go in, so no user's text can.
#[derive(Debug, Default)]
pub struct Parameters(String);

/// One of [`Parameters::calls`].
#[derive(Clone, Debug)]
pub struct Call {
    /// A macro of the sources.
    pub callee: &'static str,
    /// Its first arguments.
    pub names: Vec<&'static str>,
    /// The others.
    pub numbers: Vec<u64>,
}

impl Parameters {
    /// No declarations.
    pub fn new() -> Self {
        Self::default()
    }

    fn declare(mut self, declaration: std::fmt::Arguments) -> Self {
        writeln!(self.0, "{declaration};").expect("writing to a string cannot fail");
        self
    }

    /// Declares an `int`.
    pub fn int(self, name: &'static str, value: usize) -> Self {
        self.declare(format_args!("constexpr int {name} = {value}"))
    }

    /// Declares a `bool`.
    pub fn flag(self, name: &'static str, value: bool) -> Self {
        self.declare(format_args!("constexpr bool {name} = {value}"))
    }

    fn array(self, element: &str, name: &str, values: impl Iterator<Item = String>) -> Self {
        let values = values.collect::<Vec<_>>().join(", ");
        self.declare(format_args!("constexpr {element} {name}[] = {{{values}}}"))
    }

    /// Declares an array of `int`, which must not be empty.
    pub fn ints(self, name: &'static str, values: &[usize]) -> Self {
        self.array("int", name, values.iter().map(usize::to_string))
    }

    /// Declares an array of `u64`, which must not be empty.
    pub fn sizes(self, name: &'static str, values: &[usize]) -> Self {
        self.array("u64", name, values.iter().map(usize::to_string))
    }

    /// Declares an array of `f64`, which must be finite and not empty.
    pub fn floats(self, name: &'static str, values: &[f64]) -> Self {
        self.array("f64", name, values.iter().map(|value| format!("{value:e}")))
    }

    /// Declares an array of `u64`, which must not be empty.
    pub fn words(self, name: &'static str, values: &[u64]) -> Self {
        self.array("u64", name, values.iter().map(|value| format!("{value:#x}")))
    }

    /// Declares the constants of [`VECTOR_MATH`], which are those of the CPU.
    pub fn vector_math(mut self) -> Self {
        for (precision, all) in [("SINGLE", math::SINGLE), ("DOUBLE", math::DOUBLE)] {
            for (name, values) in [
                ("LN", all.ln),
                ("EXP", all.exp),
                ("SIN", all.sin),
                ("COS", all.cos),
                ("BODY_NUMERATOR", all.normal_body[0]),
                ("BODY_DENOMINATOR", all.normal_body[1]),
                ("TAIL_NUMERATOR", all.normal_tail[0]),
                ("TAIL_DENOMINATOR", all.normal_tail[1]),
                ("LN_2", &all.ln_2),
                ("HALF_PI", &all.half_pi),
            ] {
                let values = values.iter().map(|value| format!("{value:e}"));
                self = self.array("f64", &format!("{precision}_{name}"), values);
            }
        }
        self.words("TWO_OVER_PI", &math::TWO_OVER_PI)
    }

    /// Defines a macro that stands for a list of calls, whose meaning the sources give.
    pub fn calls(mut self, name: &'static str, calls: impl IntoIterator<Item = Call>) -> Self {
        self.0.extend(["#define ", name]);
        for Call { callee, names, numbers } in calls {
            // In hexadecimal a large number is unsigned without a suffix.
            let numbers = (numbers.iter())
                .map(|n| if *n < 1 << 16 { n.to_string() } else { format!("{n:#x}") });
            let arguments = Vec::from_iter(names.into_iter().map(String::from).chain(numbers));
            self.0.extend([" \\\n    ", callee, "(", &arguments.join(", "), ")"]);
        }
        self.0.push('\n');
        self
    }

    /// Declares a type.
    pub fn element(self, name: &'static str, element: ElementType) -> Self {
        self.declare(format_args!("using {name} = {element}"))
    }

    /// Declares another name for a `struct` that the sources define.
    pub fn structure(self, name: &'static str, defined: &'static str) -> Self {
        self.declare(format_args!("using {name} = struct {defined}"))
    }

    /// Declares `Index`, the unsigned type with [`index_bits`](Self::index_bits).
    pub fn index(self, bits: u32) -> Self {
        self.declare(format_args!("using Index = u{bits}"))
    }

    /// The bits that it takes to count to `count` and on to the end of a block.
    pub fn index_bits(count: usize) -> u32 {
        if count < 1 << 31 { 32 } else { 64 }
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
    let Parameters(parameters) =
        kernel.parameters().int("THREADS", kernel.threads()).int("MIN_BLOCKS", kernel.min_blocks());
    let text = format!(
        "#define KERNEL_NAME {entry}\n{}{parameters}{}static_assert(sizeof(Arguments) == {}, \
         \"Rust has another layout\");\n",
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
