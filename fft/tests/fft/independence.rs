//! A result depends on its own input alone: not on other lines, threads or streams.

use warpmath_fft::Fft;
use warpmath_fft::Trig::{Dct2, Dst1};
use warpmath_fft::device::ndarray::Axis;
use warpmath_fft::device::{Device, Result};
use warpmath_test_support::{Target, cpu_with_threads, delay, devices};

use crate::harness::Kind::{Complex, ComplexConvolution, Real, RealConvolution};
use crate::harness::Precision::{F32, F64};
use crate::harness::{bits, case, random_values, run};

#[test]
fn nan_in_one_line_leaves_its_neighbours_alone() -> Result<()> {
    // Each with its batch axis. Real lines tempt an implementation to transform two as one.
    let cases = [
        (case(Complex, F64, &[5, 60]), 0),
        (case(Real, F32, &[5, 15]), 0),
        (case(Dct2, F32, &[5, 16]), 0),
        (case(Real, F64, &[19, 107]).inverse(), 0),
        (case(Real, F64, &[15, 19]).axes(&[0]), 1),
        (case(Complex, F32, &[19, 107]), 0),
        (case(Dst1, F32, &[19, 10]), 0),
        (case(RealConvolution, F64, &[5, 6, 9]).axes(&[1, 2]).shared(&[0]), 0),
    ];
    for dev in devices() {
        let count = if Target::of(&dev) == Target::Emulator { 3 } else { cases.len() };
        for (case, batch_axis) in &cases[..count] {
            let (mut input, batch) = (case.input(), Axis(*batch_axis));
            let mut clean = run(&dev, case, &input)?;
            *input.index_axis_mut(batch, 2).first_mut().unwrap() = f64::NAN.into();
            let mut spoilt = run(&dev, case, &input)?;
            let context = (dev.info().name, case);
            assert!(spoilt.index_axis(batch, 2).iter().any(|value| value.is_nan()), "{context:?}");
            clean.remove_index(batch, 2);
            spoilt.remove_index(batch, 2);
            assert!(bits(&clean) == bits(&spoilt), "{context:?}");
        }
    }
    Ok(())
}

#[test]
fn the_number_of_threads_changes_no_bit() -> Result<()> {
    let cpus = [1, 2, 3, 16].map(cpu_with_threads);
    for case in [
        case(Complex, F64, &[301, 240]),
        case(Complex, F32, &[17, 4096]),
        case(Complex, F32, &[1 << 18]).in_place(),
        // Threads share one line of each kind of first pass and cut.
        case(Complex, F64, &[1 << 14]),
        case(Complex, F32, &[3, 1 << 15]).inverse().in_place(),
        case(Complex, F64, &[1, 10_000]).inverse(),
        case(Complex, F64, &[3 * 3 * 5 * 7 * 11 * 13]),
        case(Complex, F32, &[5usize.pow(7)]).in_place(),
        case(Complex, F64, &[50_000]),
        case(Complex, F64, &[1 << 16]),
        case(Complex, F64, &[37 * 1024]),
        case(Real, F64, &[3 << 14]),
        case(Complex, F64, &[2, 20_011]),
        case(Real, F32, &[45, 48, 50]).axes(&[0, 1, 2]).inverse(),
        case(Dct2, F64, &[250, 255]).axes(&[0, 1]).strided(1),
        case(ComplexConvolution, F32, &[19, 60, 64]).axes(&[1, 2]).shared(&[0]),
    ] {
        let input = case.input();
        let serial = bits(&run(&cpus[0].to_any(), &case, &input)?);
        for cpu in &cpus[1..] {
            let parallel = bits(&run(&cpu.to_any(), &case, &input)?);
            assert!(parallel == serial, "{}: {case:?}", cpu.info().name);
        }
    }
    Ok(())
}

#[test]
fn one_plan_serves_threads_and_streams_at_once() -> Result<()> {
    for dev in devices() {
        // The second needs workspace, which the callers must not share.
        let long = if Target::of(&dev) == Target::Gpu { 20_011 } else { 2879 };
        for shape in [[5, 60], [2, long]] {
            let plan = Fft::<f64>::last_axis(&dev, shape)?;
            let transform = |seed: u64, own_stream: bool| -> Result<_> {
                let stream = if own_stream { dev.new_stream()? } else { dev.clone() };
                let signal = stream.upload(&random_values(seed, &shape))?;
                let mut spectrum = stream.zeros(shape)?;
                delay(&stream);
                plan.on(&stream)?.forward(&signal, &mut spectrum)?;
                Ok(bits(&spectrum.to_ndarray()?))
            };
            let at_once = std::thread::scope(|scope| {
                [0, 1, 2, 3]
                    .map(|seed| scope.spawn(move || transform(seed, seed >= 2)))
                    .map(|thread| thread.join().unwrap())
            });
            for (seed, got) in (0..).zip(at_once) {
                assert!(got? == transform(seed, false)?, "{}: {shape:?}, {seed}", dev.info().name);
            }
        }
    }
    Ok(())
}
