//! Scattering and counting on the CPU.
//!
//! Values are combined in the order of the points, so a sum has the bits of a plain loop. Threads share the
//! rows of the output, or when they count, the points.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::ElementType::{F32, F64, I32, I64, U32};
use warpmath_runtime::{RawView, memory};
use warpmath_simt::{CACHE_LINE, Global, Grid, Kernel, Shared, ThreadPool, Warp, copy_strided};

use super::tuning::{CYCLES_PER_POINT, MIN_SHARED_OUTPUT_BYTES, MIN_SHARED_ROW};
use super::{Accumulation, Edges, Locator, OUT, PLACES, Scatter, VALUES};
use crate::indices::{self, TILE_LEN, place_of};

/// The arithmetic of [`Scatter`].
pub trait Combine: Copy {
    #[doc(hidden)]
    fn combined(self, how: Scatter, value: Self) -> Self;
}

macro_rules! combine {
    ($($number:ty),*: |$a:ident, $b:ident| [$add:expr, $min:expr, $max:expr]) => {$(
        impl Combine for $number {
            #[inline(always)]
            fn combined(self, how: Scatter, $b: Self) -> Self {
                let $a = self;
                match how {
                    Scatter::Add => $add,
                    Scatter::Min => $min,
                    Scatter::Max => $max,
                }
            }
        }
    )*};
}
combine!(i32, u32, i64, u64: |a, b| [a.wrapping_add(b), a.min(b), a.max(b)]);
combine!(f32, f64: |a, b| [
    a + b,
    if b < a || b.is_nan() || b == a && b.is_sign_negative() { b } else { a },
    if b > a || b.is_nan() || b == a && b.is_sign_positive() { b } else { a }
]);

pub(super) fn accumulate(pool: &ThreadPool, task: &Accumulation) -> Result<()> {
    let Some(values) = task.values else { return count(pool, task) };
    let combine: CombineRun = match (values.element(), task.out.element()) {
        (F32, F32) => combine_run::<f32, f32>,
        (F32, _) => combine_run::<f32, f64>,
        (F64, _) => combine_run::<f64, f64>,
        (I32, _) => combine_run::<i32, i32>,
        (U32, _) => combine_run::<u32, u32>,
        (I64, _) => combine_run::<i64, i64>,
        _ => combine_run::<u64, u64>,
    };
    let bytes = task.out.layout().count() * task.out.element().size();
    let is_shared = bytes >= MIN_SHARED_OUTPUT_BYTES || task.row.count() >= MIN_SHARED_ROW;
    let parts = if is_shared { pool.threads().min(task.rows.len) } else { 1 };
    let cycles = (task.points.count() / parts).saturating_mul(task.row.count() + CYCLES_PER_POINT);
    Ok(pool
        .launch(Grid::new(parts, cycles), &Parts { task, parts, work: Work::Combine(combine) })?)
}

fn count(
    pool: &ThreadPool,
    task @ Accumulation { call, out, rows, .. }: &Accumulation,
) -> Result<()> {
    // Each part has a count for the points that name no row, and cache lines of its own.
    let (points, pitch) = (task.points.count(), rows.len + 1 + CACHE_LINE);
    let parts = (4 * pool.threads()).min(points / pitch / 8).max(1);
    let mut counts = memory::zeros::<i64>(call.routine, parts * pitch)?;
    let work = Work::Count { counts: Global::new(counts.as_mut_ptr()), pitch };
    pool.launch(Grid::new(parts, points / parts * CYCLES_PER_POINT), &Parts { task, parts, work })?;
    for part in counts.chunks_exact(pitch) {
        for (row, count) in (0..).zip(&part[..rows.len]) {
            // SAFETY: the output is a vector of `i64` with this row.
            unsafe { *out.origin::<i64>().offset(row * rows.strides[0]) += count };
        }
    }
    Ok(())
}

/// Combines the values of a run of points from an offset on, given their rows, if those are in a range.
type CombineRun = unsafe fn(&Accumulation, &RawView, isize, &[usize], &Range<usize>);

