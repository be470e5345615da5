//! What all kernels have in common: the trait that describes one, and the parameters that its
//! operands fix.

use std::hash::Hash;

use bytemuck::Pod;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{CudaLayout, Kernel, Parameters, Source, cuda_enum, source};

use super::arguments::{GpuTask, SlotNames};
use crate::engine::Matrix;
use crate::plan::SafeRange;
use crate::plan::cuda::Uplo;

/// What a task's operands fix of a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    /// The element type of slot 0.
    output: ElementType,
    /// The element type of slot 1, or of slot 0 if that is the only one.
    input: ElementType,
    /// A bit for each slot whose columns run along memory.
    by_columns: u32,
    /// A bit for each slot that stands for its conjugates.
    conjugates: u32,
    depth: usize,
    index_bits: u32,
}

impl Signature {
    pub fn of<const N: usize>(task: &impl GpuTask<N>) -> Self {
        let operands = task.operands();
        let bits = |holds: fn(&Matrix) -> bool| {
            operands
                .iter()
                .rev()
                .fold(0, |bits, each| bits << 1 | u32::from(each.is_some_and(holds)))
        };
        let output = operands[0].expect("every task has an output").element();
        Self {
            output,
            input: operands[1].map_or(output, Matrix::element),
            by_columns: bits(|operand| operand.strides().by_columns()),
            conjugates: bits(Matrix::is_conjugate),
            depth: task.batch().depth(),
            index_bits: Parameters::index_bits(task.batch().count()),
        }
    }

    /// The signature for a kernel that does not care how matrices lie.
    pub fn of_entries<const N: usize>(task: &impl GpuTask<N>) -> Self {
        Self { by_columns: 0, ..Self::of(task) }
    }

    /// The signature for a kernel whose `Index` counts to `count`, and not just through the batch.
    pub fn counting(self, count: usize) -> Self {
        Self { index_bits: Parameters::index_bits(count), ..self }
    }

    /// The signature for a kernel that reads copies of the inputs in another type.
    pub fn reading(self, input: ElementType) -> Self {
        Self { input, ..self }
    }

    /// The type of the arithmetic, which that of a reduction's result or of pivots does not tell.
    fn scalar(&self) -> ElementType {
        if self.input == ElementType::U32 { self.output } else { self.input.widened() }
    }
}

pub(super) const SAFE_RANGE: Source = source!("common/safe_range.cuh");
pub(super) const TASK: Source = source!("common/task.cuh");
pub(super) const UNROLLED: Source = source!("common/unrolled.cuh");
pub(super) const STAGING: Source = source!("common/staging.cuh");

cuda_enum!(Uplo { Whole, Lower, Upper });

/// The part of a kernel that does not come from its [`Signature`].
pub(super) trait BlasKernel: Clone + Eq + Hash + Send + Sync + 'static {
    /// The task whose operands the sources name.
    type Task: SlotNames;
    /// Has the layout of `struct Arguments` in the sources.
    type Arguments: Pod + CudaLayout;
    const SOURCES: &[Source];
    /// As [`Kernel::STARTS_EARLY`].
    const STARTS_EARLY: bool = false;

    /// The name for profilers, given that of the scalar type.
    fn name(&self, scalar: &str) -> String;

    /// Adds the kernel's own parameters to those of its signature.
    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters;

    fn threads(&self) -> usize {
        256
    }

    fn cluster(&self) -> usize {
        1
    }

    fn min_blocks(&self) -> usize {
        1
    }

    fn shared_bytes(&self) -> usize {
        0
    }
}

/// A whole kernel, which is the key of its compiled code.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Specialised<P> {
    pub plan: P,
    pub signature: Signature,
}

impl<P: BlasKernel> Kernel for Specialised<P> {
    type Arguments = P::Arguments;
    const SOURCES: &[Source] = P::SOURCES;
    const STARTS_EARLY: bool = P::STARTS_EARLY;

    fn name(&self) -> String {
        self.plan.name(self.signature.scalar().short_name())
    }

    fn parameters(&self) -> Parameters {
        let Signature { output, input, by_columns, conjugates, depth, index_bits } = self.signature;
        let flags =
            |bits: u32| Vec::from_iter((0..P::Task::SLOTS).map(|slot| (bits >> slot & 1) as usize));
        let scalar = self.signature.scalar();
        let real_bytes = scalar.real().size();
        let [squares, divisors] = [SafeRange::of(real_bytes), SafeRange::of_divisors(real_bytes)];
        self.plan.parameters(
            scalar,
            P::Task::declare_slots(Parameters::new())
                .layout::<P::Arguments>("Arguments")
                .enumeration::<Uplo>()
                .scalar(scalar)
                .floats("SAFE_RANGE", &[squares.limit, squares.scale])
                .floats("DIVISOR_RANGE", &[divisors.limit, divisors.scale])
                .element("Out", output)
                .element("In", input)
                .ints("BY_COLUMNS", &flags(by_columns))
                .ints("CONJUGATES", &flags(conjugates))
                .int("DEPTH", depth)
                .index(index_bits),
        )
    }

    fn threads(&self) -> usize {
        self.plan.threads()
    }

    fn cluster(&self) -> usize {
        self.plan.cluster()
    }

    fn min_blocks(&self) -> usize {
        self.plan.min_blocks()
    }

    fn shared_bytes(&self) -> usize {
        self.plan.shared_bytes()
    }
}
