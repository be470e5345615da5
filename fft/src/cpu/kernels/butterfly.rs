//! Butterflies: forward transforms of a few values in registers.
//!
//! Inputs are fetched and outputs handed over one by one, depth first, so that few are live at
//! once. Where possible a root is split as `cos (1 - i tan)`, which makes each of its products part
//! of an FMA.

use std::f64::consts::FRAC_1_SQRT_2;
use std::mem::MaybeUninit;

use warpmath_device::Complex64;
use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Warp};

use super::complex_lanes::ComplexLanes;
use super::input::{Input, Twiddled};
use crate::plan::cpu::MAX_RADIX;
use crate::plan::roots::root;

/// The `RADIX` of the general butterfly, whose odd radix is known only at run time.
pub(crate) const ANY_ODD: usize = 0;

/// Hands each `$pair` to `$output`, as two outputs of the given numbers.
macro_rules! outputs {
    ($output:ident; $([$first:expr, $second:expr] = $pair:expr;)*) => {{$(
        let [first, second] = $pair;
        $output($first, first);
        $output($second, second);
    )*}};
}

/// Repeats `$body` with each `$index` below `RADIX / 2`, which is at most 6.
macro_rules! each_pair {
    ($index:ident, $body:block) => { each_pair!(@each $index, $body, 0 1 2 3 4 5) };
    (@each $index:ident, $body:block, $($value:literal)*) => {$(
        if const { $value < RADIX / 2 } {
            let $index: usize = $value;
            $body
        }
    )*};
}

/// Passes output `k` of the transform of `input(0..RADIX)` to `output(k, _)`.
///
/// Every input has been fetched before the first output is handed over. [`ANY_ODD`] needs its
/// radix and its [`odd_table`].
#[inline(always)]
pub(crate) fn butterfly<T: Float, W: Warp, const RADIX: usize>(
    (radix, table): (usize, &[[T; 4]]),
    input: impl Fn(usize) -> Twiddled<T, W>,
    output: impl FnMut(usize, Split<T, W>),
) {
    // Each condition is a constant, so that only its own arm is compiled.
    if const { RADIX == ANY_ODD } {
        any_odd(radix, table, input, output);
    } else {
        fixed::<_, RADIX>(input, output);
    }
}

/// The unrolled [`butterfly`], for a radix up to 9, or 11, 13 or 16.
#[inline(always)]
pub(crate) fn fixed<I: Input, const RADIX: usize>(
    input: impl Fn(usize) -> I,
    output: impl FnMut(usize, I::Value),
) {
    if const { RADIX == 6 } {
        six(input, output);
    } else if const { RADIX == 9 } {
        nine(input, output);
    } else if const { RADIX % 2 == 1 } {
        prime::<_, RADIX>(input, output);
    } else {
        power_of_two::<_, RADIX>(input, output);
    }
}

/// The unrolled [`butterfly`] of radix 2, 4, 8 or 16.
#[inline(always)]
pub(crate) fn power_of_two<I: Input, const RADIX: usize>(
    input: impl Fn(usize) -> I,
    mut output: impl FnMut(usize, I::Value),
) {
    if const { RADIX == 2 } {
        outputs! { output; [0, 1] = pair(&input, 0, 1); }
    } else if const { RADIX == 4 } {
        let [a, b, c, d] = four(&input, 0, 1);
        outputs! { output; [0, 2] = [a, c]; [1, 3] = [b, d]; }
    } else if const { RADIX == 8 } {
        let (even, odd) = (four(&input, 0, 2), four(&input, 1, 2));
        outputs! { output;
            [0, 4] = even[0].plus_minus(odd[0]);
            [1, 5] = even[1].plus_minus_scaled(FRAC_1_SQRT_2, rotate_eighth(odd[1]));
            [2, 6] = even[2].plus_minus_rotated(odd[2]);
            [3, 7] = even[3].plus_minus_rotated_scaled(FRAC_1_SQRT_2, rotate_eighth(odd[3]));
        }
    } else {
        const COS: f64 = root(1, 16).re;
        let [even, odd] = [eight(&input, 0), eight(&input, 1)];
        outputs! { output;
            [0, 8] = even[0].plus_minus(odd[0]);
            [1, 9] = even[1].plus_minus_scaled(COS, rotate_sixteenth(odd[1])[0]);
            [2, 10] = even[2].plus_minus_scaled(FRAC_1_SQRT_2, rotate_eighth(odd[2]));
            [3, 11] = even[3].plus_minus_rotated_scaled(COS, rotate_sixteenth(odd[3])[1]);
            [4, 12] = even[4].plus_minus_rotated(odd[4]);
            [5, 13] = even[5].plus_minus_rotated_scaled(COS, rotate_sixteenth(odd[5])[0]);
            [6, 14] = even[6].plus_minus_rotated_scaled(FRAC_1_SQRT_2, rotate_eighth(odd[6]));
            [15, 7] = even[7].plus_minus_scaled(COS, rotate_sixteenth(odd[7])[1]);
        }
    }
}

