//! Runs launches as they would be divided among threads, but one piece at a time, and times each.
//!
//! The `scaling` program of the benchmarks projects the speed-up on many cores from such a trace.

use std::cell::Cell;
use std::ops::Range;
use std::panic::Location;
use std::time::{Duration, Instant};

use super::shares::Partition;
pub use super::shares::grains_per_claim;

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

thread_local! {
    /// The trace so far, and the end of its last launch.
    static RECORDING: Cell<Option<(Trace, Instant)>> = const { Cell::new(None) };
}

/// Runs `work` on the calling thread alone, and traces its launches.
pub fn record(work: impl FnOnce()) -> Trace {
    RECORDING.set(Some((Trace::default(), Instant::now())));
    work();
    let (trace, end) = RECORDING.take().expect("recordings do not nest");
    Trace { serial_after: end.elapsed(), ..trace }
}

/// Runs and times a launch. Returns false, having done nothing, unless this thread is recording.
pub(super) fn try_launch(
    place: &'static Location<'static>,
    partition: &Partition,
    lead: &mut dyn FnMut(),
    run: &mut dyn FnMut(Range<usize>),
) -> bool {
    let Ok(Some((mut trace, end))) = RECORDING.try_with(Cell::take) else { return false };
    let (serial_before, lead) = (end.elapsed(), timed(lead));
    let mut shares = vec![Vec::new(); partition.threads];
    for (thread, times) in shares.iter_mut().enumerate() {
        for grain in 0..partition.grains(thread) {
            times.push(timed(&mut || run(partition.blocks(thread, grain..grain + 1))));
        }
    }
    trace.launches.push(TracedLaunch { place, serial_before, lead, shares });
    RECORDING.set(Some((trace, Instant::now())));
    true
}

fn timed(work: &mut dyn FnMut()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
