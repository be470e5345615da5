//! Real arithmetic and functions.

use warpmath_elementwise::Expr;
use warpmath_elementwise::device::Real;
use warpmath_test_support::{RngExt, seeded};

use crate::{assert_exact, cases, evaluate, random_bits, same_bits_or_nan, special};

fn check_exact<T: Real>() {
    let random = &mut seeded(1);
    let draw = || {
        if random.random() { random_bits(random) } else { T::of(random.random_range(-9.0..9.0)) }
    };
    let lowest = |a: T, b: T| match a.partial_cmp(&b) {
        None => T::nan(),
        Some(order) => {
            if order.is_lt() || order.is_eq() && a.is_sign_negative() {
                a
            } else {
                b
            }
        }
    };
    assert_exact(
        &cases(&special(), 1000, draw),
        |[a, b, c]: [Expr<T>; 3]| {
            let mut assigned = a;
            assigned *= b;
            assigned -= T::of(0.1);
            [
                a * b + c,
                a.mul_add(b, c),
                -a / b,
                assigned,
                a.sqrt(),
                a.floor(),
                a.ceil(),
                a.abs(),
                a.min(b),
                a.max(b),
                a.powi(0),
                a.powi(3),
                (a.le(b) | c.is_nan()).select(a, c),
                a.ne(b).select(a, c),
            ]
        },
        |[a, b, c]| {
            [
                a * b + c,
                a.mul_add(b, c),
                -a / b,
                a * b - T::of(0.1),
                a.sqrt(),
                a.floor(),
                a.ceil(),
                a.abs(),
                lowest(a, b),
                -lowest(-a, -b),
                T::one(),
                a * a * a,
                if a <= b || c.is_nan() { a } else { c },
                if a != b { a } else { c },
            ]
        },
    );
}

#[test]
fn arithmetic_is_exact_and_never_fused() {
    check_exact::<f32>();
    check_exact::<f64>();
}

#[test]
fn bits_and_truths_pass_between_widths() {
    let random = &mut seeded(2);
    assert_exact(
        &cases(&[], 200, || random.random_range(-9.0..9.0f64)),
        |[a, b, c]| {
            let narrow = a.cast::<f32>();
            let cut = Expr::<f32>::from_bits(narrow.to_bits() & 0xffff_0000);
            let truth = narrow.lt(1.0) & b.gt(0.0);
            [
                truth.select(b, 2.0 / c),
                (c.gt(0.0) | truth).select(cut, narrow).cast(),
                Expr::<f64>::from_bits(b.to_bits() + 1),
            ]
        },
        |[a, b, c]| {
            let (narrow, truth) = (a as f32, (a as f32) < 1.0 && b > 0.0);
            let cut = f32::from_bits(narrow.to_bits() & 0xffff_0000);
            [
                if truth { b } else { 2.0 / c },
                if c > 0.0 || truth { cut } else { narrow }.into(),
                f64::from_bits(b.to_bits() + 1),
            ]
        },
    );
}

/// In `f64` the reference is itself up to an ulp off, and errors are whole numbers.
fn check_accuracy<T: Real + Into<f64>>() {
    let random = &mut seeded(3);
    let mut cases = cases(&special(), 8000, || match random.random_range(0..4) {
        0 => random_bits(random),
        1 => T::of(random.random_range(-1.5..1.5)),
        2 => T::of(random.random_range(-7.0..7.0)),
        _ => T::of(random.random_range(-120..120).into()),
    });
    // Powers that are nearly too large or too small magnify the logarithm's error the most.
    cases.extend((0..4000).map(|_| {
        let (base, reach) = (T::of(random.random_range(0.1..3.0)), T::max_value().ln());
        [base, reach * T::of(random.random_range(-1.2..1.0)) / base.ln(), base]
    }));
    let results = evaluate(&cases, |[a, b, _]: [Expr<T>; 3]| {
        [a.exp(), a.ln(), a.sin(), a.cos(), a.tanh(), a.erf(), a.atan2(b), a.pow(b)]
    });
    let limits = [
        ("exp", 2.0),
        ("ln", 2.0),
        ("sin", 2.0),
        ("cos", 2.0),
        ("tanh", 2.0),
        ("erf", 2.0),
        ("atan2", 2.0),
        ("pow", 1.0),
    ];
    for (&[a, b, _], results) in cases.iter().zip(results) {
        let (a, b): (f64, f64) = (a.into(), b.into());
        let references = [
            a.exp(),
            a.ln(),
            libm::sin(a),
            libm::cos(a),
            a.tanh(),
            libm::erf(a),
            a.atan2(b),
            a.powf(b),
        ];
        for ((got, expected), (name, limit)) in results.into_iter().zip(references).zip(limits) {
            let size: f64 = T::of(expected).abs().max(T::min_positive_value()).into();
            let ulp = f64::from_bits(size.to_bits() >> 52 << 52) * T::epsilon().into();
            let error = (got.into() - expected).abs() / ulp;
            let is_close = error <= limit && got.is_sign_negative() == expected.is_sign_negative();
            assert!(
                same_bits_or_nan(got, T::of(expected)) || is_close,
                "{name}({a:e}, {b:e}) is {got:e}: {error} ulp",
                got = got.into()
            );
        }
    }
}

#[test]
fn functions_are_accurate_and_have_the_special_cases_of_c() {
    check_accuracy::<f32>();
    check_accuracy::<f64>();
}

#[test]
fn a_power_that_the_type_holds_is_exact() {
    let powers = (-60i64..60).flat_map(|base| (0..9).map(move |exponent| (base, exponent)));
    let cases = Vec::from_iter(powers.map(|(base, n)| [base as f64, n.into(), base.pow(n) as f64]));
    assert_exact(
        &cases,
        |[a, b, _]| [a.pow(b), (a * a).pow(0.5)],
        |[a, _, power]| [power, a.abs()],
    );
}
