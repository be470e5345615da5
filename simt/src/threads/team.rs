//! A caller's helpers: tasks of a rayon pool that linger after a launch, so that the next one need
//! not wake a thread.

use std::cell::Cell;
use std::hint::spin_loop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::handover::{Handover, Help, Served};
use super::latency::Samples;
use super::shares::Claims;
use crate::tuning::{
    LAUNCHES_PER_SAMPLE, LINGER, MIN_CYCLES_TO_WAKE, SLEEP, SPIN, TENURE, UNTIMED_SPINS, YIELDING,
};

pub(super) type Task = Box<dyn FnOnce() + Send>;

/// Where a team's helpers come from.
#[derive(Clone, Copy)]
pub(super) struct Recruiter<'a> {
    /// Queues a task on the pool.
    pub spawn: &'a dyn Fn(Task),
    /// How long a helper waits for the next launch.
    pub linger: Duration,
}

/// The seats that serve one launch at a time.
pub(super) struct Team {
    handover: Arc<Handover>,
    claims: Claims,
    launches: u64,
    latency: Samples,
    /// The start of the last launch that found no helpers, and the cycles of such launches in a row.
    unaided: Option<(Instant, usize)>,
}

thread_local! {
    /// True while this thread is a helper, and so may be running a job that it found as it lingered.
    static IS_HELPER: Cell<bool> = const { Cell::new(false) };
}

impl Team {
    pub fn new(seats: usize) -> Self {
        let (handover, claims) = (Arc::new(Handover::new(seats)), Claims::new(seats + 1));
        Self { handover, claims, launches: 0, latency: Samples::default(), unaided: None }
    }

    pub fn seats(&self) -> usize {
        self.handover.seats()
    }

    /// True if helpers are lingering, or if a launch of so many `cycles` should wake them.
    pub fn is_worth_calling(&mut self, cycles: usize) -> bool {
        self.handover.is_taken(0) || {
            let now = Instant::now();
            let earlier =
                self.unaided.filter(|&(last, _)| now - last < LINGER).map_or(0, |(_, all)| all);
            self.unaided.insert((now, earlier.saturating_add(cycles))).1 >= MIN_CYCLES_TO_WAKE
        }
    }

    /// Starts a launch.
    pub fn next_launch(&mut self) -> Launch<'_> {
        self.launches += 1;
        let is_timed =
            self.launches.is_multiple_of(LAUNCHES_PER_SAMPLE) && self.handover.is_taken(0);
        let latency = is_timed.then_some(&mut self.latency);
        Launch { handover: &self.handover, claims: &self.claims, number: self.launches, latency }
    }
}

/// A team's only launch of the moment.
pub(super) struct Launch<'a> {
    handover: &'a Arc<Handover>,
    pub claims: &'a Claims,
    pub number: u64,
    /// Where the time of the hand-over goes, if it is to be taken.
    latency: Option<&'a mut Samples>,
}

impl Launch<'_> {
    /// Runs `work`, and lets the first `seats` run `help` meanwhile. A helper's panic is resumed.
    pub fn offer(self, seats: usize, recruiter: Recruiter, help: Help, work: &mut dyn FnMut()) {
        let helpers_panic = Mutex::new(None);
        let help = |seat| {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| help(seat))) {
                *helpers_panic.lock() = Some(panic);
            }
        };
        // SAFETY: this launch borrows the team mutably. Nothing can unwind before `close`.
        let open = || unsafe { self.handover.open(seats, &help) };
        match self.latency {
            Some(samples) => samples.take(open),
            None => open(),
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for seat in (0..seats).filter(|&seat| self.handover.reserve(seat)) {
                let (handover, caller) = (Arc::clone(self.handover), thread::current().id());
                let helper = Helper { handover, seat, caller, linger: recruiter.linger };
                (recruiter.spawn)(Box::new(move || helper.run()));
            }
            work();
        }));
        let (mut spins, mut start) = (0..UNTIMED_SPINS, None);
        self.handover.close(|| match spins.next() {
            Some(_) => spin_loop(),
            None => back_off(start.get_or_insert_with(Instant::now).elapsed()),
        });
        if let Some(panic) = outcome.err().or(helpers_panic.into_inner()) {
            resume_unwind(panic);
        }
    }
}

