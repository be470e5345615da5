//! Checks the hand-over of launches with loom, which tries the interleavings of its threads and the
//! values that the memory model lets each load see.

#[path = "../src/threads/handover.rs"]
mod handover;
#[path = "../src/threads/shares.rs"]
mod shares;

mod sync {
    pub use loom::cell::UnsafeCell;
    pub use loom::sync::atomic::{AtomicBool, AtomicU64, Ordering, fence};
}

use std::sync::Arc;

use handover::{Handover, Served};
use loom::thread::{JoinHandle, spawn, yield_now};
use shares::{Claims, Partition};
use sync::{AtomicBool, Ordering::Relaxed, UnsafeCell};

/// A count whose races loom reports.
#[derive(Default)]
struct Plain(UnsafeCell<usize>);

// SAFETY: loom runs one thread at a time, and fails the test where a real access would race.
unsafe impl Sync for Plain {}

impl Plain {
    fn increment(&self) -> usize {
        // SAFETY: loom runs one thread at a time.
        self.0.with_mut(|count| unsafe {
            *count += 1;
            *count
        })
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

/// Starts a helper if the seat is vacant. It looks for work so many `times`, and then leaves.
fn recruit(handover: &Arc<Handover>, seat: usize, times: usize) -> Option<JoinHandle<()>> {
    let own = Arc::clone(handover);
    let helper = move || {
        let served = &mut Served::default();
        for turn in 1.. {
            // SAFETY: the seat was reserved for this thread.
            unsafe { own.serve(seat, served) };
            if turn >= times && own.leave(seat, served) {
                break;
            }
        }
    };
    handover.reserve(seat).then(|| spawn(helper))
}

/// Each block must run once, after the caller's writes and before its reads.
fn launches(seats: usize, launches: u64, blocks: usize) {
    check(move || {
        let (handover, claims) = (Arc::new(Handover::new(seats)), Claims::new(seats + 1));
        let (partition, mut helpers) = (Partition::new(blocks, seats + 1, 1), Vec::new());
        let visits = Vec::from_iter((0..blocks * launches as usize).map(|_| Plain::default()));
        for (launch, visits) in (1..).zip(visits.chunks(blocks)) {
            visits.iter().for_each(|visits| _ = visits.increment());
            let drain = |thread| {
                claims.drain(launch, &partition, thread, |own| {
                    own.for_each(|block| _ = visits[block].increment());
                });
            };
            let help = |seat| drain(seat + 1);
            // SAFETY: it is closed below.
            unsafe { handover.open(seats, &help) };
            helpers
                .extend((0..seats).filter_map(|seat| recruit(&handover, seat, launches as usize)));
            drain(0);
            handover.close(yield_now);
            assert!(visits.iter().all(|visits| visits.increment() == 3));
        }
        helpers.into_iter().for_each(|helper| helper.join().unwrap());
    });
}

#[test]
fn a_helper_that_lingers_sees_each_launch_whole_or_not_at_all() {
    launches(1, 2, 2);
}

#[test]
fn threads_that_steal_from_each_other_run_each_block_once() {
    launches(1, 1, 4);
    launches(2, 1, 1);
}

/// The caller here does no work, so it would wait for ever for a helper that has left unseen.
#[test]
fn a_helper_that_leaves_is_replaced() {
    check(|| {
        let (handover, is_done) = (Arc::new(Handover::new(1)), AtomicBool::new(false));
        let (first, help) = (recruit(&handover, 0, 1), |_| is_done.store(true, Relaxed));
        // SAFETY: it is closed below.
        unsafe { handover.open(1, &help) };
        let second = recruit(&handover, 0, 1);
        first.into_iter().chain(second).for_each(|helper| helper.join().unwrap());
        handover.close(yield_now);
        assert!(is_done.load(Relaxed));
    });
}
