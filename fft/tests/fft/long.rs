//! Lines and batches that pass the cache, or a GPU's block.

use warpmath_fft::Trig::{Dct1, Dct2, Dct3, Dct4, Dst1, Dst2, Dst4};
use warpmath_fft::device::ndarray::s;
use warpmath_fft::device::{Complex64, Device, Result};
use warpmath_fft::{Fft, Norm};
use warpmath_test_support::{hardware, real_gpu};

use crate::harness::Kind::{Complex, ComplexConvolution, Real, RealConvolution};
use crate::harness::Precision::{F16, F32, F64};
use crate::harness::{assert_close, case, check, check_on};
use crate::reference::expected;

const POWER_OF_TWO: usize = 1 << 18;
const SMOOTH: usize = 64 * 9 * 5 * 49;
const ODD_SMOOTH: usize = 81 * 25 * 7 * 11;
/// One more than 2^14 * 9.
const RADER_PRIME: usize = 147_457;
/// One more than twice a prime.
const OTHER_PRIME: usize = 65_543;
const SMALL_TIMES_PRIME: usize = 6 * 24_107;
const TWO_PRIMES: usize = 359 * 401;

#[test]
fn long_complex_lines_are_right_whatever_their_factors() {
    check(&[
        case(Complex, F32, &[POWER_OF_TWO]).inverse(),
        case(Complex, F64, &[SMOOTH]).in_place(),
        case(Complex, F64, &[ODD_SMOOTH]).inverse().norm(Norm::Ortho),
        case(Complex, F64, &[RADER_PRIME]),
        case(Complex, F32, &[2, OTHER_PRIME]).inverse().in_place(),
        case(Complex, F64, &[SMALL_TIMES_PRIME]).inverse(),
        case(Complex, F32, &[TWO_PRIMES]),
        case(Complex, F64, &[3, 1 << 14]),
        case(Complex, F32, &[3, 10_007]),
    ]);
}

/// In place, the CPU transposes the line by squares whose side divides both of its factors.
#[test]
fn four_step_transforms_are_right_in_place_and_not() {
    check(&[
        case(Complex, F64, &[1 << 19]).in_place(),
        case(Complex, F64, &[405_000]).inverse().in_place(),
        case(Complex, F64, &[2 * 3 * 5 * 7 * 11 * 13 * 17]).in_place(),
        case(Complex, F64, &[631 * 625]).inverse(),
        case(Complex, F32, &[810_000]),
    ]);
}

#[test]
fn long_real_lines_are_right_at_even_and_odd_lengths() {
    check(&[
        case(Real, F64, &[POWER_OF_TWO]),
        case(Real, F32, &[2 * SMOOTH]).inverse().in_place(),
        case(Real, F64, &[ODD_SMOOTH]).in_place(),
        case(Real, F32, &[ODD_SMOOTH]).inverse(),
        case(Real, F64, &[OTHER_PRIME]).inverse(),
        case(Real, F32, &[2 * OTHER_PRIME]),
    ]);
}

#[test]
fn long_cosine_and_sine_transforms_are_right() {
    check(&[
        case(Dct2, F64, &[SMOOTH]).norm(Norm::Ortho),
        case(Dct3, F32, &[ODD_SMOOTH]).in_place(),
        case(Dct1, F64, &[(1 << 16) + 1]),
        case(Dct4, F32, &[2, 30_000]).inverse(),
        case(Dst1, F32, &[20_000]),
        case(Dst2, F64, &[10_007, 2]).axes(&[0]).inverse(),
        case(Dst4, F64, &[19_683]),
    ]);
}

/// Odd real lines, and the periods of type 1, keep only a half or a quarter between their passes.
#[test]
fn folded_lines_are_right() {
    const ODD: usize = 3 * ODD_SMOOTH;
    check(&[
        case(Real, F64, &[ODD]).in_place(),
        case(Real, F64, &[ODD]).inverse().strided(1),
        case(Real, F16, &[3 * ODD]).norm(Norm::Ortho),
        case(Dct1, F64, &[(1 << 18) + 1]).norm(Norm::Ortho).in_place(),
        case(Dct1, F32, &[ODD + 1]).strided(2),
        case(Dst1, F64, &[2, 199_999]),
        case(Dst2, F64, &[ODD]).strided(3),
        case(Dct3, F64, &[ODD]).norm(Norm::Ortho),
        case(Dct4, F64, &[ODD, 2]).axes(&[0]),
    ]);
}

