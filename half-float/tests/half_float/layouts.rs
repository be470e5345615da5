//! Conversions and transfers of views of every kind, and their errors.

use warpmath_half_float::device::ndarray::{ArrayD, s};
use warpmath_half_float::device::{
    AnyDevice, Complex, ConvertsTo, Cpu, Device, Element, ErrorKind, Result, bf16, f16,
};
use warpmath_half_float::{convert, download_as, loss, upload_as};
use warpmath_test_support::{
    Placed, Random, RngExt, Target, assert_error, cpu_with_threads, devices, gpu, seeded,
};

use crate::Float;

/// `pair` gives a value in two types, both of which hold it.
fn check<S: ConvertsTo<T>, T: ConvertsTo<S>>(
    dev: &AnyDevice,
    pair: impl Fn(&mut Random) -> (S, T),
) -> Result<()> {
    let random = &mut seeded(1);
    for round in 0..if Target::of(dev) == Target::Emulator { 4 } else { 24 } {
        let longest = [0, 9000, 150, 20][round % 4];
        let shape = Vec::from_iter((0..round % 4).map(|_| random.random_range(0..longest)));
        let pairs = ArrayD::from_shape_simple_fn(&*shape, || pair(random));
        let (old, new, fillers) = (pairs.mapv(|x| x.0), pairs.mapv(|x| x.1), pair(random));
        let from = Placed::anyhow(dev, random, &old, fillers.0);
        let mut to = Placed::anyhow(dev, random, &ArrayD::default(&*shape), fillers.1);
        convert(dev, &from, &mut to)?;
        assert!(to.read() == new, "{shape:?}");
        assert!(download_as::<T>(dev, &from)?.iter().eq(&new));
        assert!(upload_as::<T>(dev, &old.t())?.to_ndarray()? == new.t());
    }
    Ok(())
}

fn real<S: Float, T: Float>(random: &mut Random) -> (S, T) {
    let value = f64::from(random.random::<i8>()) / 16.0;
    (S::from_other(value), T::from_other(value))
}

fn complex<S: Float, T: Float>(random: &mut Random) -> (Complex<S>, Complex<T>) {
    let (re, im) = (real(random), real(random));
    (Complex::new(re.0, im.0), Complex::new(re.1, im.1))
}

#[test]
fn any_layout_converts_and_transfers() -> Result<()> {
    devices().iter().try_for_each(|dev| {
        check(dev, real::<f32, f16>)?;
        check(dev, real::<bf16, f64>)?;
        check(dev, complex::<f16, f32>)?;
        check(dev, complex::<f64, f32>)
    })
}

#[test]
fn arrays_beyond_the_cache_at_an_odd_address() -> Result<()> {
    fn through<T: Float>(wide: &[f32]) -> Result<()> {
        let cpu = cpu_with_threads(3);
        let mut narrow = cpu.zeros::<T>(wide.len() + 1)?;
        convert(&cpu, wide, &mut narrow.slice_mut(s![1..])?)?;
        assert!(download_as::<f32>(&cpu, &narrow.slice(s![1..])?)? == wide);
        Ok(())
    }
    let wide = Vec::from_iter((0..5_000_000).map(|i| (i % 251) as f32));
    through::<f16>(&wide)?;
    through::<bf16>(&wide)?;
    through::<f64>(&wide)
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

fn zeros<T: Element>(dev: &AnyDevice, len: usize) -> warpmath_half_float::device::Array<T> {
    dev.zeros(len).unwrap()
}

#[test]
fn a_wrong_shape_leaves_the_output_untouched() -> Result<()> {
    for dev in devices() {
        let mut to = dev.full(3, f16::ONE)?;
        let outcome = convert(&dev, &zeros::<f32>(&dev, 2), &mut to);
        assert_error(outcome, ErrorKind::Shape, &["convert", "[2]", "[3]"]);
        assert_eq!(to.to_vec()?, [f16::ONE; 3]);
    }
    Ok(())
}

#[test]
#[ignore = "needs the emulator, or a GPU"]
fn a_wrong_device_leaves_the_output_untouched() -> Result<()> {
    let gpu = gpu().expect("set WARPMATH_DEVICE=emulator");
    for dev in devices() {
        let mut to = dev.full(3, f16::ONE)?;
        let other = if dev.as_cuda().is_some() { Cpu::new().to_any() } else { gpu.clone() };
        let (foreign, wrong) = (zeros::<f32>(&other, 3), ErrorKind::WrongDevice);
        assert_error(convert(&dev, &foreign, &mut to), wrong, &["`from`"]);
        assert_error(download_as::<f16>(&dev, &foreign), wrong, &["download_as", "`from`"]);
        assert_error(loss::<f16>(&dev, &foreign), wrong, &["loss", "`values`"]);
        assert_error(upload_as::<f16>(&dev, &zeros::<f32>(&gpu, 3)), wrong, &["`host`"]);
        assert_eq!(to.to_vec()?, [f16::ONE; 3]);
    }
    Ok(())
}
