//! Forward transforms of 1 to 16 values in registers.
//!
//! Inputs are fetched and outputs handed over one by one, depth first, so that few are live at
//! once.

use std::f64::consts::FRAC_1_SQRT_2;

use super::lanes::ComplexLanes;

/// Of a sixteenth of a turn.
const COS: f64 = 0.923_879_532_511_286_7;
const TAN: f64 = 0.414_213_562_373_095_03;

/// Passes output `k` of the transform of `input(0..RADIX)` to `output(k, _)`.
///
/// Every input has been fetched before the first output is handed over.
#[inline(always)]
pub(super) fn butterfly<C: ComplexLanes, const RADIX: usize>(
    input: impl Fn(usize) -> C,
    mut output: impl FnMut(usize, C),
) {
    match RADIX {
        1 => output(0, input(0)),
        2 => join([input(0)], [input(1)], output),
        4 => join(two(&input, 0, 2), two(&input, 1, 2), output),
        8 => join(four(&input, 0, 2), four(&input, 1, 2), output),
        16 => join(eight(&input, 0, 2), eight(&input, 1, 2), output),
        _ => unreachable!("no butterfly has radix {RADIX}"),
    }
}

#[inline(always)]
fn two<C: ComplexLanes>(input: &impl Fn(usize) -> C, first: usize, step: usize) -> [C; 2] {
    joined([input(first)], [input(first + step)])
}

#[inline(always)]
fn four<C: ComplexLanes>(input: &impl Fn(usize) -> C, first: usize, step: usize) -> [C; 4] {
    joined(two(input, first, 2 * step), two(input, first + step, 2 * step))
}

#[inline(always)]
fn eight<C: ComplexLanes>(input: &impl Fn(usize) -> C, first: usize, step: usize) -> [C; 8] {
    joined(four(input, first, 2 * step), four(input, first + step, 2 * step))
}

#[inline(always)]
fn joined<C: ComplexLanes, const HALF: usize, const WHOLE: usize>(
    even: [C; HALF],
    odd: [C; HALF],
) -> [C; WHOLE] {
    let mut whole = [even[0]; WHOLE];
    join(
        even,
        odd,
        #[inline(always)]
        |k, value| whole[k] = value,
    );
    whole
}

/// Makes one transform from those of its even and its odd inputs.
#[inline(always)]
fn join<C: ComplexLanes, const HALF: usize>(
    even: [C; HALF],
    odd: [C; HALF],
    mut output: impl FnMut(usize, C),
) {
    warpmath_simt::unroll!(k in 0..HALF => {
        let [sum, difference] = plus_and_minus(even[k], odd[k], k * 8 / HALF);
        output(k, sum);
        output(k + HALF, difference);
    });
}

/// `a ± b exp(-2πi turn / 16)`, for `turn` below 8.
///
/// The root is split as `cos (1 - i tan)` about the nearest axis, so every product is part of an
/// FMA.
#[inline(always)]
fn plus_and_minus<C: ComplexLanes>(a: C, b: C, turn: usize) -> [C; 2] {
    let (cos, b) = match turn % 4 {
        0 => (1.0, b),
        1 => (COS, b.add_turned(TAN, b)),
        2 => (FRAC_1_SQRT_2, b.add_turned(1.0, b)),
        _ => (COS, b.add_turned(-TAN, b)),
    };
    match turn {
        0..=2 => [a.add_scaled(cos, b), a.add_scaled(-cos, b)],
        3..=6 => [a.add_turned(cos, b), a.add_turned(-cos, b)],
        _ => [a.add_scaled(-cos, b), a.add_scaled(cos, b)],
    }
}
