//! Work that repeats, as a CUDA graph.
//!
//! Each run is captured and compared with the last. From the second run of one length on it is one
//! launch of a graph, whose nodes are updated where they differ. After two equal runs in a row a graph is
//! *settled*, and a fixed recording launches it without another run.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::capture::{Capture, Mode, interrupt, is_recording};
use super::memory::{Access, Memory};
use super::sequence::{Executable, Sequence};
use super::stream::Stream;
use crate::{Error, Result};

/// The launches of some calls, which keeps their kernels and their memory alive.
pub struct Graph {
    capture: Arc<Capture>,
    /// The graph of `last`. It is made once two runs have had the same length.
    executable: Option<Executable>,
    /// The last run that was captured whole.
    last: Sequence,
    /// The memory that it used, and for each its access and its stamp.
    memory: Vec<Arc<Memory>>,
    stamps: Vec<(Access, u64)>,
    /// The equal runs in a row that `last` ended, with no change to the calls since.
    equal_runs: usize,
}

/// Launches what a run has captured if it ends early.
struct Run(Arc<Capture>);

impl Drop for Run {
    fn drop(&mut self) {
        // The run has an error or a panic of its own to report.
        let _ = self.0.stop();
    }
}

impl Graph {
    /// A graph for [`begin`](Self::begin) and [`end`](Self::end), between which any call may be made.
    pub fn new(stream: &Stream) -> Self {
        Self::with_mode(stream, Mode::Graph)
    }

    /// A graph for [`replay`](Self::replay), in which a wait for the GPU is an error.
    pub fn for_recording(stream: &Stream) -> Self {
        Self::with_mode(stream, Mode::Recording)
    }

    fn with_mode(stream: &Stream, mode: Mode) -> Self {
        let (capture, last) = (Capture::new(stream, mode), Sequence::default());
        let (memory, stamps) = (Vec::new(), Vec::new());
        Self { capture, executable: None, last, memory, stamps, equal_runs: 0 }
    }

    /// Makes the next replay run its calls, since they may have changed.
    pub fn unsettle(&mut self) {
        self.equal_runs = 0;
    }

    /// Queues what `calls` queues. If they `are_fixed`, a settled graph does so without calling them.
    pub fn replay(&mut self, are_fixed: bool, calls: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if is_recording() {
            self.unsettle();
            return calls();
        }
        if let Some(outcome) = are_fixed.then(|| self.launch_settled()).flatten() {
            return outcome;
        }
        let equal_runs = take(&mut self.equal_runs);
        self.begin()?;
        let _run = Run(self.capture.clone());
        let submissions = &self.capture.stream.gpu().submissions;
        let before = submissions.load(Relaxed);
        calls()?;
        // Work that went past the capture may be that of the calls, on another thread.
        let is_whole = submissions.load(Relaxed) == before;
        self.equal_runs = equal_runs;
        let outcome = self.end();
        if !is_whole {
            self.unsettle();
        }
        outcome
    }

    /// Starts to capture the calling thread's launches.
    pub fn begin(&mut self) -> Result<()> {
        interrupt("replay")?;
        let mut state = self.capture.lock();
        state.was_flushed = false;
        state.arena.iter_mut().for_each(|block| block.is_used = false);
        self.capture.start();
        Ok(())
    }

    /// Launches what was captured.
    pub fn end(&mut self) -> Result<()> {
        let Self { capture, executable, last, memory, stamps, equal_runs } = self;
        let earlier_runs = take(equal_runs);
        capture.detach();
        let mut guard = capture.lock();
        let (state, stream) = (&mut *guard, &capture.stream);
        state.arena.retain(|block| block.is_used);
        if state.was_flushed || state.sequence.len() == 0 {
            drop(guard);
            return capture.stop();
        }
        let new = &state.sequence;
        let refused = |cause: &Error| tracing::debug!(%cause, "the driver refused a graph");
        // SAFETY: `submit` reserves the memory of `new`, which also keeps its kernels loaded.
        let launch = &mut || unsafe {
            *executable = match take(executable) {
                _ if new.len() != last.len() => None,
                Some(graph) => graph.update(last, new).inspect_err(refused).ok().map(|()| graph),
                None => Executable::new(stream.gpu(), new).inspect_err(refused).ok(),
            };
            // Plain launches also report whatever the driver had against a graph, if it matters.
            executable.as_ref().map_or_else(|| new.launch(stream), |graph| graph.launch(stream))
        };
        stamps.clear();
        let released = &mut |_: &Arc<Memory>, access, stamp| stamps.push((access, stamp));
        let outcome = capture.submit(&state.held, launch, released);

        // Memory from outside the arena that is already dropped, such as that of an upload, is new
        // in each run.
        let lasts = |memory: &Arc<Memory>| {
            memory.is_owned() || state.arena.iter().any(|own| Arc::ptr_eq(&own.memory, memory))
        };
        if outcome.is_ok() && state.held.iter().all(lasts) {
            *equal_runs = if new == last { earlier_runs + 1 } else { 1 };
        }
        std::mem::swap(last, &mut state.sequence);
        std::mem::swap(memory, &mut state.held);
        state.sequence.clear();
        state.held.clear();
        outcome
    }

    /// Launches a settled graph, unless other work has touched its memory. That work may have had to
    /// borrow an array, so only the calls themselves can tell whether they may use it now.
    fn launch_settled(&mut self) -> Option<Result<()>> {
        let executable = self.executable.as_ref().filter(|_| self.equal_runs >= 2)?;
        let (capture, _state) = (&self.capture, self.capture.lock());
        let uses = self.memory.iter().zip(&self.stamps);
        let held = uses.take_while(|(memory, used)| memory.hold_unchanged(capture, **used)).count();
        let is_whole = held == self.memory.len();
        let launch = &mut || match is_whole {
            // SAFETY: `submit` reserves the memory of `last`, which also keeps its kernels loaded.
            true => unsafe { executable.launch(&capture.stream) },
            false => Ok(()),
        };
        let mut stamps = self.stamps.iter_mut();
        let released = &mut |_: &Arc<Memory>, access, stamp| {
            *stamps.next().expect("each memory has a stamp") = (access, stamp);
        };
        let outcome = capture.submit(&self.memory[..held], launch, released);
        is_whole.then_some(outcome)
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a graph of {} launches", self.last.len())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // Something is left only after an error, which its caller reports.
        let _ = self.capture.stop();
    }
}