#[test]
fn long_f16_lines_are_rounded_only_once() {
    check(&[
        case(Complex, F16, &[SMOOTH]).in_place(),
        case(Complex, F16, &[20_011]).inverse().norm(Norm::Ortho),
        case(Real, F16, &[POWER_OF_TWO]).inverse().norm(Norm::Ortho),
        case(Dst2, F16, &[POWER_OF_TWO]).norm(Norm::Ortho),
    ]);
}

#[test]
fn long_lines_take_any_strides() {
    check(&[
        case(Complex, F64, &[SMOOTH]).strided(1),
        case(Complex, F32, &[SMOOTH, 2]).axes(&[0]).inverse().in_place(),
        case(Complex, F32, &[6000, 19]).axes(&[0]),
        case(Complex, F64, &[2, 5003, 3]).axes(&[1]).strided(2),
        case(Real, F64, &[40_000, 3]).axes(&[0]).inverse().strided(3),
    ]);
}

#[test]
fn long_convolutions_are_right() {
    check(&[
        case(ComplexConvolution, F32, &[SMOOTH]),
        case(ComplexConvolution, F64, &[2, 20_011]).shared(&[0]).correlate(),
        case(RealConvolution, F64, &[POWER_OF_TWO]).correlate(),
        case(RealConvolution, F32, &[3, 19_683]).shared(&[0]),
    ]);
}

#[test]
fn planes_and_volumes_of_many_slabs_are_right() {
    check(&[
        case(Complex, F64, &[360, 384]).axes(&[0, 1]),
        case(Complex, F32, &[48, 50, 66]).axes(&[0, 1, 2]).inverse().in_place(),
        case(Real, F64, &[37, 64, 60]).axes(&[1, 2]).inverse(),
        case(RealConvolution, F32, &[41, 64, 60]).axes(&[1, 2]).shared(&[0]),
        case(ComplexConvolution, F64, &[301, 512]),
    ]);
}

#[test]
#[ignore = "needs a GPU"]
fn three_passes_and_batches_in_slabs_are_right_on_a_gpu() {
    let cases = [
        case(Complex, F32, &[1 << 25]),
        case(Complex, F64, &[15 << 20]).inverse().in_place(),
        case(Real, F64, &[3usize.pow(15)]).inverse(),
        case(Dst1, F64, &[(1 << 23) - 1]),
        case(Real, F32, &[300, 1 << 16]).axes(&[0, 1]).inverse(),
        case(Complex, F32, &[1 << 20, 9]).axes(&[0]),
        case(Complex, F64, &[101, SMOOTH]).in_place(),
        case(Complex, F32, &[701, 20_011]),
        case(Real, F64, &[101, 384, 360]).axes(&[1, 2]).inverse(),
        case(RealConvolution, F32, &[67, POWER_OF_TWO]),
        case(Complex, F32, &[100_003, 2, 8]).strided(4),
    ];
    check_on(&real_gpu(), &cases);
}

/// From 24 MiB of traffic the CPU streams its stores, which need alignment.
#[test]
fn a_batch_beyond_the_cache_is_right_at_any_alignment() -> Result<()> {
    let (batch, len) = (3101, 256);
    let case = case(Complex, F64, &[batch, len]);
    let signal = case.input();
    let expected = expected(&case, &signal);
    for dev in hardware() {
        let (plan, input) = (Fft::<f64>::last_axis(&dev, [batch, len])?, dev.upload(&signal)?);
        for (start, pitch) in [(0, len), (1, len + 4), (0, len + 1)] {
            let context = (dev.info().name, start, pitch);
            let mut padded = dev.full([batch, pitch], Complex64::I)?;
            plan.forward(&input, &mut padded.slice_mut(s![.., start..start + len])?)?;
            let got = padded.slice(s![.., start..start + len])?.to_ndarray()?;
            assert_close(&got, &expected, &context);
            for gap in [s![.., ..start], s![.., start + len..]] {
                let gap = padded.slice(gap)?.to_vec()?;
                assert!(gap.iter().all(|&value| value == Complex64::I), "{context:?}: gap written");
            }
        }
    }
    Ok(())
}

#[test]
fn a_real_batch_beyond_the_cache_is_right() {
    check(&[case(Real, F64, &[6201, 256])]);
}
