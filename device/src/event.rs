//! Events, for ordering streams and for timing them.

use std::time::{Duration, Instant};

use warpmath_runtime::cuda::GpuEvent;
use warpmath_runtime::{Backend, error};

use crate::Result;

/// A point in a stream of work, from [`Device::record`](crate::Device::record).
#[derive(Debug)]
pub struct Event(Point);

#[derive(Debug)]
enum Point {
    Cpu(Instant),
    Cuda(GpuEvent),
}

impl Event {
    pub(crate) fn record(backend: Backend) -> Result<Self> {
        Ok(Self(match backend {
            Backend::Cpu(_) => Point::Cpu(Instant::now()),
            Backend::Cuda(stream) => Point::Cuda(stream.record_timed()?),
        }))
    }

    /// Keeps later work on `backend` from starting before this point.
    pub(crate) fn order_before(&self, backend: Backend) -> Result<()> {
        match (backend, &self.0) {
            (Backend::Cuda(stream), Point::Cuda(event)) if stream.can_wait_for(event) => {
                stream.wait_for(event)
            }
            _ => self.wait(),
        }
    }

    /// Waits until the stream has reached this point.
    pub fn wait(&self) -> Result<()> {
        match &self.0 {
            Point::Cpu(_) => Ok(()),
            Point::Cuda(event) => event.wait(),
        }
    }

    /// The time from `earlier` to this point, or zero if that came later. Waits for both.
    ///
    /// Both must come from one processor, on any of its streams.
    pub fn since(&self, earlier: &Event) -> Result<Duration> {
        match (&self.0, &earlier.0) {
            (Point::Cpu(end), Point::Cpu(start)) => Ok(end.duration_since(*start)),
            (Point::Cuda(end), Point::Cuda(start)) if end.same_gpu(start) => end.since(start),
            _ => Err(error!(
                WrongDevice,
                "since: `earlier` is from another device; expected two events of one"
            )),
        }
    }
}
