//! Moves values to and from their places, and rounds them on the way.

use std::ops::Range;

use warpmath_device::{Result, f16};
use warpmath_runtime::{ElementType, RawView, RawViewMut};
use warpmath_simt::{Executor, Global, ThreadPool};

use crate::moves::{Direction, Move};
use crate::plan::Format;

/// The places of one item of work.
const RUN: usize = 4096;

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
    /// Goes through the neighbouring `f32` that is odd, so that only the second step rounds.
    fn nearest(value: f64) -> Self {
        let near = value as f32;
        let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
        f16::from_f32(f32::from_bits(toward_zero | u32::from(f64::from(near) != value)))
    }
}

/// Rows of `width` parts each.
#[derive(Clone, Copy)]
struct Rows<F, T> {
    from: Global<F>,
    to: Global<T>,
    width: usize,
    /// The divisor of values that go to a narrower type.
    scale: f64,
}

impl<F: Part, T: Part> Rows<F, T> {
    fn new(from: &RawView, to: &RawViewMut, width: usize, scale: f64) -> Self {
        let width = width * from.element().size() / size_of::<F>();
        Self { from: from.origin(), to: to.origin(), width, scale }
    }

    /// # Safety
    /// Each pair must be a row of `from`, and one of `to` that is this thread's to write.
    #[inline(always)]
    unsafe fn copy(self, pairs: impl Iterator<Item = (usize, usize)>) {
        let fit =
            |value: f64| if size_of::<T>() < size_of::<F>() { value / self.scale } else { value };
        // SAFETY: passed on to the caller.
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
                let $rows = Rows::<$F, $T>::new($from, $to, $width, $scale);
                $body
            })*
            (from, to) => unreachable!("{from} is not stored as {to}"),
        }
    };
}

/// # Safety
/// The arrays must be on the host, and have all the places.
pub(crate) unsafe fn run(pool: &ThreadPool, job: Move) -> Result<()> {
    let (count, direction, places) = (job.places.layout().count(), job.direction, job.places);
    let is_wide = places.element() == ElementType::U64;
    let (wide, narrow) = (places.origin::<u64>(), places.origin::<u32>());
    let pair = move |at: usize| {
        // SAFETY: `at` is below the count.
        let place =
            unsafe { if is_wide { *wide.add(at) as usize } else { *narrow.add(at) as usize } };
        if direction == Direction::Gather { (place, at) } else { (at, place) }
    };
    let share = |copy: &(dyn Fn(Range<usize>) + Sync)| {
        Executor::Parallel(pool).parallel_for(
            count.div_ceil(RUN),
            2 * RUN * job.width,
            &|_, runs| {
                copy(runs.start * RUN..count.min(runs.end * RUN));
                Ok(())
            },
        )
    };
    Ok(with_rows!(rows = (job.from, job.to, job.width, job.scale) => share(&|run| {
        // SAFETY: the rows exist, and those that are written are distinct.
        unsafe { rows.copy(run.map(pair)) }
    }))?)
}

/// Puts the values of `rows` into their slots of `format`. All are on the host.
///
/// `starts` has the place in `values` of each row's first entry, and then that of their end.
pub(crate) fn arrange(
    pool: &ThreadPool,
    format: &Format,
    (rows, starts): (Range<usize>, &[usize]),
    values: &RawView,
    scale: f64,
    slots: &mut RawViewMut,
) -> Result<()> {
    assert!(starts[rows.len()] <= values.shape()[0] && slots.shape() == [format.parts.slots]);
    with_rows!(mover = (values, slots, 1, scale) => format.for_each_run(pool, &rows, &|(row, before), entries, block| {
        let slots = entries.iter().map(|entry| block.slots().start + entry.slot as usize);
        // SAFETY: each entry has a value, and a slot of its own.
        unsafe { mover.copy((starts[row - rows.start] + before..).zip(slots)) }
    }))
}
