//! A GPU's primary context, with its streams and events.

use super::api::{self, Api, Device, Handle, Outcome};
use crate::Result;
use crate::cuda::Waiting;
use crate::cuda::driver::{EventHandle, StreamHandle};

/// Calls a function of the driver in a [`Context`], and makes an error of a failure.
///
/// It relies on what `Driver` promises: handles are live, and pointers are to locals.
macro_rules! cu {
    ($context:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: the callers of `Driver` pass only live handles, and the outputs are locals.
        $context.enter(|api| unsafe { api.$function($($argument),*) }).map_err($crate::Error::from)
    };
}
pub(super) use cu;

/// A GPU's primary context. It is never released.
pub(super) struct Context {
    api: &'static Api,
    handle: Handle,
}

impl Context {
    pub(super) fn retain(api: &'static Api, device: Device) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: `handle` is a local.
        unsafe { api.cuDevicePrimaryCtxRetain(&mut handle, device) }?;
        Ok(Self { api, handle })
    }

    /// Runs `call` in this context. A thread that had another current gets it back; one that had
    /// none keeps this, as it would after a call to the CUDA runtime.
    #[inline]
    pub(super) fn enter(&self, call: impl FnOnce(&'static Api) -> Outcome) -> Outcome {
        let (api, mut previous) = (self.api, 0);
        // SAFETY: `previous` is a local.
        unsafe { api.cuCtxGetCurrent(&mut previous) }?;
        if previous == self.handle {
            return call(api);
        }
        // SAFETY: the context is never released.
        unsafe { api.cuCtxSetCurrent(self.handle) }?;
        let outcome = call(api);
        if previous != 0 {
            // SAFETY: it was current a moment ago. If the application has destroyed it since, the
            // switch fails, which says nothing about `call`.
            let _ = unsafe { api.cuCtxSetCurrent(previous) };
        }
        outcome
    }

    pub(super) fn record_event(
        &self,
        stream: StreamHandle,
        timed: bool,
        waiting: Waiting,
    ) -> Result<EventHandle> {
        let timing = if timed { 0 } else { api::EVENT_DISABLE_TIMING };
        let sleeping = if waiting == Waiting::Sleep { api::EVENT_BLOCKING_SYNC } else { 0 };
        let mut event = 0;
        cu!(self, cuEventCreate(&mut event, timing | sleeping))?;
        cu!(self, cuEventRecord(event, stream.0))
            .inspect_err(|_| drop(cu!(self, cuEventDestroy_v2(event))))?;
        Ok(EventHandle(event))
    }

    pub(super) fn is_reached(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        match self.enter(|api| unsafe { api.cuEventQuery(event.0) }) {
            Ok(()) => Ok(true),
            Err(failure) if failure.status == api::NOT_READY => Ok(false),
            Err(failure) => Err(failure.into()),
        }
    }
}
