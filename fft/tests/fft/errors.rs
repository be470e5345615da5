//! Bad shapes, axes and devices are errors, raised before any write.

use warpmath_fft::device::ErrorKind::{InvalidArgument, Shape, WrongDevice};
use warpmath_fft::device::{AnyDevice, Complex64, Cpu, Device, Result};
use warpmath_fft::{
    Convolution, Fft, Mode, RealFft, Trig, TrigFft, convolve, convolve_along, correlate, fft, fftn,
    fftshift, ifftshift, irfft, irfftn, rfftn,
};
use warpmath_test_support::{assert_error, devices, gpu, hardware, real_gpu};

#[test]
fn length_0_and_missing_repeated_or_absent_axes_are_invalid() -> Result<()> {
    let geometries: [(&[usize], &[isize]); 9] = [
        (&[3, 0], &[1]),
        (&[0, 0], &[-1]),
        (&[], &[-1]),
        (&[8, 8], &[]),
        (&[8, 8], &[0, 0]),
        (&[8, 8], &[1, -1]),
        (&[8, 8], &[2]),
        (&[8, 8], &[-3]),
        (&[8, 8], &[isize::MIN]),
    ];
    for dev in &devices() {
        for (shape, axes) in geometries {
            let (complex, real) = (dev.zeros::<Complex64>(shape)?, dev.zeros::<f64>(shape)?);
            let errors = [
                Fft::<f64>::builder(shape).axes(axes).build(dev).err(),
                RealFft::<f64>::builder(shape).axes(axes).build(dev).err(),
                TrigFft::<f64>::builder(Trig::Dst2, shape).axes(axes).build(dev).err(),
                Convolution::<f64>::builder(shape).axes(axes).build(dev).err(),
                fftn(dev, &complex, axes).err(),
                rfftn(dev, &real, axes).err(),
                convolve_along(dev, &real, &real, Mode::Full, axes).err(),
            ];
            let kinds = errors.map(|error| error.map(|error| error.kind()));
            assert_eq!(
                kinds,
                [Some(InvalidArgument); 7],
                "{}: {shape:?}, {axes:?}",
                dev.info().name
            );
        }
        let plane = dev.zeros::<Complex64>([8, 8])?;
        assert_error(fftshift(dev, &plane, &[2]), InvalidArgument, &[]);
        assert_error(ifftshift(dev, &plane, &[1, -1]), InvalidArgument, &[]);
        assert_error(irfftn(dev, &plane, 14, &[2]), InvalidArgument, &[]);
        assert_error(irfftn(dev, &plane, 14, &[]), InvalidArgument, &[]);
    }
    Ok(())
}

#[test]
fn the_first_cosine_transform_needs_two_points() {
    for dev in devices() {
        assert_error(TrigFft::<f64>::last_axis(&dev, Trig::Dct1, [4, 1]), InvalidArgument, &[]);
    }
}

#[test]
fn a_wrong_shape_is_named_and_nothing_is_written() -> Result<()> {
    let named = |outcome, name, shapes: [&str; 2]| {
        assert_error::<()>(outcome, Shape, &[name, shapes[0], shapes[1]]);
    };
    for dev in &hardware() {
        let (mut reals, mut few_reals) = (dev.full([5, 64], 7.0)?, dev.full([5, 33], 7.0)?);
        let mut bins = dev.full([5, 64], Complex64::I)?;
        let mut few_bins = dev.full([5, 33], Complex64::I)?;
        let both = ["[5, 64]", "[5, 33]"];

        let plan = Fft::<f64>::last_axis(dev, [5, 64])?;
        named(plan.forward(&few_bins, &mut bins), "`signal`", both);
        named(plan.forward(&bins, &mut few_bins), "`spectrum`", both);
        named(plan.inverse(&few_bins, &mut bins), "`spectrum`", both);
        named(plan.inverse_in_place(&mut few_bins), "`data`", both);
        named(plan.forward(&dev.zeros(320)?, &mut bins), "`signal`", ["[320]", "[5, 64]"]);

        let plan = RealFft::<f64>::last_axis(dev, [5, 64])?;
        named(plan.forward(&reals, &mut bins), "`spectrum`", both);
        named(plan.inverse(&few_bins, &mut few_reals), "`signal`", both);
        named(plan.forward_in_place(&mut reals), "`data`", ["[5, 64]", "[5, 66]"]);

        let plan = TrigFft::<f64>::last_axis(dev, Trig::Dct2, [5, 64])?;
        named(plan.forward(&few_reals, &mut reals), "`signal`", both);
        named(plan.forward_in_place(&mut few_reals), "`data`", both);

        let (plan, signal) = (Convolution::<f64>::last_axis(dev, [5, 64])?, dev.zeros([5, 64])?);
        named(plan.convolve(&few_reals, &few_bins, &mut reals), "`signal`", both);
        named(plan.convolve(&signal, &bins, &mut reals), "`spectrum`", both);
        named(plan.correlate(&signal, &few_bins, &mut few_reals), "`result`", both);

        assert!([reals.to_vec()?, few_reals.to_vec()?].concat().iter().all(|&x| x == 7.0));
        assert!([bins.to_vec()?, few_bins.to_vec()?].concat().iter().all(|&z| z == Complex64::I));
    }
    Ok(())
}

