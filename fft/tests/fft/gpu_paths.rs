//! One small case for each kind of kernel: what the emulator runs in place of every length.
//!
//! With its 64 KiB of shared memory, 8192 points take several passes, as does a chirp for 2879.

use warpmath_fft::Norm;
use warpmath_fft::Trig::{Dct1, Dct2, Dct3, Dct4, Dst1, Dst2, Dst3, Dst4};
use warpmath_fft::device::Device;
use warpmath_test_support::{devices, gpu};

use crate::harness::Kind::{Complex, ComplexConvolution, Real, RealConvolution};
use crate::harness::Precision::{F16, F32, F64};
use crate::harness::{Case, case, check_on};

fn check_everywhere(cases: &[Case]) {
    devices().iter().for_each(|dev| check_on(dev, cases));
}

#[test]
fn complex_transforms_that_fit_a_block_are_right() {
    check_everywhere(&[
        case(Complex, F64, &[5, 60]),
        case(Complex, F64, &[71, 60]).inverse().in_place(),
        case(Complex, F32, &[3, 512]).strided(1).norm(Norm::Ortho),
        case(Complex, F16, &[3, 1]),
        // These factor their twiddles, and take wide radices.
        case(Complex, F64, &[2, 3000]),
        case(Complex, F32, &[2, 3888]).inverse(),
        // Where it fits a block, the rounds of its inner passes stay a loop.
        case(Complex, F32, &[2, 9375]),
        case(Complex, F64, &[3, 97]),
        case(Complex, F32, &[3, 107]).inverse(),
        case(Complex, F64, &[2, 26, 19]).axes(&[1]),
        case(Complex, F64, &[3, 12, 16]).axes(&[1, 2]),
        case(Complex, F32, &[6, 5, 4]).axes(&[2, 0]).strided(2),
    ]);
}

#[test]
fn real_transforms_that_fit_a_block_are_right() {
    check_everywhere(&[
        case(Real, F64, &[5, 64]),
        case(Real, F64, &[5, 64]).inverse(),
        case(Real, F32, &[5, 15]),
        case(Real, F16, &[5, 15]).inverse().in_place(),
        case(Real, F32, &[2, 6, 10]).axes(&[1, 2]).inverse().strided(3),
    ]);
}

#[test]
fn cosine_and_sine_transforms_that_fit_a_block_are_right() {
    check_everywhere(&[
        case(Dct1, F64, &[3, 9]).norm(Norm::Ortho),
        case(Dct2, F32, &[5, 16]),
        case(Dct3, F64, &[3, 15]).norm(Norm::Ortho).in_place(),
        case(Dct4, F64, &[3, 12]),
        case(Dst1, F32, &[3, 10]).inverse(),
        case(Dst2, F64, &[9, 3]).axes(&[0]).norm(Norm::Ortho),
        case(Dst3, F16, &[3, 12]),
        case(Dst4, F64, &[3, 15]).strided(4),
    ]);
}

#[test]
fn convolutions_that_fit_a_block_are_right() {
    check_everywhere(&[
        case(ComplexConvolution, F64, &[5, 60]).correlate(),
        case(RealConvolution, F32, &[5, 64]).shared(&[0]),
        case(RealConvolution, F64, &[2, 6, 9]).axes(&[1, 2]).shared(&[0]),
    ]);
}

#[test]
fn four_step_transforms_are_right() {
    check_everywhere(&[
        case(Complex, F64, &[2, 8192]),
        case(Complex, F16, &[12_000]).inverse().in_place(),
        case(Complex, F64, &[4800, 3]).axes(&[0]),
        case(Complex, F64, &[2, 2879]),
        case(Real, F64, &[16_384]),
        case(Real, F64, &[6561]).inverse(),
        case(Dct3, F64, &[16_384]),
        case(Dct1, F64, &[2, 4501]).norm(Norm::Ortho),
        case(Dst1, F64, &[4095, 2]).axes(&[0]),
        case(Dst4, F64, &[2, 5625]),
        case(ComplexConvolution, F64, &[2, 8192]).shared(&[0]),
    ]);
}