/// Passes a moment of a wait for helpers. One that takes long may be waiting for this very core.
fn back_off(waited: Duration) {
    match waited {
        _ if waited < SPIN => spin_loop(),
        _ if waited < YIELDING => thread::yield_now(),
        _ => thread::sleep(SLEEP),
    }
}

/// The task for which a seat has been reserved.
struct Helper {
    handover: Arc<Handover>,
    seat: usize,
    caller: ThreadId,
    linger: Duration,
}

impl Helper {
    fn run(self) {
        // A helper within a helper does not linger, which bounds the stack. Nor does one on the
        // caller's own thread, which could only wait for itself.
        let is_nested = IS_HELPER.replace(true);
        let may_linger = !is_nested && thread::current().id() != self.caller;
        let (start, mut served) = (Instant::now(), Served::default());
        let mut idle_since = start;
        loop {
            // SAFETY: the seat is this task's until it leaves.
            let has_served = unsafe { self.handover.serve(self.seat, &mut served) };
            let now = Instant::now();
            idle_since = if has_served { now } else { idle_since };
            if !may_linger || now - idle_since >= self.linger || now - start >= TENURE {
                if self.handover.leave(self.seat, &served) {
                    break;
                }
            } else if now - idle_since < SPIN {
                spin_loop();
            } else if rayon::yield_now() != Some(rayon::Yield::Executed) {
                thread::yield_now();
            }
        }
        IS_HELPER.set(is_nested);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    const ON_NEW_THREADS: Recruiter =
        Recruiter { spawn: &|task| drop(thread::spawn(task)), linger: Duration::ZERO };

    #[test]
    fn a_busy_pool_neither_delays_calls_nor_collects_tasks() {
        let (mut team, queue, helped) = (Team::new(4), RefCell::new(vec![]), Mutex::new(0));
        let help = |_| *helped.lock() += 1;
        let recruiter = Recruiter { spawn: &|task| queue.borrow_mut().push(task), linger: LINGER };
        for _ in 0..1000 {
            team.next_launch().offer(3, recruiter, &help, &mut || {});
        }
        assert_eq!(queue.borrow().len(), 3);

        // A task that starts late serves the call of that moment, and none that has returned.
        let mut start_one = || queue.borrow_mut().remove(0)();
        start_one();
        assert_eq!(*helped.lock(), 0);
        team.next_launch().offer(3, recruiter, &help, &mut start_one);
        assert_eq!(*helped.lock(), 1);
    }

    #[test]
    fn an_idle_helper_leaves() {
        let handover = Arc::new(Handover::new(1));
        assert!(handover.reserve(0));
        let (own, caller) = (Arc::clone(&handover), thread::current().id());
        let helper = Helper { handover: own, seat: 0, caller, linger: LINGER };
        thread::spawn(|| helper.run()).join().unwrap();
        assert!(!handover.is_taken(0));
    }

    #[test]
    fn a_call_waits_for_helpers_that_started_even_if_it_panics() {
        let (mut team, started, ended) = (Team::new(1), Barrier::new(2), AtomicUsize::new(0));
        let help = |_| {
            started.wait();
            thread::sleep(Duration::from_millis(20));
            ended.fetch_add(1, SeqCst);
        };
        team.next_launch().offer(1, ON_NEW_THREADS, &help, &mut || _ = started.wait());
        assert_eq!(ended.load(SeqCst), 1);

        let work = &mut || assert!(started.wait().is_leader() && ended.load(SeqCst) == 0);
        let call = AssertUnwindSafe(|| team.next_launch().offer(1, ON_NEW_THREADS, &help, work));
        assert!(catch_unwind(call).is_err());
        assert_eq!(ended.load(SeqCst), 2);
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller() {
        let (mut team, started) = (Team::new(1), Barrier::new(2));
        let help = |_| {
            started.wait();
            std::panic::panic_any(7u8);
        };
        let work = &mut || _ = started.wait();
        let call = AssertUnwindSafe(|| team.next_launch().offer(1, ON_NEW_THREADS, &help, work));
        assert_eq!(catch_unwind(call).unwrap_err().downcast_ref(), Some(&7u8));
    }
}
