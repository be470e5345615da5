//! Gather and scatter on the CPU, with rounding to a narrower type on the way.

use std::ops::Range;

use warpmath_device::{Result, f16};
use warpmath_runtime::{ElementType, RawView, RawViewMut};
use warpmath_simt::convert::f16_from_f64;
use warpmath_simt::{Executor, Global, ThreadPool};

use crate::spmv::cpu::tuning::VALUES_PER_TASK;
use crate::spmv::gather_scatter::{Direction, GatherScatter};
use crate::spmv::plan::Format;

/// A real value, or a part of a complex one.
trait Part: Copy + Into<f64> + Send + Sync {
    fn nearest(value: f64) -> Self;
}

impl Part for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

impl Part for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Part for f16 {
    fn nearest(value: f64) -> Self {
        f16_from_f64(value)
    }
}

/// An input and an output whose rows have `width` real parts each.
#[derive(Clone, Copy)]
struct Rows<F, T> {
    from: Global<F>,
    to: Global<T>,
    width: usize,
    /// The divisor of values that go to a narrower type.
    scale: f64,
}

impl<F: Part, T: Part> Rows<F, T> {
    /// # Safety
    /// Both arrays must be contiguous, on the host, and made of parts of the types `F` and `T`.
    unsafe fn new(from: &RawView, to: &RawViewMut, width: usize, scale: f64) -> Self {
        let width = width * from.element().size() / size_of::<F>();
        Self { from: from.origin(), to: to.origin(), width, scale }
    }

    /// # Safety
    /// Each pair must be a row of `from`, and one of `to` that is this thread's to write.
    #[inline(always)]
    unsafe fn copy(self, pairs: impl Iterator<Item = (usize, usize)>) {
        let fit =
            |value: f64| if size_of::<T>() < size_of::<F>() { value / self.scale } else { value };
        // SAFETY: every part lies in a row of a pair, for which the caller vouches.
        let copy =
            |from, to| unsafe { *self.to.add(to) = T::nearest(fit((*self.from.add(from)).into())) };
        match self.width {
            1 => pairs.for_each(|(from, to)| copy(from, to)),
            width => pairs.for_each(|(from, to)| {
                (0..width).for_each(|part| copy(from * width + part, to * width + part));
            }),
        }
    }
}

/// Evaluates an expression with the [`Rows`] of two arrays, whatever their types.
macro_rules! with_rows {
    ($rows:ident = ($from:expr, $to:expr, $width:expr, $scale:expr) => $body:expr) => {
        with_rows!(@ $rows, $from, $to, $width, $scale, $body,
            F64 f64 F64 f64, F64 f64 F32 f32, F64 f64 F16 f16,
            F32 f32 F32 f32, F32 f32 F16 f16, F16 f16 F16 f16)
    };
    (@ $rows:ident, $from:expr, $to:expr, $width:expr, $scale:expr, $body:expr,
     $($wide:ident $F:ident $narrow:ident $T:ident),*) => {
        match ($from.element().real(), $to.element().real()) {
            $((ElementType::$wide, ElementType::$narrow) => {
                // SAFETY: the types have just been matched, and callers pass contiguous host
                // arrays.
                let $rows = unsafe { Rows::<$F, $T>::new($from, $to, $width, $scale) };
                $body
            })*
            (from, to) => unreachable!("{from} is not stored as {to}"),
        }
    };
}

/// # Safety
/// The arrays must be on the host, and each index must be within its array.
pub(crate) unsafe fn run(pool: &ThreadPool, job: GatherScatter) -> Result<()> {
    let (count, direction, indices) = (job.indices.layout().count(), job.direction, job.indices);
    let is_wide = indices.element() == ElementType::U64;
    let (wide, narrow) = (indices.origin::<u64>(), indices.origin::<u32>());
    let pair = move |at: usize| {
        // SAFETY: `at` is below the number of indices, whose type `is_wide` gives.
        let index =
            unsafe { if is_wide { *wide.add(at) as usize } else { *narrow.add(at) as usize } };
        if direction == Direction::Gather { (index, at) } else { (at, index) }
    };
    let share = |copy: &(dyn Fn(Range<usize>) + Sync)| {
        Executor::Parallel(pool).parallel_for(
            count.div_ceil(VALUES_PER_TASK),
            2 * VALUES_PER_TASK * job.width,
            &|_, runs| {
                copy(runs.start * VALUES_PER_TASK..count.min(runs.end * VALUES_PER_TASK));
                Ok(())
            },
        )
    };
    Ok(with_rows!(rows = (job.from, job.to, job.width, job.scale) => share(&|run| {
        // SAFETY: the rows exist, and those that are written are distinct.
        unsafe { rows.copy(run.map(pair)) }
    }))?)
}

/// Puts the values of `rows` into their slots of `format`.
///
/// # Safety
/// Both arrays must be contiguous and on the host. `starts` must have the index in `values` of each
/// row's first entry, and then that of their end, for the row lengths of `format`.
pub(crate) unsafe fn arrange(
    pool: &ThreadPool,
    format: &Format,
    (rows, starts): (Range<usize>, &[usize]),
    values: &RawView,
    scale: f64,
    slots: &mut RawViewMut,
) -> Result<()> {
    assert!(starts[rows.len()] <= values.shape()[0] && slots.shape() == [format.layout.slots]);
    with_rows!(copier = (values, slots, 1, scale) => {
        format.for_each_run(pool, &rows, &|(row, before), entries, block| {
            let slots = entries.iter().map(|entry| block.slots().start + entry.slot as usize);
            // SAFETY: each entry has a value, and a slot of its own.
            unsafe { copier.copy((starts[row - rows.start] + before..).zip(slots)) }
        })
    })
}
