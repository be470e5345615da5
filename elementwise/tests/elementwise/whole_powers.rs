//! `powi`, against integer arithmetic of 120 bits.

use libm::scalbn;
use warpmath_elementwise::Expr;
use warpmath_elementwise::device::{Complex, Complex64, Real};
use warpmath_test_support::{Random, RngExt, seeded};

use crate::{evaluate, same_bits_or_nan, special};

/// Each row is one kernel. Together they reach every method, and both sides of each boundary.
const EXPONENTS: [[i32; 6]; 5] = [
    [0, 1, 2, 3, 4, -1],
    [-2, -3, -4, 5, 6, 7],
    [31, -130, 365, -1074, 16_383, -16_384],
    [16_385, -1_000_001, 1 << 24, -(1 << 24) + 1, (1 << 24) + 1, 8],
    [i32::MAX, i32::MIN, i32::MIN + 1, 900_000_001, -5, 100],
];
const BITS: i64 = 120;

/// `parts * 2^(exponent - BITS)`, where the larger part has `BITS + 1` bits.
#[derive(Clone, Copy)]
struct Exact {
    parts: [i128; 2],
    exponent: i64,
}

impl Exact {
    fn new(parts: [i128; 2], exponent: i64) -> Self {
        let excess = i64::from(parts[0].abs().max(parts[1].abs()).ilog2()) - BITS;
        let shifted = |part: i128| if excess > 0 { part >> excess } else { part << -excess };
        Self { parts: parts.map(shifted), exponent: exponent + excess }
    }

    fn of(z: Complex64) -> Self {
        let exponent = libm::ilogb(z.re.abs().max(z.im.abs()));
        Self::new(
            [z.re, z.im].map(|part| scalbn(part, BITS as i32 - exponent) as i128),
            exponent.into(),
        )
    }

    fn times(self, other: Self) -> Self {
        let product = |a: i128, b: i128| {
            let low = |x: i128| x & ((1 << 60) - 1);
            (a >> 60) * (b >> 60) + (((a >> 60) * low(b) + low(a) * (b >> 60)) >> 60)
        };
        let ([a, b], [c, d]) = (self.parts, other.parts);
        let parts = [product(a, c) - product(b, d), product(a, d) + product(b, c)];
        Self::new(parts, self.exponent + other.exponent)
    }

    /// The reciprocal, by Newton's method.
    fn reciprocal(self) -> Self {
        let [re, im] = self.parts.map(|part| scalbn(part as f64, -BITS as i32));
        let mut guess = Self::of(Complex64::new(re, im).inv());
        guess.exponent -= self.exponent;
        for _ in 0..2 {
            let Self { parts: [re, im], exponent } = self.times(guess);
            guess = guess.times(Self::new([(2 << (BITS - exponent)) - re, -im], exponent));
        }
        guess
    }

    fn power(base: Complex64, exponent: i32) -> Self {
        let (mut square, mut power) = (Self::of(base), Self::of(Complex64::ONE));
        for bit in 0..32 {
            if exponent.unsigned_abs() >> bit & 1 == 1 {
                power = power.times(square);
            }
            square = square.times(square);
        }
        if exponent < 0 { power.reciprocal() } else { power }
    }

    /// The larger error of the parts, in ulp of the larger part. An infinity stands for every
    /// number beyond the range.
    fn error_of<T: Real + Into<f64>>(self, got: [T; 2]) -> f64 {
        let exponent_of = |x: T| i64::from(libm::ilogb(x.into()));
        let highest = exponent_of(T::max_value());
        if self.exponent > highest {
            let overflows = got[0].is_infinite() && (got[0] < T::zero()) == (self.parts[0] < 0);
            return if overflows { 0.0 } else { f64::INFINITY };
        }
        // Both are counted in 2^-20 ulp.
        let unit = self.exponent.max(exponent_of(T::min_positive_value()))
            + exponent_of(T::epsilon())
            - 20;
        let errors = got.into_iter().zip(self.parts).map(|(got, exact)| {
            let counted = match got.into() {
                got if got.is_nan() => return f64::INFINITY,
                got if got.is_infinite() => scalbn(got.signum(), (highest + 1 - unit) as i32),
                got => scalbn(got, -unit as i32),
            };
            let exact = exact >> (BITS + unit - self.exponent).min(127);
            scalbn((counted as i128).abs_diff(exact) as f64, -20)
        });
        errors.fold(0.0, f64::max)
    }
}

