//! The inverse, hyperbolic and special functions, rounding, and plain numbers in generic code.

use libm::{
    acos, asin, asinh, atan, atanh, cbrt, cosh, erfc, exp2, expm1, hypot, lgamma, log1p, log2,
    log10, sinh, tan,
};
use warpmath_elementwise::Expr;
use warpmath_elementwise::device::Real;
use warpmath_test_support::{RngExt, seeded};

use crate::{assert_exact, cases, evaluate, random_bits, same_bits_or_nan, special};

/// Any bits, small and moderate values, values next to 1 or -1, and halves.
fn arguments<T: Real>(count: usize) -> Vec<[T; 3]> {
    let random = &mut seeded(4);
    cases(&special(), count, || match random.random_range(0..7) {
        0 => random_bits(random),
        1 => T::of(random.random_range(-1.1..1.1)),
        2 => T::of(random.random_range(-30.0..30.0)),
        3 => T::of(random.random_range(-1100.0..1100.0)),
        4 => T::of(
            (1.0 + random.random_range(-1.0..1.0f64).powi(15))
                .copysign(random.random_range(-1.0..1.0)),
        ),
        5 => T::of(random.random_range(-1.0..1.0f64).powi(15)),
        _ => T::of(f64::from(random.random_range(-99..99)) / 2.0),
    })
}

fn check_exact<T: Real + Into<f64>>() {
    assert_exact(
        &arguments::<T>(2000),
        |[a, b, _]: [Expr<T>; 3]| {
            let [finite, less] = [a.is_finite(), a.lt(b)].map(|truth| truth.cast());
            [
                a.trunc(),
                a.round(),
                a.round_ties_even(),
                a.signum(),
                a.min(1.0).copysign(b),
                a % b,
                finite,
                less,
                a * 0.1 + 2.0,
            ]
        },
        |[a, b, _]| {
            let [finite, less] = [a.is_finite(), a < b].map(|truth| T::of(truth.into()));
            let even = T::of(f64::round_ties_even(a.into()));
            let size = if a.is_nan() { a } else { a.min(T::one()) };
            [
                a.trunc(),
                a.round(),
                even,
                a.signum(),
                size.copysign(b),
                a % b,
                finite,
                less,
                a * T::of(0.1) + T::of(2.0),
            ]
        },
    );
}

#[test]
fn rounding_signs_and_remainders_are_exact() {
    check_exact::<f32>();
    check_exact::<f64>();
}

/// libm's `acosh` gives a number for some large negative arguments, where NaN is right.
fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

/// In `f64` the reference is itself up to 2 ulp off, or 4 for `erfc`, and errors are whole numbers.
fn check_accuracy<T: Real + Into<f64>>() {
    let cases = arguments::<T>(10_000);
    macro_rules! check {
        ($($method:ident $(($other:ident))?: $reference:ident $limit:literal),*) => {
            let results = evaluate(&cases, |[a, _b, _]: [Expr<T>; 3]| [$(a.$method($({ let $other = _b; $other })?)),*]);
            for (&[a, b, _], results) in cases.iter().zip(results) {
                let (a, _b): (f64, f64) = (a.into(), b.into());
                let references = [$((stringify!($method), $reference(a $(, { let $other = _b; $other })?), $limit)),*];
                for (got, (name, expected, limit)) in results.into_iter().zip(references) {
                    // The error of the gamma function's reflection is absolute.
                    let least = if name == "ln_gamma" && a < 0.0 { T::of(8.0) } else { T::min_positive_value() };
                    let size: f64 = T::of(expected).abs().max(least).into();
                    let error = (got.into() - expected).abs() / (f64::from_bits(size.to_bits() >> 52 << 52) * T::epsilon().into());
                    let is_close = error <= if size_of::<T>() == 4 && name != "tan" { 2.0 } else { limit } && got.is_sign_negative() == expected.is_sign_negative();
                    assert!(same_bits_or_nan(got, T::of(expected)) || is_close, "{name}({a:e}) is {:e}: {error} ulp", got.into());
                }
            }
        };
    }
    check!(tan: tan 3.0, asin: asin 2.0, acos: acos 2.0, atan: atan 2.0, hypot(b): hypot 2.0, cbrt: cbrt 2.0);
    check!(sinh: sinh 2.0, cosh: cosh 2.0, asinh: asinh 2.0, acosh: acosh 3.0, atanh: atanh 2.0);
    check!(log2: log2 2.0, log10: log10 2.0, exp2: exp2 2.0, exp_m1: expm1 2.0, ln_1p: log1p 2.0, erfc: erfc 4.0, ln_gamma: lgamma 3.0);
}

#[test]
fn functions_are_accurate_and_have_the_special_cases_of_c() {
    check_accuracy::<f32>();
    check_accuracy::<f64>();
}
