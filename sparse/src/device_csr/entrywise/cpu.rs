//! Transposition by a counting sort, and addition by merging rows, on the CPU.

use std::cmp::Ordering;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::ElementType::{self, U32, U64};
use warpmath_simt::{Global, Grid, ThreadPool};

use crate::common::tasks::for_each;
use crate::csr::conjugate;
use crate::device_csr::raw::{HostRows, RawCsr, vector, zeroed};
use crate::device_csr::scan::exclusive_scan;

pub(super) fn transpose<S: Scalar>(routine: &str, a: &RawCsr, conjugates: bool) -> Result<RawCsr> {
    let (backend, [height, width], rows) = (a.backend(), a.shape(), a.pattern.rows().on_cpu());
    let mut starts = zeroed(routine, backend, U64, width + 1)?;
    let mut columns = vector(routine, backend, U32, a.nnz())?;
    let mut values = vector(routine, backend, ElementType::of::<S>(), a.nnz())?;
    // Each row's next free place. It ends as the start of the row after it.
    let next = &mut starts.on_cpu_mut::<usize>()[1..];
    rows.columns.iter().for_each(|&column| next[column as usize] += 1);
    next.iter_mut().fold(0, |start, len| start + std::mem::replace(len, start));
    let (from, to_columns, to) =
        (a.values.on_cpu::<S>(), columns.on_cpu_mut(), values.on_cpu_mut());
    for row in 0..height {
        for (&column, &value) in rows.row(row).iter().zip(&from[rows.entries(row)]) {
            let place = &mut next[column as usize];
            to_columns[*place] = row as u32;
            to[*place] = if conjugates { conjugate(value) } else { value };
            *place += 1;
        }
    }
    // SAFETY: a stable sort by column leaves the new rows sorted.
    Ok(unsafe { a.result([width, height], [starts, columns, values]) })
}

/// Visits each column that either matrix has in `row`, in order, with their entries there.
#[inline(always)]
fn merge([a, b]: [HostRows; 2], row: usize, mut visit: impl FnMut(u32, [Option<usize>; 2])) {
    let (mut left, mut right) = (a.entries(row), b.entries(row));
    while !(left.is_empty() && right.is_empty()) {
        let own = if left.is_empty() { u32::MAX } else { a.columns[left.start] };
        let other = if right.is_empty() { u32::MAX } else { b.columns[right.start] };
        match own.cmp(&other) {
            Ordering::Less => visit(own, [left.next(), None]),
            Ordering::Equal => visit(own, [left.next(), right.next()]),
            Ordering::Greater => visit(other, [None, right.next()]),
        }
    }
}

pub(super) fn add<S: Scalar>(
    routine: &str,
    pool: &ThreadPool,
    [a, b]: [&RawCsr; 2],
    [alpha, beta]: [S; 2],
) -> Result<RawCsr> {
    let (backend, height) = (a.backend(), a.shape()[0]);
    let operands = [a, b].map(|matrix| matrix.pattern.rows().on_cpu());
    let grid = Grid::new(height, 8 + 4 * (a.nnz() + b.nnz()) / height.max(1));
    let mut starts = zeroed(routine, backend, U64, height + 1)?;
    let lens = Global::new(starts.on_cpu_mut::<usize>().as_mut_ptr());
    pool.launch_scalar(grid, &|rows, _| {
        for row in rows {
            let mut len = 0;
            merge(operands, row, |_, _| len += 1);
            // SAFETY: each row belongs to one thread.
            unsafe { *lens.add(row) = len };
        }
    })?;
    let entries = exclusive_scan(routine, backend, &mut starts)?;
    let mut columns = vector(routine, backend, U32, entries)?;
    let mut values = vector(routine, backend, ElementType::of::<S>(), entries)?;
    let to_columns = Global::new(columns.on_cpu_mut::<u32>().as_mut_ptr());
    let to = Global::new(values.on_cpu_mut::<S>().as_mut_ptr());
    let [of_a, of_b] = [a, b].map(|matrix| matrix.values.on_cpu::<S>());
    pool.launch_scalar(grid, &|rows, _| {
        let mut place = starts.on_cpu::<usize>()[rows.start];
        for row in rows {
            merge(operands, row, |column, [left, right]| {
                let sum = left.map_or(S::zero(), |entry| alpha * of_a[entry])
                    + right.map_or(S::zero(), |entry| beta * of_b[entry]);
                // SAFETY: the first pass has made room for this row, which is this thread's.
                unsafe { (*to_columns.add(place), *to.add(place)) = (column, sum) };
                place += 1;
            });
        }
    })?;
    // SAFETY: merged rows are sorted.
    Ok(unsafe { a.result(a.shape(), [starts, columns, values]) })
}

pub(super) fn scale<S: Scalar>(
    routine: &str,
    pool: &ThreadPool,
    values: &mut [S],
    alpha: S,
) -> Result<()> {
    const RUN: usize = 1 << 14;
    let scale = |run: &mut &mut [S]| run.iter_mut().for_each(|value| *value *= alpha);
    for_each(routine, pool, values.chunks_mut(RUN), RUN, scale)
}
