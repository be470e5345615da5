//! Keeps the caller's arrays alive until a GPU's work on them has ended.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;
use warpmath_runtime::cuda::GpuEvent;

/// How often a thread frees the arrays of the last calls, which no later call does.
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);
/// So many calls may be in flight however much they keep, so that the GPU never runs dry.
const FREE_CALLS: usize = 2;

pub struct Work {
    pub end: GpuEvent,
    pub bytes: usize,
    pub _arrays: Vec<Py<PyAny>>,
}

struct InFlight {
    calls: VecDeque<Work>,
    bytes: usize,
    has_sweeper: bool,
}

/// No Python code runs under this lock, so it cannot deadlock with the GIL.
static IN_FLIGHT: Mutex<InFlight> =
    Mutex::new(InFlight { calls: VecDeque::new(), bytes: 0, has_sweeper: false });

/// Waits for older calls while those in flight keep more than `max_bytes`. Otherwise a loop that runs
/// ahead of the GPU would keep all its temporaries.
pub fn keep(py: Python, work: Work, max_bytes: usize) {
    let mut all = IN_FLIGHT.lock();
    all.bytes += work.bytes;
    all.calls.push_back(work);
    if !all.has_sweeper {
        all.has_sweeper =
            std::thread::Builder::new().name("warpmath-sweep".into()).spawn(sweep).is_ok();
    }
    drop(all);
    release(py, max_bytes);
}

/// Drops the oldest calls that have ended. It returns once the rest keep at most `max_bytes`.
fn release(py: Python, max_bytes: usize) {
    loop {
        let mut all = IN_FLIGHT.lock();
        // A lost GPU runs no more work.
        let has_ended = all.calls.front().is_some_and(|work| work.end.is_reached().unwrap_or(true));
        if !has_ended && (all.bytes <= max_bytes || all.calls.len() <= FREE_CALLS) {
            return;
        }
        let oldest = all.calls.pop_front().expect("there is a call");
        all.bytes -= oldest.bytes;
        drop(all);
        if !has_ended {
            _ = py.detach(|| oldest.end.wait());
        }
    }
}

fn sweep() {
    loop {
        std::thread::sleep(SWEEP_INTERVAL);
        let is_alive = Python::try_attach(|py| release(py, usize::MAX)).is_some();
        let mut all = IN_FLIGHT.lock();
        if all.calls.is_empty() || !is_alive {
            all.has_sweeper = false;
            return;
        }
    }
}