/// Multiplies by `1 - i`, an eighth of a turn. The caller folds `1/sqrt(2)` into an FMA.
#[inline(always)]
fn rotate_eighth<C: ComplexLanes>(value: C) -> C {
    value.plus_minus_rotated(value)[0]
}

/// Multiplies by `1 - i tan(π/8)` and by `1 + i tan(π/8)`, a sixteenth of a turn each way. The
/// caller folds `cos(π/8)` into an FMA.
#[inline(always)]
fn rotate_sixteenth<C: ComplexLanes>(value: C) -> [C; 2] {
    const TAN: f64 = 0.414_213_562_373_095_03;
    value.plus_minus_rotated_scaled(TAN, value)
}

/// The sum and the difference of two inputs.
#[inline(always)]
fn pair<I: Input>(input: &impl Fn(usize) -> I, first: usize, second: usize) -> [I::Value; 2] {
    let centre = input(first).value();
    let [sum, difference] = input(second).around(centre);
    [sum.optimization_barrier(), difference.optimization_barrier()]
}

/// The transform of four inputs, `step` apart from `first` on.
#[inline(always)]
fn four<I: Input>(input: &impl Fn(usize) -> I, first: usize, step: usize) -> [I::Value; 4] {
    let even = pair(input, first, first + 2 * step);
    let odd = pair(input, first + step, first + 3 * step);
    let ([a, c], [b, d]) = (even[0].plus_minus(odd[0]), even[1].plus_minus_rotated(odd[1]));
    [a, b, c, d]
}

/// The transform of eight inputs: every other one from `first` on.
#[inline(always)]
fn eight<I: Input>(input: &impl Fn(usize) -> I, first: usize) -> [I::Value; 8] {
    let (even, odd) = (four(input, first, 4), four(input, first + 2, 4));
    let [a, e] = even[0].plus_minus(odd[0]);
    let [b, f] = even[1].plus_minus_scaled(FRAC_1_SQRT_2, rotate_eighth(odd[1]));
    let [c, g] = even[2].plus_minus_rotated(odd[2]);
    let [d, h] = even[3].plus_minus_rotated_scaled(FRAC_1_SQRT_2, rotate_eighth(odd[3]));
    [a, b, c, d, e, f, g, h]
}

/// The transform of three points, given the first, `a`, and the sum and difference of the others.
#[inline(always)]
fn three<C: ComplexLanes>([sum, difference]: [C; 2], a: C) -> [C; 3] {
    const SIN: f64 = -root(1, 3).im;
    let middle = a.plus_times(-0.5, sum);
    let [second, third] = middle.plus_minus_rotated_scaled(SIN, difference);
    [a.plus(sum), second, third]
}

/// Radix 6 by the Good-Thomas algorithm: 2 and 3 are coprime, so it needs no twiddles.
#[inline(always)]
fn six<I: Input>(input: impl Fn(usize) -> I, mut output: impl FnMut(usize, I::Value)) {
    let even = three(pair(&input, 2, 4), input(0).value());
    let odd = three(pair(&input, 5, 1), input(3).value());
    outputs! { output;
        [0, 3] = even[0].plus_minus(odd[0]);
        [4, 1] = even[1].plus_minus(odd[1]);
        [2, 5] = even[2].plus_minus(odd[2]);
    }
}

/// Radix 9, as 3 x 3 by Cooley-Tukey.
#[inline(always)]
fn nine<I: Input>(input: impl Fn(usize) -> I, mut output: impl FnMut(usize, I::Value)) {
    let a = three(pair(&input, 3, 6), input(0).value());
    let b = three(pair(&input, 4, 7), input(1).value());
    let c = three(pair(&input, 5, 8), input(2).value());
    macro_rules! third {
        ($k:literal, $b:expr, $c:expr) => {
            let [first, second, third] = three($b.plus_minus($c), a[$k]);
            output($k, first);
            outputs! { output; [$k + 3, $k + 6] = [second, third]; }
        };
    }
    const ROOTS: [Complex64; 3] = [root(1, 9), root(2, 9), root(4, 9)];
    third!(0, b[0], c[0]);
    third!(1, b[1].times_root(ROOTS[0]), c[1].times_root(ROOTS[1]));
    third!(2, b[2].times_root(ROOTS[1]), c[2].times_root(ROOTS[2]));
}

