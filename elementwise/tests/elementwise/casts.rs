//! Casts from every real type to every other.

use warpmath_elementwise::device::{Complex, Device, Element, Result, bf16, f16};
use warpmath_elementwise::{Expr, Rounding, map};
use warpmath_test_support::{Dyadic, Format, RngExt, devices, seeded};

use crate::{assert_exact, cases, random_bits, same_bits_or_nan, special};

/// `wide` holds each value exactly, and `narrow` rounds that to a format of 16 bits.
macro_rules! check {
    ($values:expr, $wide:expr, $narrow:expr) => {
        check!($values, $wide, $narrow, a: i8, b: u8, c: i16, d: u16, e: i32, f: u32, g: i64, h: u64, i: f32, j: f64)
    };
    ($values:expr, $wide:expr, $narrow:expr, $($out:ident: $to:ty),*) => {
        for dev in devices() {
            let values: &[_] = $values;
            $(let mut $out = dev.zeros::<$to>(values.len())?;)*
            let mut half = dev.zeros::<f16>(values.len())?;
            let mut brain = dev.zeros::<bf16>(values.len())?;
            let outputs = ($(&mut $out,)* &mut half, &mut brain);
            map(&dev, &dev.upload(values)?, outputs, |x| ($(x.cast::<$to>(),)* x.cast(), x.cast()))?;
            $(assert_casts(values, &$out.to_vec()?, |x| $wide(x) as $to);)*
            let bits = |x, format| $narrow($wide(x), format) as u16;
            assert_casts(values, &half.to_vec()?, |x| f16::from_bits(bits(x, Format::F16)));
            assert_casts(values, &brain.to_vec()?, |x| bf16::from_bits(bits(x, Format::BF16)));
        }
    };
}

fn assert_casts<S: Element, T: Element>(values: &[S], results: &[T], reference: impl Fn(S) -> T) {
    for (&value, &got) in values.iter().zip(results) {
        assert!(
            same_bits_or_nan(got, reference(value)),
            "{value:?} gave {got:?}, not {:?}",
            reference(value)
        );
    }
}

/// Powers of two, ties of the narrow floats above them, and the neighbours of both.
fn boundaries() -> impl Iterator<Item = i128> {
    let centres = (0..=64).flat_map(|bits| [0, 8, 11, 24].map(|tie| 1 << bits | 1 << bits >> tie));
    centres.flat_map(|centre| [centre - 1, centre, centre + 1]).flat_map(|x| [x, -x])
}

#[test]
fn from_integers() -> Result<()> {
    let narrow = |x: i128, format: Format| {
        format.encode(
            Dyadic { is_negative: x < 0, digits: x.unsigned_abs(), exponent: 0 },
            Rounding::Nearest,
        )
    };
    macro_rules! each {
        ($($from:ty),*) => {$(
            check!(&Vec::from_iter(boundaries().map(|x| x as $from)), i128::from, narrow);
        )*};
    }
    each!(i8, u8, i16, u16, i32, u32, i64, u64);
    Ok(())
}

#[test]
fn from_floats() -> Result<()> {
    let narrow = |x: f64, format| Format::F64.convert(x.to_bits(), format, Rounding::Nearest);
    let scales = [1.0, 0.5, 2f64.powi(-40), 2f64.powi(-160)];
    let mut doubles =
        Vec::from_iter(boundaries().flat_map(|x| scales.map(|scale| x as f64 * scale)));
    doubles.extend(special::<f64>());
    check!(&doubles, f64::from, narrow);
    check!(&Vec::from_iter(doubles.iter().map(|&x| x as f32)), f64::from, narrow);
    check!(&Vec::from_iter((0..=u16::MAX).map(f16::from_bits)), f64::from, narrow);
    check!(&Vec::from_iter((0..=u16::MAX).map(bf16::from_bits)), f64::from, narrow);
    Ok(())
}

#[test]
fn arithmetic_in_16_bits_rounds_after_each_operation() {
    let random = &mut seeded(1);
    assert_exact(
        &cases(&[f16::MAX, f16::ONE], 2000, || random_bits(random)),
        |[a, b, c]| [a * b + c, (a / b - c).abs(), f16::PI * -a],
        |[a, b, c]| [a * b + c, f16::from_f32((a / b - c).to_f32().abs()), f16::PI * -a],
    );
    assert_exact(
        &cases(&[bf16::MAX, bf16::ONE], 2000, || random_bits(random)),
        |[a, b, c]| [a * b + c, a.lt(b).select(a, bf16::E)],
        |[a, b, c]| [a * b + c, if a < b { a } else { bf16::E }],
    );
}

#[test]
fn complex_values_cast_part_by_part() {
    let random = &mut seeded(2);
    let mut draw = || f16::from_f32(random.random_range(-9.0..9.0));
    let offset = Complex::new(f16::ONE, f16::NEG_ONE);
    assert_exact(
        &cases(&[], 300, || Complex::new(draw(), draw())),
        |[a, b, _]| {
            let wide = a.cast::<Complex<f64>>();
            [(wide * 3.0).cast(), wide.im().cast(), b + offset, Expr::from(7u8).cast()]
        },
        |[a, b, _]| {
            let (three, zero) = (f16::from_f32(3.0), f16::ZERO);
            let shifted = [b.re + offset.re, b.im + offset.im];
            [[a.re * three, a.im * three], [a.im, zero], shifted, [7u8.into(), zero]]
                .map(|[re, im]| Complex::new(re, im))
        },
    );
}
