//! Lets idle threads of a pool join a call that is under way.
//!
//! Rayon's scopes wait for every task that was spawned, even one that a busy pool never starts,
//! and a waiting worker runs the program's other jobs. Both can deadlock the caller. Here a call
//! posts an offer on a board, and the pool's tasks serve whichever offers they find when they start.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

type Help<'a> = &'a (dyn Fn() + Sync);
type Task = Box<dyn FnOnce() + Send>;

/// The calls that want help from one pool.
#[derive(Default)]
pub(crate) struct Board {
    state: Mutex<State>,
    /// Signalled when the last helper leaves an offer.
    deserted: Condvar,
}

#[derive(Default)]
struct State {
    offers: Vec<Offer>,
    next_id: u64,
    /// Tasks that the pool has not started. Counting them bounds the queue of a pool that is busy.
    queued: usize,
}

struct Offer {
    id: u64,
    /// The lifetime is erased: it is borrowed from the call, which outlives the offer.
    help: Help<'static>,
    vacancies: usize,
    helpers: usize,
    panic: Option<Box<dyn Any + Send>>,
}

impl Board {
    /// Runs `work`, and lets up to `count` tasks run `help` meanwhile. `spawn` queues a task on a
    /// pool of `threads` threads.
    pub fn offer<R>(
        self: &Arc<Self>,
        count: usize,
        threads: usize,
        help: Help,
        spawn: &dyn Fn(Task),
        work: impl FnOnce() -> R,
    ) -> R {
        // SAFETY: only helpers counted in the offer use the reference, and `withdraw` waits for
        // them. It runs before this function returns, since `work` cannot unwind past it.
        let help = unsafe { std::mem::transmute::<Help, Help<'static>>(help) };
        let (id, tasks) = self.post(help, count, threads);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for _ in 0..tasks {
                let board = Arc::clone(self);
                spawn(Box::new(move || board.serve()));
            }
            work()
        }));
        match (outcome, self.withdraw(id).panic) {
            (Err(panic), _) | (_, Some(panic)) => resume_unwind(panic),
            (Ok(result), None) => result,
        }
    }

    /// Returns the offer's id, and how many more tasks to queue.
    fn post(&self, help: Help<'static>, vacancies: usize, threads: usize) -> (u64, usize) {
        let mut state = self.state.lock();
        let id = state.next_id;
        state.next_id += 1;
        state.offers.push(Offer { id, help, vacancies, helpers: 0, panic: None });
        let wanted: usize = state.offers.iter().map(|offer| offer.vacancies).sum();
        let tasks = wanted.min(threads).saturating_sub(state.queued);
        state.queued += tasks;
        (id, tasks)
    }

    /// Closes an offer, and waits for the helpers that took it.
    fn withdraw(&self, id: u64) -> Offer {
        let mut state = self.state.lock();
        loop {
            let index = state.index_of(id);
            state.offers[index].vacancies = 0;
            if state.offers[index].helpers == 0 {
                return state.offers.remove(index);
            }
            self.deserted.wait(&mut state);
        }
    }

    /// A task of the pool: helps until no offer has a vacancy.
    fn serve(&self) {
        let mut state = self.state.lock();
        state.queued -= 1;
        while let Some(offer) = state.offers.iter_mut().find(|offer| offer.vacancies > 0) {
            offer.vacancies -= 1;
            offer.helpers += 1;
            let (id, help) = (offer.id, offer.help);
            let outcome = MutexGuard::unlocked(&mut state, || catch_unwind(AssertUnwindSafe(help)));

            let index = state.index_of(id);
            let offer = &mut state.offers[index];
            offer.helpers -= 1;
            offer.panic = offer.panic.take().or(outcome.err());
            if offer.helpers == 0 {
                self.deserted.notify_all();
            }
        }
    }
}

impl State {
    fn index_of(&self, id: u64) -> usize {
        let index = self.offers.iter().position(|offer| offer.id == id);
        index.expect("an offer stays until its caller and its helpers are done")
    }
}

impl std::fmt::Debug for Board {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Board").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    fn on_new_thread(task: Task) {
        std::thread::spawn(task);
    }

    #[test]
    fn a_busy_pool_neither_delays_calls_nor_collects_tasks() {
        let (board, queue, helped) = (Arc::<Board>::default(), RefCell::new(vec![]), Mutex::new(0));
        let (help, enqueue) = (|| *helped.lock() += 1, |task| queue.borrow_mut().push(task));
        for call in 0..1000 {
            assert_eq!(board.offer(3, 4, &help, &enqueue, || call), call);
        }
        assert_eq!(queue.borrow().len(), 3);

        // A task that starts late serves the call of that moment, and none that has returned.
        let start_one = || queue.borrow_mut().pop().unwrap()();
        start_one();
        assert_eq!(*helped.lock(), 0);
        board.offer(1, 4, &help, &enqueue, start_one);
        assert_eq!(*helped.lock(), 1);
    }

    #[test]
    fn a_call_waits_for_helpers_that_started_even_if_it_panics() {
        let (board, started, ended) =
            (Arc::<Board>::default(), Barrier::new(2), AtomicUsize::new(0));
        let help = || {
            started.wait();
            std::thread::sleep(std::time::Duration::from_millis(20));
            ended.fetch_add(1, SeqCst);
        };
        board.offer(1, 2, &help, &on_new_thread, || started.wait());
        assert_eq!(ended.load(SeqCst), 1);

        let work = || assert!(started.wait().is_leader() && ended.load(SeqCst) == 0);
        let call = AssertUnwindSafe(|| board.offer(1, 2, &help, &on_new_thread, work));
        assert!(catch_unwind(call).is_err());
        assert_eq!(ended.load(SeqCst), 2);
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller() {
        let (board, started) = (Arc::<Board>::default(), Barrier::new(2));
        let help = || {
            started.wait();
            std::panic::panic_any(7u8);
        };
        let call = AssertUnwindSafe(|| board.offer(1, 2, &help, &on_new_thread, || started.wait()));
        assert_eq!(catch_unwind(call).unwrap_err().downcast_ref(), Some(&7u8));
    }
}
