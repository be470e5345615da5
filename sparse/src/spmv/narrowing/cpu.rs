//! Finds the extremes of the values that are to be narrowed, on the CPU.

use std::sync::{Mutex, PoisonError};

use warpmath_device::Result;
use warpmath_runtime::{RawView, for_scalar, widen};
use warpmath_simt::{Executor, ThreadPool};

use crate::common::pack::Number;
use crate::spmv::cpu::tuning::VALUES_PER_TASK;
use crate::spmv::narrowing::Extremes;

/// The extremes of `values`. [`Extremes::with`] explains `span`.
///
/// # Safety
/// `values` must be on the host, and contiguous.
pub(crate) unsafe fn find(pool: &ThreadPool, values: &RawView, span: f64) -> Result<Extremes> {
    let count = values.layout().count();
    if count == 0 {
        return Ok(Extremes::NONE);
    }
    for_scalar!(values.element(), S => {
        // SAFETY: the view is `count` contiguous values of `S` on the host.
        let values = unsafe { std::slice::from_raw_parts(values.origin::<S>().add(0), count) };
        of_slice(pool, values, span)
    })
}

fn of_slice<S: Number>(pool: &ThreadPool, values: &[S], span: f64) -> Result<Extremes> {
    let all = Mutex::new(Extremes::NONE);
    Executor::Parallel(pool).parallel_for(
        values.len().div_ceil(VALUES_PER_TASK),
        6 * VALUES_PER_TASK,
        &|_, runs| {
            let own =
                &values[runs.start * VALUES_PER_TASK..values.len().min(runs.end * VALUES_PER_TASK)];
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
        },
    )?;
    Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
}
