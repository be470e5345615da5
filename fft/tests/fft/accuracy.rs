//! Errors in f64, against a double-double transform.

use warpmath_fft::device::{Device, Result};
use warpmath_test_support::{exact_fft, hardware, relative_error};

use crate::harness::Kind::Complex;
use crate::harness::Precision::F64;
use crate::harness::{case, run};

/// Checks the RMS of the lines' relative errors against 1.5 times `fftw_error`.
fn assert_near_fftw(batch: usize, len: usize, fftw_error: f64) -> Result<()> {
    let case = case(Complex, F64, &[batch, len]);
    let signal = case.input();
    let exact: Vec<_> = signal.as_slice().unwrap().chunks(len).flat_map(exact_fft).collect();
    for dev in hardware() {
        let error = relative_error(run(&dev, &case, &signal)?.as_slice().unwrap(), &exact);
        assert!(error <= 1.5 * fftw_error, "{}: {case:?}: error {error:.2e}", dev.info().name);
    }
    Ok(())
}

#[test]
fn a_power_of_two_is_about_as_accurate_as_in_fftw() -> Result<()> {
    [1, 9].into_iter().try_for_each(|batch| assert_near_fftw(batch, 1024, 2.0e-16))
}

#[test]
fn a_prime_is_about_as_accurate_as_in_fftw() -> Result<()> {
    [1, 9].into_iter().try_for_each(|batch| assert_near_fftw(batch, 1009, 5.0e-16))
}

#[test]
fn a_million_points_are_about_as_accurate_as_in_fftw() -> Result<()> {
    assert_near_fftw(1, 1 << 20, 3.3e-16)
}

#[test]
fn a_prime_whose_square_passes_32_bits_is_about_as_accurate_as_a_small_one() -> Result<()> {
    // 65,542 has the factor 32,771, so this needs a chirp. The limit is 1009's, grown as √log n.
    assert_near_fftw(1, 65_543, 6.3e-16)
}