/// # Safety
/// The values and the output must have these types, the values must have the run, and `own` must be rows of
/// the output that are this thread's.
unsafe fn combine_run<V: Copy + Into<T>, T: Combine>(
    &Accumulation { how, out, ref points, ref row, rows, .. }: &Accumulation,
    values: &RawView,
    offset: isize,
    named: &[usize],
    own: &Range<usize>,
) {
    let (values, out, stride) =
        (values.origin::<V>(), out.origin::<T>(), points.inner().strides[VALUES]);
    let starts = (0..).zip(named).filter(|(_, row)| own.contains(row));
    let starts =
        starts.map(|(point, &row)| (offset + point * stride, row as isize * rows.strides[0]));
    let combine = |from: isize, to: isize| {
        // SAFETY: the caller vouches for the point's values and for the row.
        unsafe { *out.offset(to) = (*out.offset(to)).combined(how, (*values.offset(from)).into()) }
    };
    if row.count() == 1 {
        return starts.for_each(|(from, to)| combine(from, to));
    }
    let strides = row.inner().strides;
    for (from, to) in starts {
        for run in row.runs(0..row.count()) {
            let (from, to) = (from + run.offsets[VALUES], to + run.offsets[OUT]);
            (0..run.len as isize)
                .for_each(|step| combine(from + step * strides[VALUES], to + step * strides[OUT]));
        }
    }
}

enum Work {
    Combine(CombineRun),
    /// Each part has so many of the counts.
    Count {
        counts: Global<i64>,
        pitch: usize,
    },
}

struct Parts<'a> {
    task: &'a Accumulation<'a>,
    parts: usize,
    work: Work,
}

impl Kernel for Parts<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, parts: Range<usize>, _: &mut Shared) {
        let (task @ Accumulation { points, rows, .. }, mut named) = (self.task, [0; TILE_LEN]);
        for part in parts {
            let share = |len: usize| {
                part * len.div_ceil(self.parts)..len.min((part + 1) * len.div_ceil(self.parts))
            };
            let Range { start, end } = if matches!(self.work, Work::Count { .. }) {
                share(points.count())
            } else {
                0..points.count()
            };
            for first in (start..end).step_by(TILE_LEN) {
                for run in points.runs(first..end.min(first + TILE_LEN)) {
                    let named = &mut named[..run.len];
                    // SAFETY: the loops were made from the views, a row is at most their number, and no other
                    // part has these counts or these rows.
                    unsafe {
                        locate(task, run.offsets[PLACES], named);
                        match (&self.work, task.values) {
                            (&Work::Count { counts, pitch }, _) => {
                                let counts = counts.add(part * pitch);
                                named.iter().for_each(|&row| *counts.add(row) += 1);
                            }
                            (Work::Combine(combine), Some(values)) => {
                                combine(task, values, run.offsets[VALUES], named, &share(rows.len))
                            }
                            (Work::Combine(_), None) => unreachable!("only a count has no values"),
                        }
                    }
                }
            }
        }
    }
}

/// Finds the rows that a run of points names. One that names none gets the number of rows.
///
/// # Safety
/// The places must have the run from `offset` on, and it must be at most a tile.
#[inline(always)]
unsafe fn locate(
    Accumulation { places, locator, points, rows, .. }: &Accumulation,
    offset: isize,
    named: &mut [usize],
) {
    /// # Safety
    /// The places must be of type `T`, and have the run.
    #[inline(always)]
    unsafe fn in_bins<T: Copy + Into<f64>>(
        edges: &Edges,
        places: &RawView,
        [offset, stride]: [isize; 2],
        named: &mut [usize],
    ) {
        let (mut first, mut tile) =
            (places.origin::<T>().offset(offset), std::mem::MaybeUninit::<[T; TILE_LEN]>::uninit());
        // SAFETY: the caller vouches for the run, which the tile holds.
        unsafe {
            if stride != 1 {
                copy_strided(
                    size_of::<T>(),
                    (first.cast(), stride),
                    (tile.as_mut_ptr().cast(), 1),
                    named.len(),
                );
                first = tile.as_mut_ptr().cast();
            }
            edges.locate(std::slice::from_raw_parts(first, named.len()), named);
        }
    }
    let stride = points.inner().strides[PLACES];
    // SAFETY: the caller vouches for the run.
    unsafe {
        match locator {
            Locator::Bins(edges) if places.element() == F32 => {
                in_bins::<f32>(edges, places, [offset, stride], named)
            }
            Locator::Bins(edges) => in_bins::<f64>(edges, places, [offset, stride], named),
            _ => {
                let (tile, wraps) =
                    (&mut [0; TILE_LEN][..named.len()], matches!(locator, Locator::Indices));
                indices::read(places, offset, stride, tile);
                named
                    .iter_mut()
                    .zip(tile)
                    .for_each(|(row, index)| *row = place_of(*index, rows.len, wraps));
            }
        }
    }
}
