//! Substitution on the CPU. Threads take the tasks by ticket, and each waits for those it needs.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use warpmath_device::Result;
use warpmath_runtime::{RawView, RawViewMut, for_scalar, narrow, widen};
use warpmath_simt::{Global, Shared, ThreadPool};

use super::factors::Factor;
use super::plan::Task;
use super::tuning::{MAX_SPINS, TERMS_PER_RUN};
use crate::common::pack::Number;

/// # Safety
/// `b` and `x` must be on the host, contiguous, and fit the factor. They may be the same.
pub(crate) unsafe fn run(
    pool: &ThreadPool,
    factor: &Factor,
    b: &RawView,
    x: &RawViewMut,
) -> Result<()> {
    let (tasks, element) = (factor.tables.get(factor.tasks), x.element());
    // SAFETY: each task runs once, after those that it needs.
    let solve = |task| unsafe {
        for_scalar!(element, S => substitute::<S>(factor, task, b.origin(), x.origin()))
    };
    if factor.width == 1 {
        tasks.iter().for_each(solve);
        return Ok(());
    }
    let (mut scratch, tickets) = (Shared::lease(tasks.len())?, AtomicUsize::new(0));
    let flags = &mut scratch.values::<u8>()[..tasks.len()];
    flags.fill(0);
    // SAFETY: `AtomicU8` has the layout of `u8`, and the bytes are borrowed mutably.
    let has_ended = unsafe { &*(std::ptr::from_mut(flags) as *const [AtomicU8]) };
    let work = || {
        let mut ended = 0;
        loop {
            let ticket = tickets.fetch_add(1, Relaxed);
            let Some(task) = tasks.get(ticket) else { return };
            while ended < task.needs as usize {
                wait_for(&has_ended[ended]);
                ended += 1;
            }
            solve(task);
            has_ended[ticket].store(1, Release);
        }
    };
    pool.with_helpers(factor.width - 1, &work, work);
    Ok(())
}

fn wait_for(flag: &AtomicU8) {
    for look in 0.. {
        match flag.load(Acquire) {
            0 if look < MAX_SPINS => std::hint::spin_loop(),
            0 => std::thread::yield_now(),
            _ => return,
        }
    }
}

/// # Safety
/// The rows of `task` must be this thread's to write, and all others that they need must be solved.
unsafe fn substitute<S: Number>(factor: &Factor, task: &Task, b: Global<S>, x: Global<S>) {
    let (tables, rows) =
        (&factor.tables, task.first_row as usize..(task.first_row + task.rows) as usize);
    let [reciprocals, scales, values]: [&[S]; 3] =
        [factor.reciprocals, factor.scales, factor.values]
            .map(|table| bytemuck::cast_slice(tables.get(table)));
    let (order, lens) =
        (&tables.get(factor.order)[rows.clone()], &tables.get(factor.lens)[rows.clone()]);
    let (columns, mut first) = (tables.get(factor.columns), task.first_entry as usize);
    // SAFETY: the lengths add up to the entries, and the rows that an entry needs are solved.
    let term = |entry: usize| unsafe {
        *values.get_unchecked(entry) * *x.add(*columns.get_unchecked(entry) as usize)
    };
    for (((at, &row), &len), &reciprocal) in
        rows.clone().zip(order).zip(lens).zip(&reciprocals[rows])
    {
        // Short rows are the usual ones, and a loop would cost them more than their terms.
        let known = match len {
            0 => S::zero(),
            1 => term(first),
            2 => term(first) + term(first + 1),
            3 => term(first) + term(first + 1) + term(first + 2),
            _ => sum_in_runs(first, first + len as usize, term),
        };
        first += len as usize;
        // SAFETY: the row exists in `b` and `x`, and is this thread's to write.
        unsafe {
            let own = *b.add(row as usize);
            *x.add(row as usize) =
                (scales.get(at).map_or(own, |&scale| own * scale) - known) * reciprocal;
        }
    }
}

#[inline(always)]
fn sum_in_runs<S: Number>(first: usize, end: usize, term: impl Fn(usize) -> S) -> S {
    let run = |first: usize| {
        (first..end.min(first + TERMS_PER_RUN)).fold(S::zero(), |sum, entry| sum + term(entry))
    };
    if end - first <= TERMS_PER_RUN {
        return run(first);
    }
    narrow((first..end).step_by(TERMS_PER_RUN).map(|first| widen(run(first))).sum())
}