/// The constants of a butterfly whose radix is an odd prime.
struct Prime<const RADIX: usize>;

impl<const RADIX: usize> Prime<RADIX> {
    /// For output `k + 1` and input `j + 1`, the cosine and the sine. The sines of all but the
    /// first input are divided by its own, which is left for the final FMA.
    const TERMS: [[[f64; 2]; 6]; 6] = {
        let (mut terms, mut index) = ([[[0.0; 2]; 6]; 6], 0);
        while RADIX > 0 && index < 36 {
            let (k, j) = (index / 6, index % 6);
            let root_of_term = root((k + 1) * (j + 1), RADIX);
            let divisor = if j == 0 { 1.0 } else { terms[k][0][1] };
            terms[k][j] = [root_of_term.re, -root_of_term.im / divisor];
            index += 1;
        }
        terms
    };
}

/// The unrolled butterfly of an odd prime. The sum of inputs `j` and `RADIX - j` is multiplied by
/// cosines and their difference by sines, which halves the products.
#[inline(always)]
fn prime<I: Input, const RADIX: usize>(
    input: impl Fn(usize) -> I,
    mut output: impl FnMut(usize, I::Value),
) {
    let (first, terms) = (input(0).value(), &Prime::<RADIX>::TERMS);
    let (mut total, mut pairs) = (first, [[first; 2]; 6]);
    each_pair!(j, {
        pairs[j] = pair(&input, j + 1, RADIX.wrapping_sub(j + 1));
        total = total.plus(pairs[j][0]);
    });
    output(0, total);
    each_pair!(k, {
        let (mut even, mut odd) = (first, pairs[0][1]);
        each_pair!(j, {
            even = even.plus_times(terms[k][j][0], pairs[j][0]);
            if j > 0 {
                odd = odd.plus_times(terms[k][j][1], pairs[j][1]);
            }
        });
        let pair = even.plus_minus_rotated_scaled(terms[k][0][1], odd);
        outputs! { output; [k + 1, RADIX.wrapping_sub(k + 1)] = pair; }
    });
}

/// The constants of the general butterfly. For each pair of outputs `k` and `k + 1`, and each input
/// `j`, both counted from 1, it has the cosine and the sine for either output.
pub(crate) fn odd_table<T: Float>(radix: usize) -> Vec<[T; 4]> {
    let roots: Vec<_> = (0..radix).map(|k| root(k, radix)).collect();
    let factors = |k: usize, j: usize| {
        let (first, second) = (roots[j * k % radix], roots[j * (k + 1) % radix]);
        [first.re, -first.im, second.re, -second.im].map(T::nearest)
    };
    (1..=radix / 2).step_by(2).flat_map(|k| (1..=radix / 2).map(move |j| factors(k, j))).collect()
}

/// The general butterfly: the method of [`prime`] in loops, for any odd radix up to [`MAX_RADIX`].
/// Two outputs at a time keep eight independent sums in flight.
#[inline(always)]
pub(crate) fn any_odd<I: Input>(
    radix: usize,
    table: &[[<I::Value as ComplexLanes>::Real; 4]],
    input: impl Fn(usize) -> I,
    mut output: impl FnMut(usize, I::Value),
) {
    let (first, half) = (input(0).value(), radix / 2);
    let mut pairs = [const { MaybeUninit::<[I::Value; 2]>::uninit() }; MAX_RADIX / 2];
    let mut total = first;
    for (j, slot) in pairs[..half].iter_mut().enumerate() {
        total = total.plus(slot.write(pair(&input, j + 1, radix - 1 - j))[0]);
    }
    output(0, total);
    let (zero, mut k) = (first.zero(), 1);
    while k <= half {
        let ([mut even, mut next_even], [mut odd, mut next_odd]) = ([first; 2], [zero; 2]);
        for (pair, factors) in pairs.iter().zip(&table[k / 2 * half..][..half]) {
            // SAFETY: the first `half` were written above.
            let [sum, difference] = unsafe { pair.assume_init() };
            even = even.plus_scaled(factors[0], sum);
            odd = odd.plus_scaled(factors[1], difference);
            next_even = next_even.plus_scaled(factors[2], sum);
            next_odd = next_odd.plus_scaled(factors[3], difference);
        }
        outputs! { output; [k, radix - k] = even.plus_minus_rotated(odd); }
        if k < half {
            outputs! { output; [k + 1, radix - 1 - k] = next_even.plus_minus_rotated(next_odd); }
        }
        k += 2;
    }
}
