//! Seeded random shapes, axes, norms and strides.

use warpmath_fft::{Norm, Trig};
use warpmath_test_support::{Random, RngExt, Target, hardware, seeded};

use crate::harness::Precision::{F16, F32, F64};
use crate::harness::{Case, Direction, Kind, Layout, case, check_on};

const LENGTHS: [usize; 22] =
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 30, 32, 47, 64, 94, 97, 107, 210, 512];
const BATCHES: [usize; 12] = [0, 1, 1, 2, 2, 3, 3, 5, 8, 9, 17, 35];
const MAX_ELEMENTS: usize = 5000;

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

/// A shape of one to four axes, and some of them in any order.
fn random_geometry(random: &mut Random, lengths: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let rank = random.random_range(1..=4);
    let mut batch_axes: Vec<_> = (0..rank).collect();
    let axes: Vec<_> = (0..random.random_range(1..=rank))
        .map(|_| batch_axes.swap_remove(random.random_range(0..batch_axes.len())))
        .collect();
    loop {
        let shape: Vec<_> = (0..rank)
            .map(|axis| pick(random, if axes.contains(&axis) { lengths } else { &BATCHES }))
            .collect();
        if shape.iter().map(|&len| len.max(1)).product::<usize>() <= MAX_ELEMENTS {
            return (shape, axes);
        }
    }
}

fn random_case(kind: Kind, seed: u64) -> Case {
    let random = &mut seeded(seed);
    let convolution = matches!(kind, Kind::ComplexConvolution | Kind::RealConvolution);
    let lengths = &LENGTHS[usize::from(kind == Kind::Trig(Trig::Dct1))..];
    let (mut shape, mut axes) = random_geometry(random, lengths);
    let rank = shape.len();
    let in_place = !convolution && random.random_bool(0.4);
    if in_place && kind == Kind::Real {
        // The halved axis has to be the last, so those two change places.
        let (halved, last) = (axes.pop().unwrap(), rank - 1);
        shape.swap(halved, last);
        axes.iter_mut().filter(|axis| **axis == last).for_each(|axis| *axis = halved);
        axes.push(last);
    }
    let precision = pick(random, if convolution { &[F32, F64] } else { &[F16, F32, F64, F64] });
    Case {
        axes: axes.iter().map(|&axis| axis as isize - pick(random, &[0, rank as isize])).collect(),
        norm: pick(random, &[Norm::Backward, Norm::Ortho, Norm::Forward, Norm::Unscaled]),
        direction: pick(random, &[Direction::Forward, Direction::Inverse]),
        in_place,
        layout: match random.random_range(0..5) {
            0 => Layout::Dense,
            // A constant line would carry f16 past its range.
            1 if !in_place && precision != F16 => {
                Layout::Broadcast { seed, axis: random.random_range(0..rank) }
            }
            _ => Layout::Strided { seed },
        },
        shared: (0..rank).filter(|_| convolution && random.random_bool(0.4)).collect(),
        ..case(kind, precision, &shape)
    }
}

/// Checks random cases that take the `kinds` in turn.
fn check_random(kinds: &[Kind], first_seed: u64) {
    for dev in hardware() {
        let count = if Target::of(&dev) == Target::Cpu { 240 } else { 16 };
        let cases: Vec<_> = (kinds.iter().cycle().zip(first_seed..).take(count))
            .map(|(&kind, seed)| random_case(kind, seed))
            .collect();
        check_on(&dev, &cases);
    }
}

#[test]
fn complex_transforms_take_any_axes_norm_and_layout() {
    check_random(&[Kind::Complex], 1000);
}

#[test]
fn real_transforms_take_any_axes_norm_and_layout() {
    check_random(&[Kind::Real], 2000);
}

#[test]
fn cosine_and_sine_transforms_take_any_axes_norm_and_layout() {
    use Trig::{Dct1, Dct2, Dct3, Dct4, Dst1, Dst2, Dst3, Dst4};
    check_random(&[Dct1, Dct2, Dct3, Dct4, Dst1, Dst2, Dst3, Dst4].map(Kind::Trig), 3000);
}

#[test]
fn convolutions_take_any_axes_norm_and_layout() {
    check_random(&[Kind::ComplexConvolution, Kind::RealConvolution], 4000);
}

/// On the CPU these take routes of their own, by the length and by the strides.
#[test]
fn one_line_or_a_few_take_any_norm_and_layout() {
    let lens = (1..=52).chain([60, 68, 100, 255, 378, 486, 511, 512, 513, 1022, 1024, 1026]);
    let mut cases = vec![];
    for (seed, len) in (0..).zip(lens) {
        for (kind, precision) in
            [Kind::Complex, Kind::Real].into_iter().flat_map(|kind| [(kind, F32), (kind, F64)])
        {
            let shape = &[[1, len], [1, len], [3, len]][seed as usize % 3][seed as usize % 2..];
            let plain = case(kind, precision, shape).norm(Norm::Ortho);
            cases.extend(Case { layout: Layout::Strided { seed }, ..plain.clone() }.both_ways());
            cases.extend(Case { in_place: true, ..plain }.both_ways());
        }
    }
    check_on(&hardware()[0], &cases);
}
