//! Elementary functions with the same bits on every instruction set, and in `math.cuh` on a GPU.
//!
//! Both take the same steps, each rounded once. Random streams are made of their results, so no
//! step may change. Each function reduces its argument and then evaluates a fitted polynomial or
//! rational function.

mod angles;
mod coefficients;

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, SQRT_2};

use crate::warp::Portable;
use crate::{Float, Lanes, LanesArray, Warp, unroll};
pub use angles::sin_cos;
pub use coefficients::{DOUBLE, SINGLE, TWO_OVER_PI};

/// The constants for one precision. Polynomials start with their constant term.
#[derive(Debug)]
pub struct Coefficients {
    /// `(ln(1 + f) - f) / f²` for `1 + f` from √½ to √2.
    pub ln: &'static [f64],
    /// `(exp(r) - 1 - r) / r²` for `|r|` up to ln(2)/2.
    pub exp: &'static [f64],
    /// `(sin(r) - r) / r³` in `r²`, for `|r|` up to π/4.
    pub sin: &'static [f64],
    /// `(cos(r) - 1) / r²` in `r²`, for `|r|` up to π/4.
    pub cos: &'static [f64],
    /// The numerator and denominator of `(slope - √(2π)) / (1/4 - t)` in `t`, from 2^-10 to 1/4.
    /// See [`inverse_normal`].
    pub normal_body: [&'static [f64]; 2],
    /// The numerator and denominator of `|x| - √2 root` in `root - 2`, for `t` below 2^-10. Here
    /// `root = √-ln(min(p, 1 - p))`.
    pub normal_tail: [&'static [f64]; 2],
    /// ln(2) as a sum of parts, largest first, for Cody and Waite's argument reduction.
    pub ln_2: [f64; 2],
    /// π/2 as a sum of parts, largest first.
    pub half_pi: [f64; 3],
}

/// The layout of a floating-point type.
pub trait Format: Float {
    /// The width in bits.
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    /// The number of bits after the binary point.
    const FRACTION_BITS: u32 = if Self::BITS == 32 { 23 } else { 52 };
    /// The bias of the exponent.
    const BIAS: u64 = if Self::BITS == 32 { 127 } else { 1023 };
    /// The mask of the sign bit.
    const SIGN: u64 = 1 << (Self::BITS - 1);
    /// The power of two from which all values are whole numbers.
    const WHOLE: f64 = (1u64 << Self::FRACTION_BITS) as f64;
    /// Adding it rounds a small value to a whole number, which is then in the low bits.
    const ROUNDER: f64 = 1.5 * Self::WHOLE;
    /// The constants for this precision.
    const COEFFICIENTS: &Coefficients = if Self::BITS == 32 { &SINGLE } else { &DOUBLE };
}

impl<T: Float> Format for T {}

/// `x` in every lane of the portable warp, for scalar code that needs these functions' bits.
pub fn scalar(x: f64) -> LanesArray<f64, impl Warp, 1> {
    LanesArray([Lanes::splat(Portable, x)])
}

/// Evaluates a polynomial by Horner's rule of second order: the odd and the even terms after the
/// constant one are two chains, which halves the latency.
#[cfg_attr(not(unoptimized), inline(always))]
fn polynomial<T: Float, W: Warp, const N: usize>(
    terms: &[f64],
    x: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    let (square, last) = (x * x, terms.len() - 1);
    let mut sums = [x.like(terms[last]), x.like(terms[last - 1])];
    debug_assert!(terms.len() <= 21, "the loop below takes no more");
    unroll!(pair in 0..9 => {
        unroll!(chain in 0..2 => {
            let from_last = 2 * pair + chain + 2;
            if from_last < last {
                sums[chain] = sums[chain].fma(square, terms[last - from_last]);
            }
        });
    });
    sums[last % 2].fma(x, sums[1 - last % 2]).fma(x, terms[0])
}

/// Evaluates two polynomials by Horner's rule. They advance in step, to hide each other's latency.
#[cfg_attr(not(unoptimized), inline(always))]
fn horner<T: Float, W: Warp, const N: usize>(
    terms: [&[f64]; 2],
    x: LanesArray<T, W, N>,
) -> [LanesArray<T, W, N>; 2] {
    let lasts = [terms[0].len() - 1, terms[1].len() - 1];
    let mut sums = [x.like(terms[0][lasts[0]]), x.like(terms[1][lasts[1]])];
    debug_assert!(lasts[0].max(lasts[1]) <= 16, "the loop below takes no more");
    unroll!(step in 0..16 => {
        unroll!(side in 0..2 => {
            if step < lasts[side] {
                let term = terms[side][lasts[side] - 1 - step];
                sums[side] = sums[side].fma(x, term).optimization_barrier();
            }
        });
    });
    sums
}

/// The natural logarithm of a positive, normal, finite number, within 2 ulp.
#[cfg_attr(not(unoptimized), inline(always))]
pub fn ln_of_normal<T: Float, W: Warp, const N: usize>(
    x: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    ln_of_scaled(x, x.like(T::WHOLE + T::BIAS as f64))
}

/// The logarithm of a number that was scaled into the normal range.
///
/// `unscaled` is `WHOLE` plus the stored exponent that stands for 2^0.
#[cfg_attr(not(unoptimized), inline(always))]
fn ln_of_scaled<T: Float, W: Warp, const N: usize>(
    x: LanesArray<T, W, N>,
    unscaled: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    // The exponent carries just where the fraction reaches √2.
    let moved = x.wrapping_add(x.like(1.0).wrapping_sub(FRAC_1_SQRT_2));
    let exponent = ((moved >> T::FRACTION_BITS) | T::WHOLE) - unscaled;
    let f = (moved & ((1u64 << T::FRACTION_BITS) - 1)).wrapping_add(FRAC_1_SQRT_2) - 1.0;
    let near_one = (f * f).fma(polynomial(T::COEFFICIENTS.ln, f), f);
    exponent.fma(T::COEFFICIENTS.ln_2[0], near_one)
}

/// The natural logarithm, within 2 ulp.
#[cfg_attr(not(unoptimized), inline(always))]
pub fn ln<T: Float, W: Warp, const N: usize>(x: LanesArray<T, W, N>) -> LanesArray<T, W, N> {
    let is_tiny = x.below(1u64 << T::FRACTION_BITS);
    let unscaled = T::WHOLE + T::BIAS as f64;
    let finite = ln_of_scaled(
        is_tiny.select(x * T::WHOLE, x),
        is_tiny.select(unscaled + f64::from(T::FRACTION_BITS), x.like(unscaled)),
    );
    let positive = x.equals(f64::INFINITY).select(x, finite);
    x.above(0.0).select(positive, x.equals(0.0).select(f64::NEG_INFINITY, x.like(f64::NAN)))
}

/// The exponential, within 2 ulp.
#[cfg_attr(not(unoptimized), inline(always))]
pub fn exp<T: Float, W: Warp, const N: usize>(x: LanesArray<T, W, N>) -> LanesArray<T, W, N> {
    let Coefficients { exp, ln_2, .. } = T::COEFFICIENTS;
    // The result is 0 or infinite well inside these limits. NaN passes through.
    let limit = T::BIAS as f64;
    let x = x.above(limit).select(limit, x.below(-limit).select(-limit, x));
    let power = x.fma(LOG2_E, T::ROUNDER) - T::ROUNDER;
    let r = power.fma(-ln_2[1], power.fma(-ln_2[0], x));
    let near_one = (r * r).fma(polynomial(exp, r), r) + 1.0;
    // 2^power is applied as two factors, since it may be out of range where the result is not.
    let (half, biased) = (power.fma(0.5, T::ROUNDER) - T::ROUNDER, T::ROUNDER + limit);
    near_one * ((half + biased) << T::FRACTION_BITS) * ((power - half + biased) << T::FRACTION_BITS)
}

/// The `x` below which a standard normal value falls with the probability `p`, which is from 2^-53
/// (2^-32 in `f32`) to just below 1. Its relative error is below 1e-15 (4e-7 in `f32`).
///
/// The `slope = x / (p - 1/2)` is a function of `t = p (1 - p)`. A rational function follows it
/// much nearer to the pole at 0 than a polynomial can, so only one value in 512 needs a logarithm.
#[cfg_attr(not(unoptimized), inline(always))]
pub fn inverse_normal<T: Float, W: Warp, const N: usize>(
    p: LanesArray<T, W, N>,
) -> LanesArray<T, W, N> {
    const CENTRAL_SLOPE: f64 = 2.506_628_274_631_000_7;
    const TAIL_END: f64 = 1.0 / 1024.0;
    let t = (-p).fma(p, p);
    let [above, below] = horner(T::COEFFICIENTS.normal_body, t);
    let mut x = (p - 0.5) * ((t.like(0.25) - t) * above / below + CENTRAL_SLOPE);
    if t.any_below(TAIL_END) {
        unroll!(register in 0..N => {
            if LanesArray([t.0[register]]).any_below(TAIL_END) {
                let (p, t) = (LanesArray([p.0[register]]), LanesArray([t.0[register]]));
                let in_body = LanesArray([x.0[register]]);
                [x.0[register]] = t.below(TAIL_END).select(normal_tail(p), in_body).0;
            }
        });
    }
    x
}

/// [`inverse_normal`] for a `p` within about 2^-10 of 0 or 1.
#[cfg_attr(not(unoptimized), inline(always))]
fn normal_tail<T: Float, W: Warp>(p: LanesArray<T, W, 1>) -> LanesArray<T, W, 1> {
    let root = (-ln_of_normal(p.min(p.like(1.0) - p))).sqrt();
    let [above, below] = horner(T::COEFFICIENTS.normal_tail, root - 2.0);
    root.fma(SQRT_2, above / below) | ((p - 0.5) & T::SIGN)
}
