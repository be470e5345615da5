//! Keeps the idle threads of one entrant out of the next one's round.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// By default MKL's idle threads spin for 200 ms, and OpenBLAS's for 2^28 cycles. These settings
/// make it about 6 ms, which still spans the gaps in a round. After a longer gap, waking a thread
/// adds under a hundredth.
const SPIN_SETTINGS: [(&str, &str); 2] =
    [("KMP_BLOCKTIME", "6"), ("OPENBLAS_THREAD_TIMEOUT", "24")];

/// This outlasts the default spin of every peer.
const LONGEST_SPIN: Duration = Duration::from_millis(250);
const POLLING_INTERVAL: Duration = Duration::from_micros(500);

/// Shortens the time for which peers' idle threads spin, unless the environment already sets it.
///
/// # Safety
/// No other thread may be running, since this writes to the environment.
pub unsafe fn shorten_spinning() {
    for (name, value) in SPIN_SETTINGS {
        if std::env::var_os(name).is_none() {
            // SAFETY: the caller has no other thread that could read the environment.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

/// Waits until every other thread of this process sleeps, or else for the longest spin.
pub(super) fn wait_for_idle_threads() {
    let start = Instant::now();
    while running_threads().is_none_or(|count| count > 1) && start.elapsed() < LONGEST_SPIN {
        sleep(POLLING_INTERVAL);
    }
}

/// How many of this process's threads are on a core or waiting for one. Only Linux tells.
fn running_threads() -> Option<usize> {
    let threads = fs::read_dir("/proc/self/task").ok()?.flatten();
    let statuses = threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
    Some(statuses.filter(|status| is_running(status)).count())
}

/// The state follows the thread's name, which is in brackets and may contain any character.
fn is_running(status: &str) -> bool {
    status.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('R'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_state_is_read_after_the_name() {
        assert!(is_running("7 (a) S (b) R 1 7"));
        assert!(!is_running("7 (a) R (b) S 1 7"));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_spinning_thread_is_counted() {
        use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

        let done = AtomicBool::new(false);
        let seen = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    std::hint::spin_loop();
                }
            });
            // A thread that is starting can block on a page fault.
            let seen = (0..10_000).any(|_| running_threads() >= Some(2));
            done.store(true, Relaxed);
            seen
        });
        assert!(seen);
    }
}
