//! Whichever large allocation fails, planning or running a transform is an error and no abort.

use warpmath_fft::device::{Complex32, Cpu, Device, ErrorKind, Result};
use warpmath_fft::{Convolution, Fft, Mode, RealFft, Trig, TrigFft, convolve, fftfreq};
use warpmath_test_support::with_ration;

/// The planner's lists of factors and of choices stay below this.
const LARGE: usize = 8 << 10;

/// Allows one more large allocation each time, until `call` succeeds.
#[track_caller]
fn fail_each_allocation<T>(mut call: impl FnMut() -> Result<T>) {
    for allowed in 0.. {
        match with_ration(allowed, LARGE, &mut call) {
            Ok(_) => return assert!(allowed > 0, "nothing large was allocated"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}"),
        }
    }
}

#[test]
fn every_recipe_is_planned_fallibly() -> Result<()> {
    let cpu = &Cpu::with_threads(1)?;
    // Single, four-step, Rader's, Bluestein's, folded, and batched with either kind of leaf.
    for [len, lines] in [
        [1 << 16, 1],
        [1 << 21, 1],
        [65_537, 1],
        [20_011, 1],
        [3usize.pow(13), 1],
        [4096, 64],
        [4 * 1201, 64],
        [2 * 1439, 64],
    ] {
        let shape = [len, lines];
        fail_each_allocation(|| Fft::<f32>::builder(shape).axes(&[0]).build(cpu));
        fail_each_allocation(|| RealFft::<f64>::builder(shape).axes(&[0]).build(cpu));
    }
    for trig in [Trig::Dct1, Trig::Dct2, Trig::Dst4] {
        fail_each_allocation(|| TrigFft::<f64>::last_axis(cpu, trig, 30_000));
    }
    fail_each_allocation(|| Convolution::<f64>::last_axis(cpu, 30_000));
    fail_each_allocation(|| fftfreq(5000, 1.0));
    Ok(())
}

#[test]
fn one_call_allocates_fallibly() -> Result<()> {
    let cpu = &Cpu::with_threads(1)?;
    let (signal, kernel) = (cpu.full(10_007, Complex32::ONE)?, cpu.full(3000, Complex32::I)?);
    fail_each_allocation(|| warpmath_fft::fft(cpu, &signal));
    fail_each_allocation(|| convolve(cpu, &signal, &kernel, Mode::Full));
    Ok(())
}
