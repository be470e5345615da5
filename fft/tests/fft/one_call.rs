//! The functions that plan, allocate and transform in one call.

use warpmath_fft::device::ndarray::Array2;
use warpmath_fft::device::{AnyDevice, Array, Complex64, Cpu, Device, ErrorKind, Result, f16};
use warpmath_fft::{
    fft, fftn, fftn_resized, ifft, ifftn, ifftn_resized, irfft, irfftn, irfftn_resized, rfft,
    rfftn, rfftn_resized,
};
use warpmath_test_support::{Number, assert_error, devices, hardware};

use crate::harness::Kind::{Complex, Real};
use crate::harness::Precision::{F16, F32, F64};
use crate::harness::{Case, assert_close, case, store};
use crate::reference::expected;

/// Checks that `call` does what `case` describes.
fn check<A: Number, B: Number>(
    dev: &AnyDevice,
    case: Case,
    call: &dyn Fn(&Array<A>) -> Result<Array<B>>,
) -> Result<()> {
    let input = case.input();
    let got = call(&dev.upload(&store(&input))?)?.to_ndarray()?;
    assert_close(&got, &expected(&case, &input), (dev.info().name, &case));
    Ok(())
}

#[test]
fn the_short_forms_transform_the_last_axis() -> Result<()> {
    for dev in &devices() {
        let (complex, real) = (case(Complex, F64, &[5, 60]), case(Real, F64, &[5, 64]));
        check::<Complex64, _>(dev, complex.clone(), &|x| fft(dev, x))?;
        check::<Complex64, _>(dev, complex.inverse(), &|x| ifft(dev, x))?;
        check::<f64, _>(dev, real.clone(), &|x| rfft(dev, x))?;
        check::<_, f64>(dev, real.inverse(), &|x| irfft(dev, x, 64))?;
    }
    Ok(())
}

#[test]
fn the_long_forms_transform_the_axes_listed() -> Result<()> {
    let axes = &[-1, 0];
    for dev in &hardware() {
        let complex = case(Complex, F64, &[7, 3, 10]).axes(axes);
        check::<Complex64, _>(dev, complex.clone(), &|x| fftn(dev, x, axes))?;
        check::<Complex64, _>(dev, complex.inverse(), &|x| ifftn(dev, x, axes))?;
        let real = case(Real, F32, &[7, 3, 10]).axes(axes);
        check::<f32, _>(dev, real.clone(), &|x| rfftn(dev, x, axes))?;
        check::<_, f32>(dev, real.inverse(), &|x| irfftn(dev, x, 7, axes))?;
    }
    Ok(())
}

#[test]
fn calls_that_differ_in_one_respect_do_not_share_a_plan() -> Result<()> {
    let (cpu, shape) = (&Cpu::new().to_any(), &[6, 8]);
    check::<f64, _>(cpu, case(Real, F64, shape), &|x| rfft(cpu, x))?;
    check::<f32, _>(cpu, case(Real, F32, shape), &|x| rfft(cpu, x))?;
    check::<f16, _>(cpu, case(Real, F16, shape), &|x| rfft(cpu, x))?;
    check::<Complex64, _>(cpu, case(Complex, F64, shape), &|x| fft(cpu, x))?;
    for axes in [&[0][..], &[0, 1], &[1, 0]] {
        check::<f64, _>(cpu, case(Real, F64, shape).axes(axes), &|x| rfftn(cpu, x, axes))?;
    }
    for len in [8, 9] {
        check::<_, f64>(cpu, case(Real, F64, &[6, len]).inverse(), &|x| irfft(cpu, x, len))?;
    }
    Ok(())
}

#[test]
fn more_shapes_than_the_cache_holds_are_right_from_several_threads() {
    let cpu = &Cpu::new().to_any();
    std::thread::scope(|scope| {
        for step in [1, 7, 11] {
            scope.spawn(move || {
                for len in (0..200).map(|turn| 1 + turn * step % 100) {
                    check::<Complex64, _>(cpu, case(Complex, F64, &[len]), &|x| fft(cpu, x))
                        .unwrap();
                }
            });
        }
    });
}

#[test]
fn the_resized_forms_crop_and_pad_first() -> Result<()> {
    let signal =
        Array2::from_shape_fn([5, 6], |(i, j)| Complex64::new((7 * i + j * j) as f64, i as f64));
    let resized = |shape: [usize; 2]| {
        Array2::from_shape_fn(shape, |at| signal.get(at).copied().unwrap_or_default())
    };
    for dev in &devices() {
        let (given, axes) = (&dev.upload(&signal)?, &[-1, 0]);
        let (fitted, halved) = (&dev.upload(&resized([4, 8]))?, &dev.upload(&resized([3, 8]))?);
        let pairs = [
            (fftn_resized(dev, given, &[8, 4], axes)?, fftn(dev, fitted, axes)?),
            (ifftn_resized(dev, given, &[8, 4], axes)?, ifftn(dev, fitted, axes)?),
            (rfftn_resized(dev, &given.re(), &[8, 4], axes)?, rfftn(dev, &fitted.re(), axes)?),
            (fftn_resized(dev, given, &[4], &[1])?, fft(dev, &dev.upload(&resized([5, 4]))?)?),
        ];
        for (got, expected) in pairs {
            assert!(
                (got.to_ndarray()? - expected.to_ndarray()?)
                    .iter()
                    .all(|error| error.norm() < 1e-12)
            );
        }
        assert_eq!(
            irfftn_resized(dev, given, &[8, 4], axes)?.to_ndarray()?,
            irfftn(dev, halved, 4, axes)?.to_ndarray()?
        );
        assert_error(fftn_resized(dev, given, &[8], axes), ErrorKind::InvalidArgument, &["`lens`"]);
        assert!(fftn_resized(dev, given, &[usize::MAX], &[0]).is_err());
    }
    Ok(())
}