/// A size whose power is anywhere in the range, and often at one of its ends.
fn size_for<T: Real + Into<f64>>(random: &mut Random, exponent: i32, headroom: f64) -> f64 {
    let [least, normal, most] =
        [T::min_positive_value() * T::epsilon(), T::min_positive_value(), T::max_value()]
            .map(|bound| bound.into().log2());
    let log = match random.random_range(0..4) {
        0 => random.random_range(least - 2.0..normal + 3.0),
        1 => most - headroom + random.random_range(-1.0..1.0f64).powi(15),
        2 => random.random_range(-9.0..9.0),
        _ => random.random_range(least..most - headroom),
    };
    (log / f64::from(if exponent == 0 { 1 } else { exponent })).exp2()
}

fn check_real<T: Real + Into<f64>>() {
    let random = &mut seeded(1);
    for exponents in EXPONENTS {
        let mut bases = special::<T>();
        bases.push(T::one() - T::epsilon() * T::of(0.5));
        for exponent in exponents {
            bases.extend(
                (0..1000).map(|i| T::of(size_for::<T>(random, exponent, 0.0) * [1.0, -1.0][i % 2])),
            );
        }
        let cases = Vec::from_iter(bases.iter().map(|&base| [base; 3]));
        let results = evaluate(&cases, |[x, ..]: [Expr<T>; 3]| exponents.map(|n| x.powi(n)));
        for (&base, results) in bases.iter().zip(results) {
            for (got, exponent) in results.into_iter().zip(exponents) {
                let (x, of_c) = (base.into(), T::of(libm::pow(base.into(), exponent.into())));
                if x == 0.0 || !x.is_finite() {
                    assert!(same_bits_or_nan(got, of_c), "{x:e}^{exponent} is {got:?}");
                    continue;
                }
                let error = Exact::power(x.into(), exponent).error_of([got, T::zero()]);
                let has_its_sign = got.is_sign_negative() == of_c.is_sign_negative();
                assert!(error < 2.0 && has_its_sign, "{x:e}^{exponent} is {got:?}: {error} ulp");
            }
        }
    }
}

#[test]
fn real_powers_are_within_two_ulp() {
    check_real::<f32>();
    check_real::<f64>();
}

fn check_complex<T: Real + Into<f64>>() {
    let random = &mut seeded(2);
    for exponents in [[2, 4, -2, -3], [5, -130, 16_383, 16_385], [i32::MAX, -(1 << 24), 3, -1]] {
        let mut bases = Vec::new();
        for exponent in exponents.repeat(500) {
            // A base on the unit circle stays near it in any type only if its angle is small.
            let angle = random.random_range(-3.2..3.2) * [1.0, 1e-5][bases.len() / 4 % 2];
            let z = Complex64::from_polar(size_for::<T>(random, exponent, 3.0), angle);
            bases.push(Complex::new(T::of(z.re), T::of(z.im)));
        }
        bases.retain(|z| (z.re.abs() + z.im.abs()).is_finite() && *z != Complex::default());
        let cases = Vec::from_iter(bases.iter().map(|&base| [base; 3]));
        let results = evaluate(&cases, |[z, ..]| exponents.map(|n| z.powi(n)));
        let (highest, mut checked) = (libm::ilogb(T::max_value().into()), 0);
        for (base, results) in bases.iter().zip(results) {
            for (got, exponent) in results.into_iter().zip(exponents) {
                let exact = Exact::power(Complex64::new(base.re.into(), base.im.into()), exponent);
                if exact.exponent < highest.into() {
                    let error = exact.error_of([got.re, got.im]);
                    let limit = if (-2..=4).contains(&exponent) { 6.0 } else { 3.0 };
                    assert!(error < limit, "({base:?})^{exponent} is {got:?}: {error} ulp");
                    checked += 1;
                }
            }
        }
        assert!(checked > bases.len());
    }
}

#[test]
fn the_error_of_a_complex_power_does_not_grow_with_the_exponent() {
    check_complex::<f32>();
    check_complex::<f64>();
}

#[test]
fn a_whole_power_that_the_type_holds_is_exact() {
    let cases = Vec::from_iter((-60..60).map(|base| [f64::from(base); 3]));
    for ([base, ..], got) in cases.iter().zip(evaluate(&cases, |[x, ..]| [x.powi(5), x.powi(8)])) {
        assert_eq!(got, [5, 8].map(|n| (*base as i64).pow(n) as f64));
    }
    assert_eq!(evaluate(&[[2f64; 3]], |[x, ..]| [x.powi(-1074)]), [[f64::from_bits(1)]]);
    assert_eq!(evaluate(&[[-2f32; 3]], |[x, ..]| [x.powi(-149)]), [[-f32::from_bits(1)]]);
}
