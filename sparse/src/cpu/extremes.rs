//! Finds the extremes of the values that are to be narrowed.

use std::sync::{Mutex, PoisonError};

use warpmath_device::Result;
use warpmath_runtime::{RawView, widen};
use warpmath_simt::{Executor, ThreadPool};

use super::for_scalar;
use super::pack::Number;
use crate::narrowing::Extremes;

/// The values of one item of work.
const RUN: usize = 4096;

/// See [`Extremes::with`] for `span`.
///
/// # Safety
/// `values` must be on the host, and contiguous.
pub(crate) unsafe fn find(pool: &ThreadPool, values: &RawView, span: f64) -> Result<Extremes> {
    let count = values.layout().count();
    if count == 0 {
        return Ok(Extremes::NONE);
    }
    for_scalar!(values.element(), S => {
        // SAFETY: passed on to the caller.
        let values = unsafe { std::slice::from_raw_parts(values.origin::<S>().add(0), count) };
        of_slice(pool, values, span)
    })
}

fn of_slice<S: Number>(pool: &ThreadPool, values: &[S], span: f64) -> Result<Extremes> {
    let all = Mutex::new(Extremes::NONE);
    Executor::Parallel(pool).parallel_for(values.len().div_ceil(RUN), 6 * RUN, &|_, runs| {
        let own = &values[runs.start * RUN..values.len().min(runs.end * RUN)];
        let own = own.iter().map(|&value| widen(value)).fold(Extremes::NONE, |own, value| {
            if S::IS_COMPLEX {
                own.with([value.re, value.im], span)
            } else {
                own.with([value.re], span)
            }
        });
        let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
        *all = all.join(own);
        Ok(())
    })?;
    Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
}
