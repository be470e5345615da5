//! Inputs on which FFT libraries are known to differ or to fail.

use warpmath_fft::device::ndarray::{arr1, s};
use warpmath_fft::device::{Complex, Complex64, Device, Result, f16};
use warpmath_fft::{Fft, Norm, RealFft};
use warpmath_test_support::{Target, devices, hardware};

use crate::harness::Precision::F64;
use crate::harness::{Kind, assert_close, bits, case, check, check_on, random_values, run, store};
use crate::reference::expected;

#[test]
fn the_forward_transform_has_the_sign_and_scale_of_numpy() -> Result<()> {
    for dev in devices() {
        let mut data = dev.upload(&[1.0, 2.0, 3.0, 4.0].map(Complex64::from))?;
        Fft::<f64>::last_axis(&dev, 4)?.forward_in_place(&mut data)?;
        let expected = [(10.0, 0.0), (-2.0, 2.0), (-2.0, 0.0), (-2.0, -2.0)];
        let expected = expected.map(|(re, im)| Complex64::new(re, im));
        assert_eq!(data.to_vec()?, expected, "{}", dev.info().name);
    }
    Ok(())
}

#[test]
fn the_inverse_real_transform_has_the_values_of_numpy() -> Result<()> {
    let spectrum = [(1.0, 9.0), (2.0, 3.0), (4.0, 9.0)].map(|(re, im)| Complex64::new(re, im));
    let expected = arr1(&[2.25, -2.25, 0.25, 0.75].map(Complex64::from)).into_dyn();
    for dev in devices() {
        let mut signal = dev.zeros(4)?;
        RealFft::<f64>::last_axis(&dev, 4)?.inverse(&dev.upload(&spectrum)?, &mut signal)?;
        assert_close(&signal.to_ndarray()?, &expected, dev.info().name);
    }
    Ok(())
}

#[test]
fn the_imaginary_parts_of_dc_and_nyquist_change_no_bit() -> Result<()> {
    for dev in hardware() {
        for len in [1, 2, 15, 64, 107, 214, 19_683, 40_000] {
            let case = case(Kind::Real, F64, &[3, len]).inverse();
            let mut spectrum = case.input();
            let before = run(&dev, &case, &spectrum)?;
            for bin in [0, if len % 2 == 0 { len / 2 } else { 0 }] {
                spectrum.slice_mut(s![.., bin]).map_inplace(|value| value.im = 1e30);
            }
            let after = run(&dev, &case, &spectrum)?;
            assert!(bits(&before) == bits(&after), "{}: {case:?}", dev.info().name);
        }
    }
    Ok(())
}

/// Every case also checks that its input keeps its bits.
#[test]
fn an_inverse_real_transform_leaves_its_spectrum_alone() {
    check(&[
        case(Kind::Real, F64, &[12, 16]).axes(&[0, 1]).inverse(),
        case(Kind::Real, F64, &[30, 32, 33]).axes(&[0, 1, 2]).inverse(),
    ]);
}

#[test]
fn real_transforms_of_awkward_shapes_come_back_with_the_right_scale() -> Result<()> {
    for dev in hardware() {
        for shape in [&[255][..], &[2018], &[9, 107], &[512, 510]] {
            let signal = case(Kind::Real, F64, shape).input();
            let plan = RealFft::<f64>::all_axes(&dev, shape)?;
            let (mut spectrum, mut back) = (dev.zeros(plan.spectrum_shape())?, dev.zeros(shape)?);
            plan.forward(&dev.upload(&store(&signal))?, &mut spectrum)?;
            plan.inverse(&spectrum, &mut back)?;
            assert_close(&back.to_ndarray()?, &signal, dev.info().name);
        }
    }
    Ok(())
}

#[test]
fn column_major_reversed_and_stepped_views_act_as_their_copies() -> Result<()> {
    let case = case(Kind::Complex, F64, &[12, 16]).axes(&[0, 1]);
    for dev in hardware() {
        let plan = Fft::<f64>::all_axes(&dev, [12, 16])?;
        let whole = dev.upload(&random_values(1, &[24, 48]))?;
        for view in [
            whole.slice(s![..16, ..12])?.matrix_transpose(),
            whole.slice(s![..12;-1, ..16;-1])?,
            whole.slice(s![..;2, ..;3])?,
        ] {
            let mut spectrum = dev.zeros([12, 16])?;
            plan.forward(&view, &mut spectrum)?;
            let expected = expected(&case, &view.to_ndarray()?);
            assert_close(&spectrum.to_ndarray()?, &expected, (dev.info().name, view.strides()));
        }
    }
    Ok(())
}

#[test]
fn f16_does_not_overflow_on_the_way_to_a_result_that_fits() -> Result<()> {
    for dev in hardware() {
        let mut data = dev.full([64; 3], Complex::new(f16::ONE, f16::ZERO))?;
        let plan = Fft::<f16>::builder([64; 3]).axes(&[0, 1, 2]).norm(Norm::Ortho).build(&dev)?;
        plan.forward_in_place(&mut data)?;
        let (bins, name) = (data.to_vec()?, dev.info().name);
        assert_eq!(bins[0], Complex::new(f16::from_f32(512.0), f16::ZERO), "{name}");
        let is_small = |part: f16| part.to_f32().abs() < 1e-3;
        assert!(bins[1..].iter().all(|bin| is_small(bin.re) && is_small(bin.im)), "{name}");
    }
    Ok(())
}

#[test]
fn an_empty_batch_is_fine() {
    for dev in devices() {
        let mut cases = vec![case(Kind::Complex, F64, &[0, 60]), case(Kind::Real, F64, &[0, 64])];
        if Target::of(&dev) != Target::Emulator {
            cases.push(case(Kind::Real, F64, &[1 << 18, 0]).axes(&[0]).inverse());
            cases.push(case(Kind::RealConvolution, F64, &[6, 0, 9]).axes(&[0, 2]));
        }
        check_on(&dev, &cases);
    }
}
