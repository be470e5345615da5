//! How long a cache line takes to come from a helper's core.
//!
//! It takes several times as long between two dies as within one. The system's description of the
//! caches does not say which cores the threads are on, least of all in a virtual machine. So callers
//! time some of their hand-overs, each of which takes one line from the helpers.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::tuning::{LATENCY_LIFETIME, LATENCY_SAMPLES};

/// The latest estimate of any team, and when it was made.
static LATEST: Mutex<Option<(Instant, Duration)>> = Mutex::new(None);

/// The latest estimate, or zero if it is old. Work that has kept to one thread because of it then
/// tries the helpers again, which makes a new one.
pub(super) fn latest() -> Duration {
    let latest = LATEST.try_lock().and_then(|latest| *latest);
    latest.filter(|(made, _)| made.elapsed() < LATENCY_LIFETIME).map_or(Duration::ZERO, |own| own.1)
}

/// One team's timings since its last estimate.
#[derive(Default)]
pub(super) struct Samples {
    times: [Duration; LATENCY_SAMPLES],
    count: usize,
}

impl Samples {
    /// Times a `transfer` of one line.
    pub fn take(&mut self, transfer: impl FnOnce()) {
        // The first two readings time the clock itself.
        let [before, start] = [Instant::now(), Instant::now()];
        transfer();
        let end = Instant::now();
        if let Some(median) = self.add((end - start).saturating_sub(start - before))
            && let Some(mut latest) = LATEST.try_lock()
        {
            *latest = Some((end, median));
        }
    }

    /// Returns the median whenever a set is full.
    fn add(&mut self, time: Duration) -> Option<Duration> {
        self.times[self.count] = time;
        self.count = (self.count + 1) % LATENCY_SAMPLES;
        (self.count == 0).then(|| *self.times.select_nth_unstable(LATENCY_SAMPLES / 2).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interruption_does_not_move_the_estimate() {
        let mut samples = Samples::default();
        let times = [30, 9000, 20, 0, 25, 130, 140, 0, 120, 150].map(Duration::from_nanos);
        let estimates = Vec::from_iter(times.into_iter().filter_map(|time| samples.add(time)));
        assert_eq!(estimates, [25, 130].map(Duration::from_nanos));
    }
}
