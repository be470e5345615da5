//! Lookups and interpolation in tables.

use warpmath_elementwise::device::ndarray::s;
use warpmath_elementwise::device::{Complex32, Cpu, Device, Result, f16};
use warpmath_elementwise::{index, map, sum, table};
use warpmath_test_support::{RngExt, devices, seeded};

use crate::same_bits_or_nan;

#[test]
fn an_index_outside_the_table_gives_the_default() -> Result<()> {
    let indices = Vec::from_iter((-5..300).chain([i64::MIN, i64::MAX, 1 << 32]));
    let bytes = Vec::from_iter((0..200).map(|i| (i * 7) as i8));
    let points = Vec::from_iter((0..40).map(|i| Complex32::new(i as f32, -1.0 - i as f32)));
    for dev in devices() {
        let (at, narrow, complex) =
            (dev.upload(&indices)?, dev.upload(&bytes)?, dev.upload(&points)?);
        let (backward, none) = (complex.slice(s![..;-2])?, narrow.slice(s![..0])?);
        let (mut sums, mut found) = (dev.zeros::<i32>(indices.len())?, dev.zeros(indices.len())?);
        let inputs = (&at, table(&narrow), table(&backward), table(&none));
        map(&dev, inputs, (&mut sums, &mut found), |(at, bytes, points, none)| {
            let entry = bytes.get_or(at, -100).cast::<i32>() + none.get_or(at, 9).cast::<i32>();
            (entry, points.get_or(at.cast::<i8>(), Complex32::I))
        })?;
        for (&at, (sum, point)) in
            indices.iter().zip(sums.to_vec()?.into_iter().zip(found.to_vec()?))
        {
            assert_eq!(sum, 9 + bytes.get(at as usize).map_or(-100, |&byte| byte.into()));
            let expected = points.iter().rev().step_by(2).nth(at as i8 as usize);
            assert_eq!(&point, expected.unwrap_or(&Complex32::I));
        }
    }
    Ok(())
}

#[test]
fn interpolation_is_linear_within_and_flat_beyond() -> Result<()> {
    let random = &mut seeded(1);
    let curve = Vec::from_iter((0..50).map(|_| f16::from_f32(random.random_range(-9.0..9.0))));
    let mut positions = vec![0.0, 7.0, 49.0, 1e30, f32::NEG_INFINITY, f32::NAN];
    positions.extend((0..500).map(|_| random.random_range(-2.0..52.0f32)));
    for dev in devices() {
        let (stored, mut out) = (dev.upload(&curve)?, dev.zeros::<f32>(positions.len())?);
        map(&dev, (&dev.upload(&positions)?, table(&stored)), &mut out, |(x, t)| t.interpolate(x))?;
        for (&x, got) in positions.iter().zip(out.to_vec()?) {
            let inside = f64::from(x).clamp(0.0, 49.0);
            let [before, after] =
                [inside.floor(), inside.ceil()].map(|at| curve[at as usize].to_f64());
            let expected = before + inside.fract() * (after - before);
            assert!(
                (f64::from(got) - expected).abs() < 2e-6 || same_bits_or_nan(got, x),
                "{x} gave {got}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_table_has_no_part_in_the_shape() -> Result<()> {
    for dev in devices() {
        let (weights, squares) = (dev.upload(&[1, 10, 100])?, dev.upload(&[0, 1, 4, 9, 16])?);
        let total = sum(&dev, (table(&squares), &weights), |(t, w)| w * t.get_or(2 * index(0), 0))?;
        assert_eq!(total, 1640);
    }
    Ok(())
}

#[test]
fn interpolation_takes_extreme_entries_and_long_tables() -> Result<()> {
    let (cpu, mut out) = (Cpu::new(), [0.0f32; 4]);
    let (curve, positions) =
        ([f32::NEG_INFINITY, -3e38, 3e38, f32::INFINITY], [0.5, 1.5, 2.0, 2.5]);
    map(&cpu, (&positions, table(&curve)), &mut out, |(x, t)| t.interpolate(x))?;
    assert_eq!(out, [f32::NEG_INFINITY, 0.0, 3e38, f32::INFINITY]);

    let mut long = vec![f16::ZERO; (1 << 24) + 2];
    long[(1 << 24) + 1] = f16::ONE;
    assert_eq!(sum(&cpu, (&[1e9f32], table(&long)), |(x, t)| t.interpolate(x))?, 1.0);
    Ok(())
}
