//! Chooses devices, and checks lists of cases on them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use warpmath_fft::device::{AnyDevice, Device};
use warpmath_test_support::{Target, hardware};

use super::values::distance;
use super::{Case, run};
use crate::reference::expected;

/// Checks `cases` on all [`hardware`].
pub fn check(cases: &[Case]) {
    hardware().iter().for_each(|dev| check_on(dev, cases));
}

/// Compares each case with the reference, and panics with those that fail.
pub fn check_on(dev: &AnyDevice, cases: &[Case]) {
    let threads = if Target::of(dev) == Target::Gpu { 16 } else { 1 };
    let failures: Vec<String> = thread::scope(|scope| {
        // Neighbours often share a kernel, so they stay on one thread.
        let workers: Vec<_> = (cases.chunks(cases.len().div_ceil(threads)))
            .map(|cases| {
                scope.spawn(|| Vec::from_iter(cases.iter().filter_map(|case| failure(dev, case))))
            })
            .collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(
        failures.is_empty(),
        "{} of {} cases fail on {}:\n{}",
        failures.len(),
        cases.len(),
        dev.info().name,
        failures[..failures.len().min(20)].join("\n")
    );
}

fn failure(dev: &AnyDevice, case: &Case) -> Option<String> {
    let input = case.input();
    let problem = match catch_unwind(AssertUnwindSafe(|| run(dev, case, &input))) {
        Ok(Ok(got)) => {
            let expected = expected(case, &input);
            let (error, limit) = (distance(&got, &expected), case.precision.tolerance(&expected));
            if error <= limit {
                return None;
            }
            format!("error {error:.2e}, beyond {limit:.2e}")
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the panic above".into(),
    };
    Some(format!("{case:?}: {problem}"))
}
