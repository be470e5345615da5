//! Chooses devices, and checks lists of cases on them.

use warpmath_fft::device::AnyDevice;
use warpmath_test_support::{assert_none_fails, catch_panic, hardware};

use super::values::distance;
use super::{Case, run};
use crate::reference::expected;

/// Checks `cases` on all [`hardware`].
pub fn check(cases: &[Case]) {
    hardware().iter().for_each(|dev| check_on(dev, cases));
}

/// Compares each case with the reference, and panics with those that fail.
pub fn check_on(dev: &AnyDevice, cases: &[Case]) {
    assert_none_fails(dev, 16, cases, |case| failure(dev, case));
}

fn failure(dev: &AnyDevice, case: &Case) -> Option<String> {
    let input = case.input();
    let problem = match catch_panic(|| run(dev, case, &input)) {
        Ok(Ok(got)) => {
            let expected = expected(case, &input);
            let (error, limit) = (distance(&got, &expected), case.precision.tolerance(&expected));
            if error <= limit {
                return None;
            }
            format!("error {error:.2e}, beyond {limit:.2e}")
        }
        Ok(Err(error)) => error.to_string(),
        Err(message) => message,
    };
    Some(format!("{case:?}: {problem}"))
}
