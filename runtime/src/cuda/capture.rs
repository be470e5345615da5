//! Holds a thread's launches back, so that they can become a graph, or wait for their compilers.
//!
//! A capture holds the memory of its launches. Whoever else needs that memory flushes the capture
//! first, so deferring a launch changes no result. A launch that fails is reported by the capture's
//! next one, or at its end. Locks are taken in the order capture, memory.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, MutexGuard};

use super::memory::{Access, Memory};
use super::sequence::{Launch, Sequence};
use super::stream::Stream;
use super::tuning::{DEFERRED_MEMORY_DIVISOR, GRAPH_MEMORY_DIVISOR, MAX_DEFERRED_LAUNCHES};
use crate::{Error, Result, ensure};

thread_local! {
    static CURRENT: RefCell<Option<Arc<Capture>>> = const { RefCell::new(None) };
    /// True if a kernel that is not compiled yet starts a capture.
    static COMPILES_IN_PARALLEL: Cell<bool> = const { Cell::new(false) };
}

/// What a capture is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// A user's recording. All of its work becomes launches, and a wait is an error.
    Recording,
    /// A library's own graph, which a wait ends.
    Graph,
    /// The rest of a call, after a kernel that had to be compiled. A wait ends it too.
    Compiling,
}

pub(super) struct Capture {
    pub stream: Stream,
    mode: Mode,
    state: Mutex<Deferred>,
}

#[derive(Default)]
pub(super) struct Deferred {
    pub sequence: Sequence,
    /// The memory that the sequence uses.
    pub held: Vec<Arc<Memory>>,
    /// What was allocated during the capture. Reusing it gives each run the same addresses.
    pub arena: Vec<Block>,
    /// True if a part of this run has been launched already.
    pub was_flushed: bool,
    /// The error of that launch, which may have been made by another thread.
    pub failure: Option<Error>,
}

pub(super) struct Block {
    pub memory: Arc<Memory>,
    bytes: usize,
    pub is_used: bool,
}

fn current() -> Option<Arc<Capture>> {
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
}

/// True if this thread is in a user's recording.
pub(crate) fn is_recording() -> bool {
    current().is_some_and(|capture| capture.mode == Mode::Recording)
}

/// Refuses `routine`, which would wait for a GPU, in a user's recording.
pub fn forbid_wait(routine: &str) -> Result<()> {
    ensure!(
        !is_recording(),
        InvalidArgument,
        "{routine}: a recording cannot wait for the GPU or use events; expected only calls that \
         leave their results in arrays, which can be read between replays"
    );
    Ok(())
}

/// Launches what this thread has deferred, since `routine` is about to mark or await its end.
pub(super) fn interrupt(routine: &str) -> Result<()> {
    forbid_wait(routine)?;
    current().map_or(Ok(()), |capture| capture.stop())
}

/// Restores a thread's state, after a panic too.
struct Restore<F: FnMut()>(F);

impl<F: FnMut()> Drop for Restore<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Runs `work` outside any recording. It is for what is made once and kept, such as a plan.
pub fn unrecorded<T>(work: impl FnOnce() -> T) -> T {
    let mut outer = CURRENT.try_with(RefCell::take).ok().flatten();
    let compiles = COMPILES_IN_PARALLEL.replace(false);
    let _restore = Restore(|| {
        COMPILES_IN_PARALLEL.set(compiles);
        outer.take().inspect(Capture::start);
    });
    work()
}

/// Runs `work`, and compiles the kernels that it lacks side by side. From the first of those on, its
/// launches are deferred to its end.
pub fn compiling_in_parallel<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    if COMPILES_IN_PARALLEL.replace(true) {
        return work();
    }
    let _restore = Restore(|| drop(stop_compiling()));
    let outcome = work();
    stop_compiling().and(outcome)
}

fn stop_compiling() -> Result<()> {
    COMPILES_IN_PARALLEL.set(false);
    current().filter(|capture| capture.mode == Mode::Compiling).map_or(Ok(()), |own| own.stop())
}

impl Capture {
    pub fn new(stream: &Stream, mode: Mode) -> Arc<Self> {
        Arc::new(Self { stream: stream.clone(), mode, state: Mutex::default() })
    }

    /// The capture that takes this thread's work on `stream`. A recording takes that of all streams.
    pub fn of(stream: &Stream) -> Result<Option<Arc<Self>>> {
        let Some(capture) = current() else { return Ok(None) };
        if capture.mode != Mode::Recording {
            return Ok((capture.stream.id() == stream.id()).then_some(capture));
        }
        ensure!(
            capture.stream.gpu() == stream.gpu(),
            WrongDevice,
            "replay: a call is on {}; expected the recording's GPU, {}",
            stream.gpu(),
            capture.stream.gpu()
        );
        Ok(Some(capture))
    }

