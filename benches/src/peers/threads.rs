//! Threads for the peers that have none of their own.
//!
//! These run on the pool and the scheduler that our own kernels use. So the caller takes part, a
//! slow thread gets less of the work, and waking a helper costs a peer what it costs us.

use std::ops::Range;
use std::sync::{Mutex, TryLockError};

use anyhow::{Result, bail};
use warpmath::{Element, Real};
use warpmath_runtime::Backend;
use warpmath_simt::{Grid, Shared, ThreadPool};

use crate::Arena;

/// What the scheduler is told of a thread's share, so that even a first call wakes every thread.
/// Small cases also run the peers on one thread.
const CYCLES_PER_THREAD: usize = 200_000;
/// What it is told of the cost of a claim, so that it cuts a share into about seven.
const SETUP_CYCLES: usize = 1000;

/// The arena's threads, each with a `State` such as scratch or a generator.
pub(super) struct Threads<State = ()> {
    pool: ThreadPool,
    states: Vec<Mutex<State>>,
}

impl Threads {
    pub fn new(arena: &Arena) -> Result<Self> {
        Self::with_states(arena, |_| Ok(()))
    }

    /// The sum of `part` over disjoint ranges that cover `0..count`.
    pub fn sum<T: Real>(
        &mut self,
        count: usize,
        part: impl Fn(Range<usize>) -> T + Sync,
    ) -> Result<T> {
        let total = Mutex::new(T::zero());
        self.split(count, |(), range| {
            let sum = part(range);
            *total.lock().expect("no thread panics") += sum;
        })?;
        Ok(total.into_inner().expect("no thread panics"))
    }
}

impl Threads<Shared> {
    /// Each thread has aligned scratch for at least `len` values of `T`.
    pub fn with_scratch<T: Element>(arena: &Arena, len: usize) -> Result<Self> {
        Self::with_states(arena, |_| Ok(Shared::lease(len.max(1) * size_of::<T>())?))
    }
}

impl<State: Send> Threads<State> {
    /// `state` makes the state with a number.
    pub fn with_states(arena: &Arena, state: impl FnMut(usize) -> Result<State>) -> Result<Self> {
        let Backend::Cpu(pool) = Backend::of(&arena.device) else { bail!("it needs the CPU") };
        // The caller has a state, and so has each thread of the pool that might come to help.
        let count = if arena.threads > 1 { arena.threads + 1 } else { 1 };
        let states = (0..count).map(state).map(|state| state.map(Mutex::new));
        Ok(Self { pool: pool.clone(), states: states.collect::<Result<_>>()? })
    }

    /// Passes `work` disjoint ranges that cover `0..count`. One item runs on the calling thread.
    #[inline]
    pub fn split(
        &mut self,
        count: usize,
        work: impl Fn(&mut State, Range<usize>) + Sync,
    ) -> Result<()> {
        let helpers = self.states.len() - 1;
        if helpers == 0 || count <= 1 {
            work(self.states[0].get_mut().expect("no thread panics"), 0..count);
            return Ok(());
        }
        let grid = Grid::new(count, (helpers * CYCLES_PER_THREAD).div_ceil(count))
            .with_setup(SETUP_CYCLES);
        Ok(self.pool.launch_scalar(grid, &|part, _| {
            // A thread comes back to the state that is in its cache.
            let own = rayon::current_thread_index().map_or(0, |index| index + 1);
            let mut states = self.states.iter().cycle().skip(own);
            let free = states.find_map(|state| match state.try_lock() {
                Err(TryLockError::WouldBlock) => None,
                state => Some(state.expect("no thread panics")),
            });
            work(&mut free.expect("there are more states than threads"), part);
        })?)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Condvar;
    use std::time::Duration;

    use warpmath::Cpu;

    use super::*;

    /// A long call comes when the helpers have gone to sleep, and must not be left to one thread.
    #[test]
    fn a_first_call_gets_a_second_thread() -> Result<()> {
        ThreadPool::allow_oversubscription();
        let mut threads = Threads::new(&Arena::new(Cpu::new().into(), Some(2))?)?;
        let (started, changed) = (Mutex::new(0), Condvar::new());
        threads.split(2, |(), _| {
            let mut started = started.lock().unwrap();
            *started += 1;
            changed.notify_all();
            let patience = Duration::from_secs(60);
            let outcome = changed.wait_timeout_while(started, patience, |started| *started < 2);
            assert!(!outcome.unwrap().1.timed_out());
        })
    }

    #[test]
    fn every_item_is_done_once() -> Result<()> {
        for (threads, count) in [(1, 5), (3, 0), (3, 1), (3, 2), (3, 100_000)] {
            let arena = Arena::new(Cpu::new().into(), Some(threads))?;
            let mut threads = Threads::with_states(&arena, |_| Ok(Vec::new()))?;
            threads.split(count, |done, part| done.extend(part))?;
            let states = threads.states.into_iter();
            let mut done: Vec<_> = states.flat_map(|done| done.into_inner().unwrap()).collect();
            done.sort_unstable();
            assert!(done.into_iter().eq(0..count));
        }
        Ok(())
    }
}
