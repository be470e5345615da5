//! Substitution on the CPU, a row at a time. Threads share the rows of a wide level.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{RawView, RawViewMut, for_scalar, narrow, widen};
use warpmath_simt::{Executor, Global, ThreadPool};

use super::factors::Factor;
use super::tuning::TERMS_PER_RUN;
use crate::common::pack::Number;

/// # Safety
/// `b` and `x` must be on the host, contiguous, and fit the factor. They may be the same.
pub(crate) unsafe fn run(
    pool: &ThreadPool,
    factor: &Factor,
    b: &RawView,
    x: &RawViewMut,
) -> Result<()> {
    let cycles = 8 + 3 * factor.columns.len / factor.order.len.max(1);
    // SAFETY: the earlier stages have ended, and the rows of a wide one need none of its others.
    let solve = |rows| unsafe {
        for_scalar!(x.element(), S => substitute::<S>(factor, rows, b.origin(), x.origin()))
    };
    for stage in &factor.stages {
        if !stage.is_wide {
            solve(stage.rows.clone());
            continue;
        }
        Executor::Parallel(pool).parallel_for(stage.rows.len(), cycles, &|_, rows| {
            solve(stage.rows.start + rows.start..stage.rows.start + rows.end);
            Ok(())
        })?;
    }
    Ok(())
}

/// # Safety
/// `rows` must be this thread's to write, and all others that they need must be solved.
unsafe fn substitute<S: Number>(factor: &Factor, rows: Range<usize>, b: Global<S>, x: Global<S>) {
    let tables = &factor.tables;
    let (order, starts) = (tables.get(factor.order), tables.get(factor.starts));
    let [reciprocals, scales, values]: [&[S]; 3] =
        [factor.reciprocals, factor.scales, factor.values]
            .map(|table| bytemuck::cast_slice(tables.get(table)));
    let columns = tables.get(factor.columns);
    let sum = |entries: Range<usize>| {
        let entries = columns[entries.clone()].iter().zip(&values[entries]);
        // SAFETY: the rows that an entry needs are solved.
        let solved = |column: u32| unsafe { *x.add(column as usize) };
        entries.fold(S::zero(), |sum, (&column, &value)| sum + value * solved(column))
    };
    for at in rows {
        let (row, entries) = (order[at] as usize, starts[at]..starts[at + 1]);
        let known =
            if entries.len() <= TERMS_PER_RUN { sum(entries) } else { sum_in_runs(entries, &sum) };
        // SAFETY: the row exists in `b` and `x`, and is this thread's to write.
        unsafe {
            let own = scales.get(at).map_or(*b.add(row), |&scale| *b.add(row) * scale);
            *x.add(row) = (own - known) * reciprocals[at];
        }
    }
}

#[inline(never)]
fn sum_in_runs<S: Number>(entries: Range<usize>, sum: &impl Fn(Range<usize>) -> S) -> S {
    let runs = entries
        .clone()
        .step_by(TERMS_PER_RUN)
        .map(|first| first..entries.end.min(first + TERMS_PER_RUN));
    narrow(runs.map(|run| widen(sum(run))).sum())
}
