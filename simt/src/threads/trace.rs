//! Runs launches as they would be divided among threads, but on one or two, and times each piece.
//!
//! The `scaling` program of the benchmarks projects the speed-up on many cores from such a trace.

use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::launch::Blocks;
use super::shares::Partition;
pub use super::shares::grains_per_claim;
use crate::{Error, Shared, ThreadPool};

/// The times of a piece of work.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The launches that more than one thread would run, in order.
    pub launches: Vec<TracedLaunch>,
    /// The calling thread's work after the last of them.
    pub serial_after: Duration,
}

/// The times of one launch.
#[derive(Clone, Debug)]
pub struct TracedLaunch {
    /// The code that launched it.
    pub place: &'static Location<'static>,
    /// The calling thread's work since the launch before.
    pub serial_before: Duration,
    /// The work that the calling thread does before it turns to its share.
    pub lead: Duration,
    /// The grains of each thread's share.
    pub shares: Vec<Vec<Duration>>,
}

/// Where the pieces of a trace run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cores {
    /// All run on the calling thread, so no data moves between caches.
    One,
    /// Every second share runs on a helper, beside the one before it. The times then include data
    /// that moves between two caches. The pool must have an idle thread.
    Two,
}

thread_local! {
    /// The trace so far, and the end of its last launch.
    static RECORDING: Cell<Option<(Trace, Cores, Instant)>> = const { Cell::new(None) };
}

/// Runs `work`, and traces its launches.
pub fn record(cores: Cores, work: impl FnOnce()) -> Trace {
    RECORDING.set(Some((Trace::default(), cores, Instant::now())));
    work();
    let (trace, _, end) = RECORDING.take().expect("recordings do not nest");
    Trace { serial_after: end.elapsed(), ..trace }
}

/// Runs and times a launch. Returns `None`, having done nothing, unless this thread is recording.
#[track_caller]
pub(super) fn try_launch(
    pool: &ThreadPool,
    partition: &Partition,
    shared_bytes: usize,
    lead: &mut dyn FnMut(),
    run: Blocks,
) -> Option<Result<(), Error>> {
    let (mut trace, cores, end) = RECORDING.try_with(Cell::take).ok()??;
    let (place, serial_before, lead) = (Location::caller(), end.elapsed(), timed(lead));
    let time_share = |thread: usize| {
        let (shared, grains) = (&mut Shared::lease(shared_bytes)?, partition.grains(thread));
        let time = |grain| timed(&mut || run(partition.blocks(thread, grain..grain + 1), shared));
        Ok((0..grains).map(time).collect())
    };
    let mut shares = Vec::new();
    while shares.len() < partition.threads {
        let thread = shares.len();
        if cores == Cores::Two && thread + 1 < partition.threads {
            shares.extend(side_by_side(pool, &|side| time_share(thread + side)));
        } else {
            shares.push(time_share(thread));
        }
    }
    let outcome = shares.into_iter().collect::<Result<_, Error>>().map(|shares| {
        trace.launches.push(TracedLaunch { place, serial_before, lead, shares });
    });
    RECORDING.set(Some((trace, cores, Instant::now())));
    Some(outcome)
}

/// Runs `work(0)` on this thread, and at the same time `work(1)` on a helper.
fn side_by_side<R: Send>(pool: &ThreadPool, work: &(dyn Fn(usize) -> R + Sync)) -> [R; 2] {
    let (has_started, other) = (AtomicBool::new(false), Mutex::new(None));
    let help = || {
        has_started.store(true, Relaxed);
        *other.lock() = Some(work(1));
    };
    let own = pool.with_helpers(1, &help, || {
        while !has_started.load(Relaxed) {
            std::thread::yield_now();
        }
        work(0)
    });
    [own, other.into_inner().expect("the call waits for a helper that has started")]
}

fn timed(work: &mut dyn FnMut()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
