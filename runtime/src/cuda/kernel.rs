//! Kernels: CUDA C++ sources, specialised by compile-time parameters.

mod cache;
mod function;
mod parameters;
mod shared_types;

use std::hash::Hash;

use super::driver::{Program, Properties};
use super::{nvidia, source};
use crate::Result;
pub(super) use cache::KernelCache;
pub(super) use function::Function;
pub use parameters::{Call, Parameters};
pub use shared_types::{CudaEnum, CudaLayout, LayoutChecks};

/// What comes before every kernel.
const HEADERS: &[Source] = &[
    source!("include/common.cuh"),
    source!("include/layout.cuh"),
    source!("include/ptx.cuh"),
    source!("include/cluster.cuh"),
    source!("include/number.cuh"),
    source!("include/loop_nest.cuh"),
];

/// The wrappers of tensor cores and asynchronous copies, for the kernels that list them among their
/// sources.
pub const TENSOR_CORES: Source = source!("include/tensor.cuh");

/// The tensor memory accelerator, for the kernels that list it after [`TENSOR_CORES`].
pub const TMA: Source = source!("include/tma.cuh");

/// The elementary functions, for the kernels that declare [`Parameters::vector_math`].
pub const VECTOR_MATH: Source = source!("include/math.cuh");

/// Real or complex arithmetic, for the kernels that declare [`Parameters::scalar`].
pub const SCALAR: Source = source!("include/scalar.cuh");

/// Reductions over a warp and over a block, for the kernels that list them among their sources.
pub const REDUCE: Source = source!("include/reduce.cuh");

/// Tickets and counters, for the kernels whose blocks wait for each other.
pub const TASK_GRAPH: Source = source!("include/task_graph.cuh");

/// One specialisation of a CUDA kernel. Equal values share their compiled code.
///
/// Its fields are what the code is specialised to: lengths, tiles, types and alignment, but never
/// the batch count or the value of a scalar.
pub trait Kernel: Clone + Eq + Hash + Send + Sync + 'static {
    /// The kernel's one parameter, which is `struct Arguments` in the sources. Its size is always
    /// checked, and [`Parameters::layout`] checks its fields.
    type Arguments: bytemuck::Pod;
    /// The files are compiled as one text, after the shared headers and the [`parameters`](Self::parameters).
    const SOURCES: &'static [Source];
    /// True if the compiler may contract a product and a sum into an FMA. It must be false where
    /// the bits must equal those of the CPU.
    const CONTRACTS: bool = true;
    /// True if a GPU may start the kernel while the one before it still runs, which is programmatic
    /// dependent launch. A thread must then call `wait_for_previous_kernel()` before it touches memory that
    /// the kernel before may use, and some thread must call it before the kernel ends.
    /// `load_constant` counts as coming before it.
    const STARTS_EARLY: bool = false;

    /// An identifier for profilers to show, after `warpmath_`.
    fn name(&self) -> String;

    /// The constants and types that the sources leave open.
    fn parameters(&self) -> Parameters;

    /// The size of `struct Arguments`, which may leave out the end of a last array. Every launch pays
    /// for these bytes.
    fn argument_bytes(&self) -> usize {
        size_of::<Self::Arguments>()
    }

    /// The size of a block: `THREADS` in the sources.
    fn threads(&self) -> usize {
        256
    }

    /// The blocks in a cluster: `CLUSTER` in the sources. It divides the grid, and is at most the
    /// `max_cluster` of the GPU's properties.
    fn cluster(&self) -> usize {
        1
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

    /// The text of `files`, with their names for the compiler's messages.
    fn joined(files: &[Self]) -> String {
        files.iter().map(|Self { file, text }| format!("#line 1 \"{file}\"\n{text}\n")).collect()
    }
}

/// The complete text of `kernel`.
fn program<K: Kernel>(kernel: &K) -> Program {
    let entry = format!("warpmath_{}", kernel.name());
    let parameters =
        kernel.parameters().int("THREADS", kernel.threads()).int("MIN_BLOCKS", kernel.min_blocks());
    let (starts_early, cluster) = (K::STARTS_EARLY, kernel.cluster());
    let text = translation_unit(
        &entry,
        starts_early,
        cluster,
        parameters,
        K::SOURCES,
        kernel.argument_bytes(),
    );
    let shared_bytes = kernel.shared_bytes();
    Program { entry, text, contracts: K::CONTRACTS, starts_early, cluster, shared_bytes }
}

/// This is not generic, so that it is compiled once for all types of kernel.
fn translation_unit(
    entry: &str,
    starts_early: bool,
    cluster: usize,
    Parameters { declarations, checks }: Parameters,
    sources: &[Source],
    argument_bytes: usize,
) -> String {
    let [headers, sources] = [HEADERS, sources].map(Source::joined);
    // Only some GPUs would show this mistake, and only now and then.
    assert_eq!(sources.contains("wait_for_previous_kernel();"), starts_early, "{entry}");
    format!(
        "#define KERNEL_NAME {entry}\n#define STARTS_EARLY {starts_early}\n#define CLUSTER {cluster}\n\
         {headers}{declarations}{sources}#line 1 \"layouts\"\n{checks}CHECK_SIZE_OF(Arguments, {argument_bytes});\n"
    )
}

/// Compiles `kernel` for the first GPU of each supported generation that can run it. Needs NVRTC, but no GPU.
pub fn compile_for_every_architecture(kernel: &impl Kernel) -> Result<()> {
    let program = program(kernel);
    [75, 80, 90]
        .into_iter()
        .filter(|&architecture| {
            program.cluster <= Properties::max_cluster_of(architecture, usize::MAX)
        })
        .try_for_each(|architecture| nvidia::compile(&program, architecture).map(drop))
}
