//! Complex arithmetic and functions.

use warpmath_elementwise::Expr;
use warpmath_elementwise::device::{Complex, Complex32, Complex64, Real};
use warpmath_test_support::{RngExt, seeded};

use crate::{assert_exact, cases, evaluate};

fn random_cases<T: Real>() -> Vec<[Complex<T>; 3]> {
    let random = &mut seeded(1);
    let mut draw = || T::of(random.random_range(-3.0..3.0));
    cases(&[], 500, || Complex::new(draw(), draw()))
}

#[test]
fn real_and_complex_operands_mix_on_either_side() {
    let w = Complex64::new(0.3, -1.7);
    assert_exact(
        &random_cases::<f64>(),
        |[a, b, c]| {
            let (x, y) = (c.re(), c.im());
            [
                a * b - c,
                -a + b.conj(),
                a + x,
                a - 2.0,
                a * y,
                a / x,
                x + a,
                x - a,
                2.0 * a,
                x * w,
                w - a,
                w + x,
                Expr::complex(a.norm_sqr(), 1.0),
                a.eq(a.conj()).select(a, b),
            ]
        },
        |[a, b, c]| {
            let (x, y) = (c.re, c.im);
            [
                a * b - c,
                -a + b.conj(),
                a + x,
                a - 2.0,
                a * y,
                a / x,
                x + a,
                x - a,
                2.0 * a,
                x * w,
                w - a,
                w + x,
                Complex::new(a.norm_sqr(), 1.0),
                b,
            ]
        },
    );
}

fn check_functions<T: Real + Into<f64>>() {
    let cases = random_cases::<T>();
    let results = evaluate(&cases, |[a, b, c]| {
        let polar = Expr::complex(a.norm(), a.arg());
        [
            a / b,
            c.re() / a,
            a.mul_add(b, c),
            polar,
            a.sqrt(),
            a.exp(),
            a.ln(),
            a.sin(),
            a.cos(),
            a.tanh(),
            a.pow(b),
            a.powi(-2),
        ]
    });
    let wide = |z: Complex<T>| Complex64::new(z.re.into(), z.im.into());
    for (case, results) in cases.into_iter().zip(results) {
        let [a, b, c] = case.map(wide);
        let (polar, tanh) = (Complex::new(a.norm(), a.arg()), a.sinh() / a.cosh());
        let references = [
            a / b,
            c.re / a,
            a * b + c,
            polar,
            a.sqrt(),
            a.exp(),
            a.ln(),
            a.sin(),
            a.cos(),
            tanh,
            a.powc(b),
            a.powi(-2),
        ];
        for (i, (got, expected)) in results.into_iter().zip(references).enumerate() {
            let size = if matches!(i, 2 | 6) { expected.norm().max(1.0) } else { expected.norm() };
            let error = (wide(got) - expected).norm() / size / T::epsilon().into();
            assert!(error <= if i == 10 { 24.0 } else { 5.0 }, "result {i} of {case:?}: {error}");
        }
    }
}

#[test]
fn functions_are_accurate() {
    check_functions::<f32>();
    check_functions::<f64>();
}

#[test]
fn extremes_neither_overflow_nor_lose_their_branch() {
    let (z, power) = (Complex32::new, |exponent| 2f64.powi(exponent) as f32);
    let scaled = |exponent: i32| {
        let (unit, root) = (power(exponent), power(exponent / 2));
        (
            [z(3.0 * unit, 4.0 * unit), z(0.0, unit), z(0.0, 0.0)],
            [z(5.0 * unit, 0.0), z(4.0, -3.0), z(2.0 * root, root)],
        )
    };
    let on_the_cut =
        ([z(-4.0, -0.0), z(2.0, 0.0), z(0.0, 0.0)], [z(4.0, 0.0), z(-2.0, 0.0), z(0.0, -2.0)]);
    let zero = ([z(0.0, 0.0), z(2.0, 0.0), z(0.0, 0.0)], [z(0.0, 0.0); 3]);
    let (cases, expected): (Vec<_>, Vec<_>) =
        [scaled(124), scaled(-140), on_the_cut, zero].into_iter().unzip();
    let results = evaluate(&cases, |[a, b, c]| {
        [
            a.norm().cast(),
            a / b,
            a.sqrt(),
            c.pow(c),
            c.pow(c + 2.0),
            (c + 1e30).tanh(),
            (c + 1e30).exp(),
        ]
    });
    for (results, expected) in results.iter().zip(expected) {
        assert_eq!(results[..3], expected);
        assert_eq!(results[3..], [z(1.0, 0.0), z(0.0, 0.0), z(1.0, 0.0), z(f32::INFINITY, 0.0)]);
    }
}

#[test]
fn a_finite_result_comes_of_arguments_near_the_ends_of_the_range() {
    let z = Complex32::new;
    let cases = [
        [z(3e38, 3e38), z(88.9, 0.785), z(0.0, 89.0)],
        [z(1e-45, 1e-45), z(-80.0, 1.0), z(2.0, -70.0)],
    ];
    let results = evaluate(&cases, |[a, b, c]| [a.ln(), a / a.conj(), b.exp(), c.cos(), c.sin()]);
    let wide = |z: Complex32| Complex64::new(z.re.into(), z.im.into());
    for (case, results) in cases.into_iter().zip(results) {
        let [a, b, c] = case.map(wide);
        for (got, expected) in
            results.into_iter().zip([a.ln(), a / a.conj(), b.exp(), c.cos(), c.sin()])
        {
            assert!(
                (wide(got) - expected).norm() < 5e-7 * expected.norm(),
                "{got} is not {expected}"
            );
        }
    }
}
