//! Every short length, alone and in a batch, which take different paths on the CPU.

use warpmath_fft::{Norm, Trig};
use warpmath_test_support::{Target, hardware};

use crate::harness::Kind::{Complex, ComplexConvolution, Real, RealConvolution};
use crate::harness::Precision::{self, F16, F32, F64};
use crate::harness::{Case, Kind, case, check_on};

/// Checks both directions. A GPU takes only every `gpu_step`th length.
fn check_lengths(plan: &dyn Fn(&[usize]) -> Case, lengths: &[usize], gpu_step: usize) {
    // One line more than fill the widest lanes, and an odd number.
    let batch = if plan(&[]).precision == F64 { 9 } else { 17 };
    for dev in hardware() {
        let step = if Target::of(&dev) == Target::Cpu { 1 } else { gpu_step };
        let cases: Vec<_> = (lengths.iter().rev().step_by(step).rev())
            .flat_map(|&len| [plan(&[len]), plan(&[batch, len])])
            .flat_map(Case::both_ways)
            .collect();
        check_on(&dev, &cases);
    }
}

fn check_kind(kind: Kind, precision: Precision, lengths: &[usize], gpu_step: usize) {
    check_lengths(&|shape| case(kind, precision, shape), lengths, gpu_step);
}

fn up_to(last: usize, beyond: &[usize]) -> Vec<usize> {
    (1..=last).chain(beyond.iter().copied()).collect()
}

const LONGER: [usize; 10] = [214, 243, 255, 256, 257, 510, 1000, 1009, 2018, 4096];

#[test]
fn complex_f64_is_right_at_every_length_to_512() {
    check_kind(Complex, F64, &up_to(512, &[1009, 1024, 2187, 2879, 4096]), 1);
}

#[test]
fn complex_f32_is_right_at_every_length_to_512() {
    check_kind(Complex, F32, &up_to(512, &[1009, 1024, 2187, 2879, 4096]), 13);
}

#[test]
fn short_lines_are_right_in_batches_that_the_cpu_joins_or_streams() {
    for precision in [F64, F32] {
        let streamed = [[540_001, 3], [150_001, 11], [95_001, 17], [25_001, 64]];
        let batches = (1..38).map(|len| [701, len]).chain(streamed);
        let cases = Vec::from_iter(
            batches.map(|shape| case(Complex, precision, &shape)).flat_map(Case::both_ways),
        );
        check_on(&hardware()[0], &cases);
    }
}

#[test]
fn real_f64_is_right_at_every_length_to_130() {
    check_kind(Real, F64, &up_to(130, &LONGER), 3);
}

#[test]
fn real_f32_is_right_at_every_length_to_130() {
    check_kind(Real, F32, &up_to(130, &LONGER), 13);
}

#[test]
fn f16_is_rounded_only_once() {
    for kind in [Complex, Real] {
        check_kind(kind, F16, &up_to(20, &[97, 107, 255, 1024]), 7);
    }
}

#[test]
fn convolutions_are_right_at_even_odd_and_prime_lengths() {
    for kind in [ComplexConvolution, RealConvolution] {
        check_kind(kind, F64, &up_to(50, &[97, 107, 214, 255, 1024]), 11);
    }
}

#[test]
fn every_cosine_and_sine_transform_follows_its_definition() {
    use Trig::{Dct1, Dct2, Dct3, Dct4, Dst1, Dst2, Dst3, Dst4};
    for trig in [Dct1, Dct2, Dct3, Dct4, Dst1, Dst2, Dst3, Dst4] {
        let lengths = up_to(33, &[96, 97, 106, 107, 108, 255, 256]);
        let lengths = &lengths[usize::from(trig == Dct1)..];
        check_lengths(&|shape| case(trig, F64, shape), lengths, 23);
        check_lengths(&|shape| case(trig, F32, shape).norm(Norm::Ortho), lengths, 40);
    }
}
