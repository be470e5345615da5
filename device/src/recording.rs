//! Sequences of calls that a GPU replays with one launch.

use std::fmt;

use warpmath_runtime::Backend;
use warpmath_runtime::cuda::Graph;

use crate::{Device, Result};

type Calls<'a, S> = dyn FnMut(&mut S) -> Result<()> + Send + 'a;

/// A closure of calls, and the state that they change. A GPU replays it as one CUDA graph, and the
/// CPU calls it. The results have the bits of the plain calls.
///
/// ```
/// use warpmath_device::{AnyDevice, Device, Recording};
///
/// let dev = AnyDevice::auto()?;
/// let arrays = (dev.upload(&[1, 2, 3])?, dev.zeros(3)?);
/// let mut reverse = Recording::new(&dev, arrays, |(x, scratch)| {
///     dev.copy(x, scratch)?;
///     dev.copy(&scratch.slice(warpmath_device::ndarray::s![..;-1])?, x)
/// });
/// for _ in 0..5 {
///     reverse.replay()?;
/// }
/// assert_eq!(reverse.state().0.to_vec()?, [3, 2, 1]);
/// # Ok::<(), warpmath_device::Error>(())
/// ```
///
/// Each replay calls the closure, which on a GPU only checks its launches against the graph and
/// updates those that differ. So scalars can change, random generators advance and arrays swap
/// places. A [`fixed`](Self::fixed) recording saves the host that time too.
pub struct Recording<'a, S> {
    /// It is dropped first, so that the state's arrays are freed at once.
    graph: Option<Graph>,
    state: S,
    calls: Box<Calls<'a, S>>,
    is_fixed: bool,
}

impl<'a, S> Recording<'a, S> {
    /// Keeps `calls` for replays on `dev`, without running them.
    ///
    /// `state` is all that they change: arrays or `&mut` to them, scalars and generators. What they
    /// only read, the closure can borrow.
    pub fn new(
        dev: &impl Device,
        state: S,
        calls: impl FnMut(&mut S) -> Result<()> + Send + 'a,
    ) -> Self {
        let graph = match Backend::of(dev) {
            Backend::Cpu(_) => None,
            Backend::Cuda(stream) => Some(Graph::for_recording(stream)),
        };
        Self { graph, state, calls: Box::new(calls), is_fixed: false }
    }

    /// Promises that once the closure has made the same launches twice in a row, it always will, and
    /// that nothing else that it does matters. A GPU then replays the graph without calling it.
    ///
    /// It is called again after [`state_mut`](Self::state_mut), and after other code has used an array
    /// that it writes or changed one that it reads.
    #[must_use]
    pub fn fixed(self) -> Self {
        Self { is_fixed: true, ..self }
    }

    /// Runs the calls once. A GPU queues them on the recording's stream, whichever stream they name.
    ///
    /// On a GPU, a call that would wait for it, such as `to_vec`, `sum` or `solve`, fails with
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument). After an error, the calls before it
    /// have been queued, as they would be without a recording.
    pub fn replay(&mut self) -> Result<()> {
        let Self { graph, state, calls, is_fixed } = self;
        match graph {
            Some(graph) => graph.replay(*is_fixed, &mut || calls(state)),
            None => calls(state),
        }
    }

    /// The state, as the replays so far leave it.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The state, for changes between two replays.
    pub fn state_mut(&mut self) -> &mut S {
        self.graph.iter_mut().for_each(Graph::unsettle);
        &mut self.state
    }

    /// Ends the recording, and returns its state.
    pub fn into_state(self) -> S {
        self.state
    }
}

impl<S: fmt::Debug> fmt::Debug for Recording<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Recording").field("state", &self.state).finish_non_exhaustive()
    }
}