#[test]
fn a_real_transform_in_place_has_to_halve_the_last_axis() -> Result<()> {
    let cpu = &Cpu::new();
    let plan = RealFft::<f64>::builder([8, 8]).axes(&[1, 0]).build(cpu)?;
    let mut data = cpu.full([8, 10], 7.0)?;
    assert_error(plan.forward_in_place(&mut data), InvalidArgument, &[]);
    assert_error(plan.inverse_in_place(&mut data), InvalidArgument, &[]);
    assert_eq!(data.to_vec()?, [7.0; 80]);
    Ok(())
}

#[test]
fn the_length_of_a_real_signal_has_to_fit_its_spectrum() -> Result<()> {
    let cpu = &Cpu::new();
    let spectrum = cpu.zeros::<Complex64>([3, 5])?;
    assert_error(irfft(cpu, &spectrum, 7), Shape, &[]);
    assert_error(irfft(cpu, &spectrum, 10), Shape, &[]);
    assert_error(irfftn(cpu, &spectrum, 8, &[1, 0]), Shape, &[]);
    Ok(())
}

#[test]
fn linear_convolutions_refuse_shapes_that_do_not_fit() -> Result<()> {
    let cpu = &Cpu::new();
    let zeros = |shape: &[usize]| cpu.zeros::<f64>(shape).unwrap();
    let signal = &zeros(&[3, 8]);
    assert_error(convolve(cpu, signal, &zeros(&[4]), Mode::Full), Shape, &[]);
    assert_error(correlate(cpu, signal, &zeros(&[4, 2]), Mode::Valid), Shape, &[]);
    assert_error(convolve_along(cpu, signal, &zeros(&[2, 4]), Mode::Same, &[1]), Shape, &[]);
    assert_error(convolve(cpu, signal, &zeros(&[3, 0]), Mode::Full), InvalidArgument, &[]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn data_on_another_device_is_refused_on_a_gpu() -> Result<()> {
    check_wrong_device(real_gpu())
}

#[test]
#[ignore = "needs the emulator, or a GPU"]
fn data_on_another_device_is_refused() -> Result<()> {
    check_wrong_device(gpu().expect("set WARPMATH_DEVICE=emulator"))
}

/// Checks that data on the CPU is refused by a plan on `gpu`, and the reverse, before any write.
fn check_wrong_device(gpu: AnyDevice) -> Result<()> {
    let cpu = Cpu::new().to_any();
    for (dev, other) in [(&cpu, &gpu), (&gpu, &cpu)] {
        let (mut here, mut there) = (dev.full([5, 60], Complex64::I)?, other.zeros([5, 60])?);
        let plan = Fft::<f64>::last_axis(dev, [5, 60])?;
        assert_error(plan.inverse(&there, &mut here), WrongDevice, &["`spectrum`"]);
        assert_error(plan.inverse(&here, &mut there), WrongDevice, &["`signal`"]);
        assert_error(plan.forward_in_place(&mut there), WrongDevice, &["`data`"]);
        assert_error(plan.on(other), WrongDevice, &["`stream`"]);
        assert_error(fft(dev, &there), WrongDevice, &[]);
        let plan = Convolution::<Complex64>::last_axis(dev, [5, 60])?;
        let outcome = plan.convolve(&dev.zeros([5, 60])?, &there, &mut here);
        assert_error(outcome, WrongDevice, &["`spectrum`"]);
        assert_eq!(here.to_vec()?, [Complex64::I; 300]);
        assert_eq!(there.to_vec()?, [Complex64::ZERO; 300]);
    }
    Ok(())
}
