//! A task as the argument of a kernel. `common/task.cuh` is the other side.
//!
//! Each kernel's `Arguments` has a [`TaskArguments`], and named fields for whatever else it needs.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Complex64;
use warpmath_runtime::cuda::{Parameters, cuda_struct};
use warpmath_runtime::{LoopNest, Loops};

use crate::engine::{Counter, Matrix, Slot, Strides};

/// The first matrix of an operand. It is all zeros if the operand is absent.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct OperandArguments {
    origin: u64,
    strides: Strides,
    rows: usize,
    columns: usize,
}

/// The operands of a task by slot, and its batch.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct TaskArguments<const N: usize> {
    operands: [OperandArguments; N],
    count: usize,
    batch: Loops<N>,
}

// SAFETY: it is `repr(C)`, and made of 8-byte integers alone, so any bits are valid.
unsafe impl<const N: usize> Zeroable for TaskArguments<N> {}
// SAFETY: for the same reason, it has no padding.
unsafe impl<const N: usize> Pod for TaskArguments<N> {}

/// The scalars of `out = alpha result + beta out`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Blend {
    pub alpha: Complex64,
    pub beta: Complex64,
}

cuda_struct!(Strides { row, column });
cuda_struct!(OperandArguments { origin, strides, rows, columns });
cuda_struct!([const N: usize] TaskArguments<N> { operands, count, batch });
cuda_struct!(Blend { alpha, beta });

/// A pointer to a GPU's memory, as a field of an argument.
pub(super) fn address(pointer: *mut u8) -> u64 {
    pointer.expose_provenance() as u64
}

impl<const N: usize> TaskArguments<N> {
    pub fn of(task: &impl GpuTask<N>) -> Self {
        let present = |matrix: &Matrix| OperandArguments {
            origin: address(matrix.start()),
            strides: matrix.strides(),
            rows: matrix.rows(),
            columns: matrix.columns(),
        };
        Self {
            operands: task.operands().map(|operand| operand.map_or(Zeroable::zeroed(), present)),
            count: task.batch().count(),
            batch: task.batch().loops(),
        }
    }
}

/// A task with `N` slots. [`gpu_task!`] implements it.
pub(super) trait GpuTask<const N: usize> {
    fn batch(&self) -> &LoopNest<N>;

    /// The operand in each slot.
    fn operands(&self) -> [Option<&Matrix>; N];
}

/// The names that a task's slots have in CUDA C++. [`gpu_task!`] implements it.
pub(super) trait SlotNames {
    const SLOTS: usize;

    /// Declares `SLOTS`, and a constant with the slot of each operand.
    fn declare_slots(parameters: Parameters) -> Parameters;
}

/// A field of a task that has a slot.
pub(super) trait InSlot {
    const SLOT: usize;

    fn matrix(&self) -> Option<&Matrix>;
}

impl<const I: usize> InSlot for Slot<I> {
    const SLOT: usize = I;

    fn matrix(&self) -> Option<&Matrix> {
        Some(self)
    }
}

impl<const I: usize> InSlot for Counter<I> {
    const SLOT: usize = I;

    fn matrix(&self) -> Option<&Matrix> {
        None
    }
}

impl<F: InSlot> InSlot for Option<F> {
    const SLOT: usize = F::SLOT;

    fn matrix(&self) -> Option<&Matrix> {
        self.as_ref()?.matrix()
    }
}

/// The slot of the field that a function returns.
pub(super) fn slot_of<T, F: InSlot>(_: fn(&T) -> &F) -> usize {
    F::SLOT
}

/// Names the operands of a task for CUDA C++. The numbers of their slots come from their types.
///
/// For example: `gpu_task!(SwapTask, 2: B = b, PIVOTS = pivots)`.
macro_rules! gpu_task {
    ($task:ty, $slots:literal: $($name:ident = $field:ident),+) => {
        impl $crate::cuda::arguments::GpuTask<$slots> for $task {
            fn batch(&self) -> &warpmath_runtime::LoopNest<$slots> {
                &self.batch
            }

            fn operands(&self) -> [Option<&$crate::engine::Matrix>; $slots] {
                use $crate::cuda::arguments::{InSlot, slot_of};
                let mut operands = [None; $slots];
                $(if let Some(matrix) = self.$field.matrix() {
                    operands[slot_of(|task: &Self| &task.$field)] = Some(matrix);
                })+
                operands
            }
        }

        impl $crate::cuda::arguments::SlotNames for $task {
            const SLOTS: usize = $slots;

            fn declare_slots(parameters: Parameters) -> Parameters {
                use $crate::cuda::arguments::slot_of;
                parameters
                    .int("SLOTS", $slots)
                    $(.int(stringify!($name), slot_of(|task: &Self| &task.$field)))+
            }
        }
    };
}
pub(super) use gpu_task;
