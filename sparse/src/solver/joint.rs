//! Keeps the processes of a distributed solve in step.
//!
//! Every sum is global, so all take the same branches. What one alone may decide, an error or a
//! callback's `Break`, is shared before it takes effect.

use std::rc::Rc;

use warpmath_device::{Complex64, Error, Result};

use super::cycles::ROUTINE;
use crate::backend::Partners;

pub(super) struct Joint {
    partners: Rc<dyn Partners>,
    has_started: bool,
    /// Whether any process has one.
    has_callback: bool,
    /// An operator's error, which the next sum makes known.
    failure: Option<Error>,
}

impl Joint {
    pub fn new(partners: Rc<dyn Partners>) -> Self {
        Self { partners, has_started: false, has_callback: false, failure: None }
    }

    pub fn all_rows(&self) -> usize {
        self.partners.all_rows()
    }

    pub fn start(&mut self, settings: &str, has_callback: bool) -> Result<()> {
        self.has_started = true;
        self.partners.agree(ROUTINE, settings, Ok(()))?;
        self.has_callback = self.any(has_callback);
        Ok(())
    }

    /// Tells those who wait in [`start`](Self::start), if this process never got there.
    pub fn share(&self, cause: Error) -> Error {
        if self.has_started {
            return cause;
        }
        self.partners.agree(ROUTINE, "", Err(cause)).expect_err("this process has failed")
    }

    pub fn defer(&mut self, cause: Error) {
        self.failure.get_or_insert(cause);
    }

    pub fn sum(&mut self, [a, b]: [Complex64; 2]) -> Result<[Complex64; 2]> {
        let mut totals = [0.0; 5];
        self.partners.sum(&[a.re, a.im, b.re, b.im, self.failure.is_some().into()], &mut totals);
        let [a_re, a_im, b_re, b_im, failures] = totals;
        if failures > 0.0 {
            self.partners.agree(ROUTINE, "", self.failure.take().map_or(Ok(()), Err))?;
        }
        Ok([Complex64::new(a_re, a_im), Complex64::new(b_re, b_im)])
    }

    /// Whether the callback of any process has asked to stop.
    pub fn stops(&self, own: bool) -> bool {
        self.has_callback && self.any(own)
    }

    fn any(&self, own: bool) -> bool {
        let mut votes = [0.0];
        self.partners.sum(&[own.into()], &mut votes);
        votes[0] > 0.0
    }
}
