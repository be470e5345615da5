//! A GPU's schedule: the rows by level (Anderson and Saad, 1989), in slices of one warp.
//!
//! A row's level is one more than the highest level of the rows that it needs. A slice lies within
//! a level, so its lanes never wait for each other.

use warpmath_device::Result;
use warpmath_runtime::cuda::WARP;

use super::{Schedule, Task, Triangle, sorted_by};
use crate::csr::{Pattern, push, zeros};
use crate::triangular::tuning::{ENTRIES_PER_THREAD, MAX_GPU_LEVELS};

pub(super) fn schedule(routine: &str, pattern: &Pattern, triangle: Triangle) -> Result<Schedule> {
    let (count, mut depth) = (pattern.shape[0], 0);
    let mut levels = zeros::<u32>(routine, count)?;
    for row in triangle.rows(count) {
        levels[row] =
            triangle.needs(pattern, row).map(|other| levels[other] + 1).max().unwrap_or(0);
        depth = depth.max(levels[row] as usize + 1);
    }
    let order = sorted_by(routine, triangle.rows(count), depth, |row| levels[row] as usize)?;

    let (mut tasks, mut launches) = (Vec::new(), Vec::new());
    let (mut first_row, mut first_entry, mut launched, mut squares) = (0, 0, 0, 0);
    let by_level = order.chunk_by(|&a, &b| levels[a as usize] == levels[b as usize]);
    for (level, mut rows) in by_level.enumerate() {
        let before = tasks.len();
        while !rows.is_empty() {
            let lens = rows.iter().map(|&row| triangle.entries(pattern, row as usize).len());
            let task = Task { first_entry, first_row, ..slice(lens.clone()) };
            first_entry += lens.take(task.rows as usize).sum::<usize>() as u64;
            (first_row, rows) = (first_row + task.rows, &rows[task.rows as usize..]);
            push(routine, &mut tasks, task)?;
        }
        squares += (tasks.len() - before).pow(2);
        if (level + 1) % MAX_GPU_LEVELS == 0 || level + 1 == depth {
            push(
                routine,
                &mut launches,
                std::mem::replace(&mut launched, tasks.len())..tasks.len(),
            )?;
        }
    }
    // The width of the level that the average slice is in.
    let width = squares.div_ceil(tasks.len().max(1));
    Ok(Schedule { triangle, order, tasks, launches, width })
}

/// Takes as many of the first rows as fit a warp, with the lanes that the longest of them needs.
fn slice(lens: impl Iterator<Item = usize>) -> Task {
    let (mut rows, mut lanes) = (0, 1);
    for len in lens {
        let wanted = len.div_ceil(ENTRIES_PER_THREAD).next_power_of_two().clamp(lanes, WARP);
        if (rows + 1) * wanted > WARP {
            break;
        }
        (rows, lanes) = (rows + 1, wanted);
    }
    Task { first_entry: 0, first_row: 0, rows: rows as u32, lanes: lanes as u32, needs: 0 }
}

#[test]
fn slices_end_with_their_level_and_widen_for_a_long_row() -> Result<()> {
    let places = (0..39).map(|column| (40, column)).chain([(41, 0), (42, 41)]);
    let pattern = crate::csr::test_pattern([43, 43], places);
    let tasks = schedule("test", &pattern, Triangle::Lower)?.tasks;
    let shapes = tasks.iter().map(|task| (task.first_entry, task.rows, task.lanes));
    assert_eq!(Vec::from_iter(shapes), [(0, 32, 1), (0, 8, 1), (0, 2, 16), (40, 1, 1)]);
    Ok(())
}
