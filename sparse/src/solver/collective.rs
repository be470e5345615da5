//! Keeps the processes of a distributed solve in step.
//!
//! Every sum is global, so all take the same branches. What one alone may decide, an error or a
//! callback's `Break`, is shared before it takes effect.

use std::rc::Rc;

use warpmath_device::{Complex64, Error, Result};
use warpmath_runtime::communicator::Communicator;

use super::cycles::ROUTINE;

pub(super) struct CollectiveState {
    communicator: Rc<dyn Communicator>,
    has_started: bool,
    /// True if any process has a callback.
    has_callback: bool,
    /// An operator's error, which the next sum makes known.
    failure: Option<Error>,
}

impl CollectiveState {
    pub fn new(communicator: Rc<dyn Communicator>) -> Self {
        Self { communicator, has_started: false, has_callback: false, failure: None }
    }

    pub fn global_rows(&self) -> usize {
        self.communicator.global_rows()
    }

    /// Checks that all processes have the same `settings`.
    pub fn start(&mut self, settings: &str, has_callback: bool) -> Result<()> {
        self.has_started = true;
        self.communicator.agree(ROUTINE, settings, Ok(()))?;
        self.has_callback = self.any(has_callback);
        Ok(())
    }

    /// Sends an error to the processes that wait in [`start`](Self::start), if this one failed
    /// before it got there.
    pub fn share(&self, cause: Error) -> Error {
        if self.has_started {
            return cause;
        }
        self.communicator.agree(ROUTINE, "", Err(cause)).expect_err("this process has failed")
    }

    /// Keeps an operator's error until the next sum.
    pub fn defer(&mut self, cause: Error) {
        self.failure.get_or_insert(cause);
    }

    /// Adds up two sums over all processes, and returns any deferred error on all of them.
    pub fn sum(&mut self, [a, b]: [Complex64; 2]) -> Result<[Complex64; 2]> {
        let mut totals = [0.0; 5];
        self.communicator
            .all_reduce_sum(&[a.re, a.im, b.re, b.im, self.failure.is_some().into()], &mut totals);
        let [a_re, a_im, b_re, b_im, failures] = totals;
        if failures > 0.0 {
            self.communicator.agree(ROUTINE, "", self.failure.take().map_or(Ok(()), Err))?;
        }
        Ok([Complex64::new(a_re, a_im), Complex64::new(b_re, b_im)])
    }

    /// True if the callback of any process has asked to stop.
    pub fn stops(&self, own: bool) -> bool {
        self.has_callback && self.any(own)
    }

    fn any(&self, own: bool) -> bool {
        let mut votes = [0.0];
        self.communicator.all_reduce_sum(&[own.into()], &mut votes);
        votes[0] > 0.0
    }
}
