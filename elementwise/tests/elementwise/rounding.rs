//! Directed rounding, against exact arithmetic in whole numbers.

use warpmath_elementwise::device::Real;
use warpmath_elementwise::{Expr, Rounding};
use warpmath_test_support::{Dyadic, Format, ROUNDINGS, RngExt, seeded};

use crate::{assert_exact, cases, random_bits, special};

/// The result has 53 binary digits.
fn exact(x: f64) -> Dyadic {
    let value = Format::F64.decode(x.to_bits());
    let shift = 52 - value.digits.ilog2();
    Dyadic { digits: value.digits << shift, exponent: value.exponent - shift as i32, ..value }
}

/// An inexact result ends in a 1, far below the digits that are kept.
fn operations(a: Dyadic, b: Dyadic) -> [Dyadic; 4] {
    let (is_negative, scaled) = (a.is_negative != b.is_negative, a.digits << 64);
    let (small, large) =
        if (a.exponent, a.digits) < (b.exponent, b.digits) { (a, b) } else { (b, a) };
    let aligned = (small.digits << 64).unbounded_shr((large.exponent - small.exponent) as u32);
    let aligned = aligned | u128::from(large.exponent - small.exponent > 64);
    let sum =
        if is_negative { (large.digits << 64) - aligned } else { (large.digits << 64) + aligned };
    let quotient = (scaled / b.digits) | u128::from(!scaled.is_multiple_of(b.digits));
    let square = scaled << (a.exponent & 1);
    let root = square.isqrt() | u128::from(square.isqrt().pow(2) != square);
    [
        Dyadic { digits: sum, exponent: large.exponent - 64, ..large },
        Dyadic { is_negative, digits: a.digits * b.digits, exponent: a.exponent + b.exponent },
        Dyadic { is_negative, digits: quotient, exponent: a.exponent - b.exponent - 64 },
        Dyadic { is_negative: false, digits: root, exponent: (a.exponent >> 1) - 32 },
    ]
}

fn check<T: Real + Into<f64>>(format: Format) {
    let random = &mut seeded(1);
    let draw = || match random.random_range(0..3) {
        0 => random_bits(random),
        1 => T::of(random.random_range(-9.0..9.0)),
        _ => T::of(random.random_range(-40..40).into()),
    };
    let reference = |a: T, b: T, rounding: Rounding| {
        let is_ordinary = |x: T| x.is_finite() && !x.is_zero();
        let rounded = |a: T, b: T, operation: usize| {
            let bits =
                format.encode(operations(exact(a.into()), exact(b.into()))[operation], rounding);
            T::of(f64::from_bits(format.convert(bits, Format::F64, rounding)))
        };
        let mut results = [a + b, a * b, a / b, a.sqrt()];
        if is_ordinary(a) && is_ordinary(b) {
            results[..3].copy_from_slice(&[0, 1, 2].map(|operation| rounded(a, b, operation)));
        }
        if a == -b && a.is_finite() && a.is_sign_negative() != b.is_sign_negative() {
            results[0] = if rounding == Rounding::Down { T::neg_zero() } else { T::zero() };
        }
        if is_ordinary(a) && a > T::zero() {
            results[3] = rounded(a, a, 3);
        }
        results
    };
    assert_exact(
        &cases(&special(), 3000, draw),
        |[a, b, _]: [Expr<T>; 3]| -> [_; 16] {
            let all = ROUNDINGS.map(|r| {
                [a.sub_rounded(-b, r), a.mul_rounded(b, r), a.div_rounded(b, r), a.sqrt_rounded(r)]
            });
            all.as_flattened().try_into().unwrap()
        },
        |[a, b, _]| {
            ROUNDINGS.map(|rounding| reference(a, b, rounding)).as_flattened().try_into().unwrap()
        },
    );
}

#[test]
fn every_direction_matches_exact_arithmetic() {
    check::<f32>(Format::F32);
    check::<f64>(Format::F64);
}
