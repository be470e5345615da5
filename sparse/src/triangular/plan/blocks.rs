//! A CPU's schedule: level scheduling of blocks of neighbouring rows, which keeps their locality.
//!
//! A row's stage is the most times that a chain of rows leading to it passes from block to block.
//! The rows of one stage in different blocks are independent. Within a block the rows are sorted by
//! level, so that a core can overlap them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use warpmath_device::Result;

use super::{Schedule, Task, Triangle, sorted_by};
use crate::csr::{Pattern, push, zeros};
use crate::triangular::tuning::{
    BLOCK_ROWS, HANDOVER_COST, MIN_GAIN, MIN_SHARED_COST, MIN_TASK_COST,
};

pub(super) fn schedule(
    routine: &str,
    pattern: &Pattern,
    triangle: Triangle,
    threads: usize,
) -> Result<Schedule> {
    let count = pattern.shape[0];
    let block_of = |row: usize| triangle.row_at(row, count) / BLOCK_ROWS;
    let (mut stages, mut levels) = (zeros::<u32>(routine, count)?, zeros::<u16>(routine, count)?);
    let mut cost = count;
    for row in triangle.rows(count) {
        for other in triangle.needs(pattern, row) {
            let is_near = block_of(other) == block_of(row);
            stages[row] = stages[row].max(stages[other] + u32::from(!is_near));
            levels[row] = levels[row].max(if is_near { levels[other] + 1 } else { 0 });
            cost += 1;
        }
    }
    let key_of = |row| block_of(row) * BLOCK_ROWS + usize::from(levels[row]);
    let order = sorted_by(routine, triangle.rows(count), count, key_of)?;
    let plan =
        |order, tasks, width| Schedule { triangle, order, tasks, launches: Vec::new(), width };

    if threads > 1 && cost >= MIN_SHARED_COST {
        let rows = order.iter().map(|&row| row as usize);
        let by_stage =
            sorted_by(routine, rows, count.div_ceil(BLOCK_ROWS), |row| stages[row] as usize)?;
        let group_of = |row: u32| (stages[row as usize], block_of(row as usize));
        let groups = by_stage.chunk_by(|&a, &b| group_of(a) == group_of(b));
        let (tasks, time) = cut(routine, pattern, triangle, groups, threads)?;
        if cost as f64 >= MIN_GAIN * time as f64 {
            return Ok(plan(by_stage, tasks, (2 * cost / time).min(threads)));
        }
    }
    let all = Task { first_entry: 0, first_row: 0, rows: count as u32, lanes: 0, needs: 0 };
    Ok(plan(order, vec![all], 1))
}

/// Joins `groups` of rows into tasks, and predicts how long so many `threads` take for them. Each
/// row and each entry costs 1.
fn cut<'a>(
    routine: &str,
    pattern: &Pattern,
    triangle: Triangle,
    groups: impl Iterator<Item = &'a [u32]>,
    threads: usize,
) -> Result<(Vec<Task>, usize)> {
    let (mut tasks, mut task_of) = (Vec::new(), zeros::<u32>(routine, pattern.shape[0])?);
    // When each number of tasks has ended, and when each thread is free.
    let (mut ended, mut free) = (vec![0], BinaryHeap::from(vec![Reverse(0); threads]));
    let mut task = Task { first_entry: 0, first_row: 0, rows: 0, lanes: 0, needs: 0 };
    let (mut groups, mut entries) = (groups.peekable(), 0);
    while let Some(group) = groups.next() {
        let number = tasks.len() as u32;
        for &row in group {
            task_of[row as usize] = number;
            let needed = triangle.needs(pattern, row as usize).map(|other| task_of[other]);
            entries += needed.len();
            let earlier = needed.filter(|&other| other != number);
            task.needs = earlier.fold(task.needs, |needs, other| needs.max(other + 1));
        }
        task.rows += group.len() as u32;
        let cost = entries + task.rows as usize;
        if cost < MIN_TASK_COST && groups.peek().is_some() {
            continue;
        }
        let Reverse(start) = free.pop().expect("there is a thread");
        let end = start.max(ended[task.needs as usize] + HANDOVER_COST) + cost;
        free.push(Reverse(end));
        let all_so_far = end.max(ended[tasks.len()]);
        push(routine, &mut ended, all_so_far)?;
        push(routine, &mut tasks, task)?;
        let first_entry = task.first_entry + std::mem::take(&mut entries) as u64;
        task =
            Task { first_entry, first_row: task.first_row + task.rows, rows: 0, needs: 0, ..task };
    }
    let time = ended[tasks.len()];
    Ok((tasks, time))
}

#[test]
fn a_grid_is_shared_out_and_a_chain_is_not() -> Result<()> {
    let width = |offsets: &[usize]| {
        let below = |row: usize, offset: usize| {
            (!(row / offset).is_multiple_of(70)).then(|| (row, row - offset))
        };
        let grid =
            (0..343_000).flat_map(|row| offsets.iter().filter_map(move |&by| below(row, by)));
        let chain = (1..343_000).filter(|_| offsets.is_empty()).map(|row| (row, row - 1));
        let pattern = crate::csr::test_pattern([343_000; 2], grid.chain(chain));
        schedule("test", &pattern, Triangle::Lower, 4).map(|schedule| schedule.width)
    };
    assert_eq!([width(&[1, 70, 4900])?, width(&[])?], [4, 1]);
    Ok(())
}
