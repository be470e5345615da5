//! Conversions on every backend, against the definition of binary16.

use warpmath_half_float::device::ndarray::{ArrayD, s};
use warpmath_half_float::device::{Cpu, Device, ErrorKind, Result, bf16, f16};
use warpmath_half_float::{convert, download_as, upload_as};
use warpmath_test_support::{Placed, RngExt, assert_error, devices, gpu, seeded};

const INFINITY: u16 = 0x7c00;
const SIGN: u16 = 0x8000;

/// The value of a positive pattern. That of infinity is the next step of the finite values.
fn magnitude(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10), f32::from(bits & 0x3ff));
    if exponent == 0 {
        fraction * 2f32.powi(-24)
    } else {
        (1024.0 + fraction) * 2f32.powi(exponent - 25)
    }
}

fn value(bits: u16) -> f32 {
    let unsigned = match bits & !SIGN {
        INFINITY => f32::INFINITY,
        finite @ ..INFINITY => magnitude(finite),
        _ => f32::NAN,
    };
    if bits & SIGN == 0 { unsigned } else { -unsigned }
}

#[test]
fn every_f16_widens_exactly() -> Result<()> {
    let all: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    for dev in devices() {
        let mut wide = dev.zeros::<f32>(all.len())?;
        convert(&dev, &dev.upload(&all)?, &mut wide)?;
        for (bits, got) in (0..=u16::MAX).zip(wide.to_vec()?) {
            assert!(
                got.to_bits() == value(bits).to_bits() || got.is_nan() && value(bits).is_nan(),
                "{bits:#x} gave {got}"
            );
        }
    }
    Ok(())
}

#[test]
fn every_rounding_boundary_and_its_neighbours() -> Result<()> {
    let mut cases = vec![(f32::MAX, INFINITY), (f32::INFINITY, INFINITY), (f32::from_bits(1), 0)];
    for below in 0..INFINITY {
        let tie = magnitude(below).midpoint(magnitude(below + 1));
        cases.extend([
            (magnitude(below), below),
            (tie.next_down(), below),
            (tie, below + below % 2),
            (tie.next_up(), below + 1),
        ]);
    }
    cases.extend(cases.clone().into_iter().map(|(wide, bits)| (-wide, bits | SIGN)));
    let wide: Vec<f32> =
        cases.iter().map(|case| case.0).chain([f32::NAN, f32::from_bits(0x7f80_0001)]).collect();
    for dev in devices() {
        let mut narrow = dev.zeros::<f16>(wide.len())?;
        convert(&dev, &dev.upload(&wide)?, &mut narrow)?;
        let narrow = narrow.to_vec()?;
        for (&(wide, expected), got) in cases.iter().zip(&narrow) {
            assert_eq!(got.to_bits(), expected, "for {wide:e}");
        }
        assert!(narrow[cases.len()..].iter().all(|value| value.is_nan()));
    }
    Ok(())
}

#[test]
fn any_layout_converts_and_transfers() -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(1);
        for round in 0..40 {
            let shape: Vec<usize> = (0..round % 4)
                .map(|_| random.random_range(0..[0, 9000, 150, 20][round % 4]))
                .collect();
            let narrow = ArrayD::from_shape_simple_fn(&*shape, || {
                f16::from_bits(random.random_range(0..INFINITY))
            });
            let wide = narrow.mapv(|x| value(x.to_bits()));
            let from = Placed::anyhow(&dev, random, &wide, -1.0);
            let mut stored = Placed::anyhow(&dev, random, &ArrayD::default(&*shape), f16::NEG_ONE);
            let mut back = Placed::anyhow(&dev, random, &ArrayD::default(&*shape), -1.0f32);
            convert(&dev, &from, &mut stored)?;
            convert(&dev, &stored, &mut back)?;
            assert!(stored.read() == narrow && back.read() == wide, "{shape:?}");
            assert!(download_as::<f32>(&dev, &stored)?.iter().eq(&wide));
            assert!(upload_as::<f16>(&dev, &wide.t())?.to_ndarray()? == narrow.t());
        }
    }
    Ok(())
}

#[test]
fn arrays_beyond_the_cache_at_an_odd_address() -> Result<()> {
    let cpu = Cpu::with_threads(3)?;
    let wide: Vec<f32> = (0..5_000_000).map(|i| (i % 2039) as f32).collect();
    let mut narrow = cpu.zeros::<f16>(wide.len() + 1)?;
    convert(&cpu, &wide, &mut narrow.slice_mut(s![1..])?)?;
    assert!(download_as::<f32>(&cpu, &narrow.slice(s![1..])?)? == wide);
    Ok(())
}

#[test]
fn a_source_broadcasts_and_equal_types_copy() -> Result<()> {
    for dev in devices() {
        let mut to = dev.zeros::<f16>([2, 2])?;
        convert(&dev, &upload_as::<f32>(&dev, &[1.0f32, 2.0])?, &mut to)?;
        assert_eq!(download_as::<f16>(&dev, &to)?, [1.0, 2.0, 1.0, 2.0].map(f16::from_f32));
    }
    Ok(())
}

#[test]
fn a_wrong_type_shape_or_device_leaves_the_output_untouched() -> Result<()> {
    for dev in devices() {
        let mut to = dev.full(3, f16::ONE)?;
        assert_error(
            convert(&dev, &dev.zeros::<f64>(3)?, &mut to),
            ErrorKind::InvalidArgument,
            &["f64", "f32 to and from f16"],
        );
        assert_error(
            upload_as::<bf16>(&dev, &[1f32]),
            ErrorKind::InvalidArgument,
            &["upload_as", "bf16"],
        );
        assert_error(
            convert(&dev, &dev.zeros::<f32>(2)?, &mut to),
            ErrorKind::Shape,
            &["convert", "[2]", "[3]"],
        );
        if let Some(gpu) = gpu() {
            let other = if dev.as_cuda().is_some() { Cpu::new().to_any() } else { gpu };
            assert_error(
                convert(&dev, &other.zeros::<f32>(3)?, &mut to),
                ErrorKind::WrongDevice,
                &["`from`"],
            );
        }
        assert_eq!(to.to_vec()?, [f16::ONE; 3]);
    }
    Ok(())
}