/// Checks cases that take a `route` on the emulator's sm_90. A real GPU gets larger batches, for its L2.
fn check_on_sm_90(route: &'static str, cases: impl Fn(usize) -> Vec<Case>) {
    let Some(dev) = gpu() else { return };
    let (dev, batch) = match dev.info().name.starts_with("NVIDIA") {
        true => (dev, 53),
        false => ("emulator:16".parse().unwrap(), 1),
    };
    let route = if dev.info().name.contains("H100") || batch == 1 { route } else { "" };
    check_on(&dev, &Vec::from_iter(cases(batch).into_iter().map(|case| Case { route, ..case })));
}

#[test]
fn the_longest_lines_of_a_block_are_right() {
    check_on_sm_90("1 to a block", |batch| {
        vec![
            case(Complex, F64, &[3 * batch, 10_800]),
            case(Complex, F16, &[3 * batch, 24_000]).strided(1),
            case(Real, F32, &[3 * batch, 50_400]),
            case(Real, F64, &[3 * batch, 24_000]).inverse(),
            case(Dct2, F64, &[3 * batch, 24_000]),
        ]
    });
}

#[test]
fn a_cluster_holds_a_signal() {
    check_on_sm_90("in a cluster", |batch| {
        vec![
            case(Complex, F64, &[2 * batch, 16_384]),
            case(Complex, F32, &[2 * batch, 32_768]).inverse().in_place(),
            case(Complex, F16, &[3 * batch, 32_768]).strided(1),
            case(Complex, F64, &[6 * batch, 5807]),
            case(Real, F64, &[3 * batch, 27_000]),
            case(Real, F64, &[3 * batch, 27_000]).inverse(),
            case(Dct2, F64, &[2 * batch, 27_000]),
            case(Complex, F64, &[3 * batch, 125, 108]).axes(&[1, 2]),
            case(Complex, F64, &[batch, 256, 256]).axes(&[1, 2]),
            case(Complex, F64, &[3 * batch, 30, 24, 20]).axes(&[1, 2, 3]).strided(2),
            case(Real, F64, &[3 * batch, 126, 200]).axes(&[1, 2]),
            case(Real, F64, &[3 * batch, 126, 200]).axes(&[1, 2]).inverse(),
            case(Dct3, F64, &[3 * batch, 150, 160]).axes(&[1, 2]),
            case(RealConvolution, F64, &[3 * batch, 128, 180]).axes(&[1, 2]).shared(&[0]),
        ]
    });
}

#[test]
fn a_ring_keeps_signals_in_the_cache() {
    check_on_sm_90("in a ring", |batch| {
        vec![
            case(Complex, F64, &[40 * batch, 43, 107]).axes(&[1, 2]),
            case(Complex, F32, &[150 * batch, 12, 10, 16]).axes(&[1, 2, 3]).in_place(),
            case(Complex, F64, &[14 * batch, 83 * 128]),
            case(Real, F64, &[90 * batch, 12, 14, 22]).axes(&[1, 2, 3]).inverse(),
            case(ComplexConvolution, F64, &[14 * batch, 107, 100]).axes(&[1, 2]).shared(&[0]),
        ]
    });
}

/// On the emulator, blocks with little shared memory make these lines long.
#[test]
fn a_ring_takes_strips_of_lines_and_of_columns() {
    let Some(dev) = gpu() else { return };
    let (dev, [len, longest, prime]) = match dev.info().name.starts_with("NVIDIA") {
        true => (dev, [15_000, 1 << 25, 16_777_259]),
        false => ("emulator:20".parse().unwrap(), [600, 729 * 128, 40_009]),
    };
    let cases = [
        case(Complex, F64, &[2, len, 251]).axes(&[1]),
        case(Real, F32, &[2 * len, 1009]).axes(&[0]),
        case(Complex, F16, &[2, 2 * len, 503]).axes(&[1]),
        case(Complex, F64, &[170, len, 3]).axes(&[1]).inverse().in_place(),
        case(Complex, F64, &[2, longest]),
        case(Real, F64, &[2, 2 * longest]),
        case(Complex, F64, &[4, prime]),
    ];
    let route = if len == 600 || dev.info().name.contains("H100") { "in a ring" } else { "" };
    check_on(&dev, &cases.map(|case| Case { route, ..case }));
}