    /// The capture for a launch on `stream`, which is a new one if the launch waits for a compiler.
    pub fn of_launch(stream: &Stream, is_compiled: bool) -> Result<Option<Arc<Self>>> {
        if !is_compiled && COMPILES_IN_PARALLEL.get() && current().is_none() {
            Self::new(stream, Mode::Compiling).start();
        }
        Self::of(stream)
    }

    /// Makes this the calling thread's capture.
    pub fn start(self: &Arc<Self>) {
        // A thread that is ending captures nothing.
        let _ = CURRENT.try_with(|current| current.replace(Some(self.clone())));
    }

    /// Takes no more of the calling thread's work.
    pub fn detach(&self) {
        let is_own = |current: &mut Arc<Self>| std::ptr::eq(&**current, self);
        let _ = CURRENT.try_with(|current| current.borrow_mut().take_if(is_own));
    }

    /// Detaches, and launches what is left.
    pub fn stop(&self) -> Result<()> {
        self.detach();
        self.flush();
        self.lock().failure.take().map_or(Ok(()), Err)
    }

    pub fn lock(&self) -> MutexGuard<'_, Deferred> {
        self.state.lock()
    }

    /// Defers `launch`, which makes these `uses` of memory.
    pub fn push<'a>(
        self: &Arc<Self>,
        launch: Launch,
        arguments: &[u8],
        uses: impl Iterator<Item = (&'a Arc<Memory>, Access)> + Clone,
    ) -> Result<()> {
        launch.function.load_in_background();
        uses.clone().for_each(|(memory, access)| memory.claim(access, Some(self)));
        let mut state = self.lock();
        for (memory, access) in uses {
            if memory.hold(self, access) {
                state.held.push(memory.clone());
            }
        }
        state.sequence.push(launch, arguments);
        if self.mode == Mode::Recording {
            return state.failure.take().map_or(Ok(()), Err);
        }
        // After a flush there is no graph to be made, and no compiler left to wait for.
        let is_over = state.was_flushed || state.sequence.len() >= MAX_DEFERRED_LAUNCHES;
        drop(state);
        if is_over { self.stop() } else { Ok(()) }
    }

    /// GPU memory that stays with the capture when its owner drops it.
    pub fn allocate(&self, bytes: usize) -> Result<Arc<Memory>> {
        let mut state = self.lock();
        let fits = |block: &&mut Block| {
            (bytes..=bytes.saturating_mul(2)).contains(&block.bytes) && !block.memory.is_owned()
        };
        if let Some(block) = state.arena.iter_mut().filter(fits).min_by_key(|block| block.bytes) {
            block.is_used = true;
            block.memory.set_owned(true);
            return Ok(block.memory.clone());
        }
        let kept: usize = state.arena.iter().map(|block| block.bytes).sum();
        let divisor =
            if self.mode == Mode::Graph { GRAPH_MEMORY_DIVISOR } else { DEFERRED_MEMORY_DIVISOR };
        let room = self.stream.properties().memory_bytes / divisor;
        if self.mode != Mode::Recording && kept.saturating_add(bytes) > room {
            drop(state);
            self.stop()?;
            self.lock().arena.clear();
            return Memory::pooled(&self.stream, bytes);
        }
        let memory = Memory::pooled(&self.stream, bytes)?;
        state.arena.push(Block { memory: memory.clone(), bytes, is_used: true });
        Ok(memory)
    }

    /// Launches what has been deferred, one kernel at a time. Any thread may call it.
    pub fn flush(&self) {
        let state = &mut *self.lock();
        if state.sequence.len() == 0 {
            return;
        }
        let (sequence, held) = (std::mem::take(&mut state.sequence), &state.held);
        // SAFETY: `submit` reserves the memory of the sequence for the stream.
        let launch = &mut || unsafe { sequence.launch(&self.stream) };
        let outcome = self.submit(held, launch, &mut |_, _, _| ());
        state.held.clear();
        state.was_flushed = true;
        state.failure = state.failure.take().or(outcome.err());
    }

    /// Orders `launch` after the pending uses of the `held` memory, and releases that. `released`
    /// gets each memory, its access, and its [stamp](Memory::release).
    pub fn submit(
        &self,
        held: &[Arc<Memory>],
        launch: &mut dyn FnMut() -> Result<()>,
        released: &mut dyn FnMut(&Arc<Memory>, Access, u64),
    ) -> Result<()> {
        let ordered = held.iter().try_for_each(|memory| memory.before_held_use(self));
        self.stream.gpu().submissions.fetch_add(1, Relaxed);
        let outcome = ordered.and_then(|()| launch());
        for memory in held {
            let (access, stamp) = memory.release(self);
            released(memory, access, stamp);
        }
        outcome
    }
}
