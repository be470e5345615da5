//! What each kind of transform should give, by RustFFT in f64.
//!
//! Each function takes any number of whole items, and the lengths of one signal.

use std::f64::consts::PI;

use rayon::prelude::*;
use rustfft::{FftDirection, FftPlanner};
use warpmath::Complex64;
use warpmath::ndarray::{ArrayViewMut1, ArrayViewMut3, Axis, aview1};

pub(super) fn forward(values: Vec<Complex64>, lengths: &[usize]) -> Vec<Complex64> {
    dft(values, lengths, FftDirection::Forward)
}

pub(super) fn real_to_complex(values: Vec<Complex64>, lengths: &[usize]) -> Vec<Complex64> {
    let len = lengths[lengths.len() - 1];
    forward(values, lengths).chunks(len).flat_map(|line| &line[..=len / 2]).copied().collect()
}

pub(super) fn complex_to_real(values: Vec<Complex64>, lengths: &[usize]) -> Vec<Complex64> {
    // A frequency and its missing mirror add up to twice the real part of either, so the real part
    // of this is the signal.
    let len = lengths[lengths.len() - 1];
    let one_sided = values.chunks(len / 2 + 1).flat_map(|half| {
        (0..len).map(move |k| match half.get(k) {
            Some(&value) if k == 0 || 2 * k == len => value,
            Some(&value) => 2.0 * value,
            None => Complex64::ZERO,
        })
    });
    let analytic = dft(one_sided.collect(), lengths, FftDirection::Inverse);
    analytic.into_iter().map(|value| value.re.into()).collect()
}

pub(super) fn convolve(
    values: Vec<Complex64>,
    spectrum: &[Complex64],
    lengths: &[usize],
) -> Vec<Complex64> {
    let mut values = forward(values, lengths);
    values.iter_mut().zip(spectrum.iter().cycle()).for_each(|(value, by)| *value *= by);
    dft(values, lengths, FftDirection::Inverse)
}

/// From the transform of each line followed by its mirror image.
pub(super) fn dct2(mut values: Vec<Complex64>, lengths: &[usize]) -> Vec<Complex64> {
    for (axis, &len) in lengths.iter().enumerate() {
        let plan = FftPlanner::new().plan_fft_forward(2 * len);
        lines(&mut values, &lengths[axis..]).for_each(|mut line| {
            let mut mirrored: Vec<_> = line.iter().chain(line.iter().rev()).copied().collect();
            plan.process(&mut mirrored);
            for (k, (value, bin)) in line.iter_mut().zip(mirrored).enumerate() {
                *value = (bin * Complex64::cis(-PI * k as f64 / (2 * len) as f64)).re.into();
            }
        });
    }
    values
}

fn dft(mut values: Vec<Complex64>, lengths: &[usize], direction: FftDirection) -> Vec<Complex64> {
    for (axis, &len) in lengths.iter().enumerate() {
        let plan = FftPlanner::new().plan_fft(len, direction);
        let zeros = |count: usize| vec![Complex64::ZERO; count];
        let buffers = || (zeros(len), zeros(plan.get_inplace_scratch_len()));
        lines(&mut values, &lengths[axis..]).for_each_init(
            buffers,
            |(packed, scratch), mut line| {
                ArrayViewMut1::from(&mut packed[..]).assign(&line);
                plan.process_with_scratch(packed, scratch);
                line.assign(&aview1(packed));
            },
        );
    }
    values
}

/// The lines along the first of the trailing axes that have `lengths`.
fn lines<'a>(
    values: &'a mut [Complex64],
    lengths: &[usize],
) -> impl ParallelIterator<Item = ArrayViewMut1<'a, Complex64>> + use<'a> {
    let (len, inner) = (lengths[0], lengths[1..].iter().product::<usize>());
    let blocks = ArrayViewMut3::from_shape((values.len() / (len * inner), len, inner), values)
        .expect("the items are whole");
    let lines = blocks.into_outer_iter_mut().flat_map(|block| block.into_axis_iter_mut(Axis(1)));
    lines.collect::<Vec<_>>().into_par_iter()
}
