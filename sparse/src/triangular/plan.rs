//! Schedules of a triangular solve: an order of the rows, cut into tasks.
//!
//! Threads take the tasks in order, and a task waits only for earlier ones. So no schedule needs a
//! barrier, and none can deadlock however few threads run.

mod blocks;
mod slices;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::Backend;
use warpmath_runtime::cuda::cuda_struct;

use crate::csr::{Pattern, zeros};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Triangle {
    Lower,
    Upper,
}

impl Triangle {
    /// The entries of `row` that lie in this triangle, without the diagonal.
    pub fn entries(self, pattern: &Pattern, row: usize) -> Range<usize> {
        let all = pattern.entries(row);
        let up_to = |end| {
            all.start + pattern.columns[all.clone()].partition_point(|&at| (at as usize) < end)
        };
        if self == Self::Lower { all.start..up_to(row) } else { up_to(row + 1)..all.end }
    }

    /// The rows that `row` needs.
    fn needs(self, pattern: &Pattern, row: usize) -> impl ExactSizeIterator<Item = usize> {
        pattern.columns[self.entries(pattern, row)].iter().map(|&column| column as usize)
    }

    /// The row that plain substitution solves at `step`, and also the step of a row.
    fn row_at(self, step: usize, count: usize) -> usize {
        if self == Self::Lower { step } else { count - 1 - step }
    }

    /// The rows in the order of plain substitution.
    fn rows(self, count: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..count).map(move |step| self.row_at(step, count))
    }
}

/// Consecutive rows of the order, for one thread of a CPU or one warp of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Task {
    pub first_entry: u64,
    pub first_row: u32,
    pub rows: u32,
    /// On a GPU, the threads of each row.
    pub lanes: u32,
    /// On a CPU, the number of tasks, from the first, that must have ended before it starts.
    pub needs: u32,
}

cuda_struct!(Task { first_entry, first_row, rows, lanes, needs });

#[derive(Debug)]
pub(crate) struct Schedule {
    pub triangle: Triangle,
    pub order: Vec<u32>,
    pub tasks: Vec<Task>,
    /// The tasks of each launch on a GPU.
    pub launches: Vec<Range<usize>>,
    /// How many tasks are worth running at a time.
    pub width: usize,
}

impl Schedule {
    pub fn new(
        routine: &str,
        backend: Backend,
        pattern: &Pattern,
        triangle: Triangle,
    ) -> Result<Self> {
        match backend {
            Backend::Cpu(pool) => blocks::schedule(routine, pattern, triangle, pool.threads()),
            Backend::Cuda(_) => slices::schedule(routine, pattern, triangle),
        }
    }
}

/// A stable counting sort of `rows` by keys below `keys`.
pub(crate) fn sorted_by(
    routine: &str,
    rows: impl ExactSizeIterator<Item = usize> + Clone,
    keys: usize,
    key_of: impl Fn(usize) -> usize,
) -> Result<Vec<u32>> {
    let (mut next, mut order) = (zeros::<u32>(routine, keys)?, zeros(routine, rows.len())?);
    rows.clone().for_each(|row| next[key_of(row)] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for row in rows {
        let place = &mut next[key_of(row)];
        order[*place as usize] = row as u32;
        *place += 1;
    }
    Ok(order)
}

/// The place of each row in `order`.
pub(crate) fn places_in(routine: &str, order: &[u32]) -> Result<Vec<u32>> {
    let mut places = zeros(routine, order.len())?;
    (0..).zip(order).for_each(|(place, &row)| places[row as usize] = place);
    Ok(places)
}
